"""Finding the intervals of some days without reading the others.

The ids of one instance's intervals of one type and length differ only in their low bits, which
hold the end. That range of ids is a track, and some days of it are one search of the primary key.
"""

import sqlite3
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.core.manifest import Span
from netstrata.pipeline.core.times import DAY, from_text
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.sources.tor.extra_infos.ids import END_OF_TIME, EPOCH

_ALL = sqlite.script(__package__, "all_tracks.sql")
_CHOSEN = sqlite.script(__package__, "chosen_tracks.sql")
_DETAILS = sqlite.script(__package__, "track_details.sql")
_LAST = END_OF_TIME - EPOCH - 1  # the low bits, all set

# Hashes collide, so a track may hold a second instance whose intervals are longer than its first.
_SLACK = 7 * DAY


class Track(NamedTuple):
    base: int
    type: str
    first_begin: str
    first_end: str
    last_end: str


def span(connection: sqlite3.Connection) -> Span | None:
    if not (found := _tracks(connection, None)):
        return None
    return Span(min(each.first_begin for each in found), max(each.last_end for each in found))


def id_ranges(
    path: Path, stamp: str | None, chosen: str | None, types: Collection[str], days: Days
) -> list[tuple[int, int]]:
    """They hold every such interval that touches the days, and some more.

    `chosen` is SQL that is true for the `descriptors` wanted, or None for all.
    """
    low = max(0, days.begin - EPOCH)
    return [
        (base + low, base + min(_LAST, days.end - EPOCH + max(length, _SLACK)))
        for base, type_name, length, last_end in _remembered(path, stamp, chosen)
        if type_name in types and last_end > days.begin
    ]


@lru_cache(maxsize=16)  # neighbouring months ask the same databases
def _remembered(
    path: Path, _stamp: str | None, chosen: str | None
) -> list[tuple[int, str, int, int]]:
    with sqlite.reading(path) as connection:
        return [
            (base, type_name, from_text(end) - from_text(begin), from_text(last_end))
            for base, type_name, begin, end, last_end in _tracks(connection, chosen)
        ]


def _tracks(connection: sqlite3.Connection, chosen: str | None) -> list[Track]:
    firsts = _CHOSEN.format(chosen=chosen) if chosen else _ALL
    return list(map(Track._make, connection.execute(firsts + _DETAILS, {"last": _LAST})))
