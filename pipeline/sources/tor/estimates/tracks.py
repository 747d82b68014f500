"""Finding the intervals of some days without reading the others.

The ids of one instance's intervals of one type and length differ only in their low bits, which
hold the end. That range of ids is a track, and some days of it are one search of the primary key.
"""

import sqlite3
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

import polars as pl

from netstrata.pipeline.analysis.series import frames
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.core.manifest import Span
from netstrata.pipeline.core.times import DAY, to_text
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.sources.tor.extra_infos.ids import END_OF_TIME, EPOCH

_ALL = sqlite.script(__package__, "all_tracks.sql")
_CHOSEN = sqlite.script(__package__, "chosen_tracks.sql")
_DETAILS = sqlite.script(__package__, "track_details.sql")
_LAST = END_OF_TIME - EPOCH - 1  # the low bits, all set

# Hashes collide, so a track may hold a second instance whose intervals are longer than its first.
_SLACK = 7 * DAY


def time_in(ids: str) -> pl.Expr:
    """The end of an interval, or when a descriptor was published, from its id."""
    return (pl.col(ids) & _LAST) + EPOCH


def span(connection: sqlite3.Connection) -> Span | None:
    sql = f"SELECT min(begin), max(last_end) FROM ({_ALL}{_DETAILS})".format(last=_LAST)
    begin, end = connection.execute(sql).fetchone()
    return Span(to_text(begin), to_text(end)) if end else None


def id_ranges(
    path: Path, stamp: str | None, chosen: str | None, types: Collection[str], days: Days
) -> pl.DataFrame:
    """From `low` to `high`, they hold every such interval that touches the days, and some more.

    `chosen` is SQL that is true for the `descriptors` wanted, or None for all.
    """
    base, length = pl.col("base"), pl.col("end") - pl.col("begin")
    return (
        _tracks(path, stamp, chosen)
        .filter(pl.col("type").is_in(list(types)), pl.col("last_end") > days.begin)
        .select(
            "type",
            low=base + max(0, days.begin - EPOCH),
            high=base + (days.end - EPOCH + length.clip(_SLACK)).clip(None, _LAST),
        )
    )


@lru_cache(maxsize=32)  # neighbouring months ask the same databases
def _tracks(path: Path, _stamp: str | None, chosen: str | None) -> pl.DataFrame:
    sql = ((_CHOSEN if chosen else _ALL) + _DETAILS).format(chosen=chosen, last=_LAST)
    times = dict.fromkeys(["begin", "end", "last_end"], pl.Int64)
    return frames.read(path, sql, {"base": pl.Int64, "type": frames.LABEL, **times})
