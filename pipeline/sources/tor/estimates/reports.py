"""What descriptors report, by piece of a day: the steps that their views have in common."""

import json

import polars as pl

from netstrata.pipeline.analysis.series import frames
from netstrata.pipeline.analysis.series.catalog import Database
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.frames import LABEL, Schema, as_text
from netstrata.pipeline.analysis.series.month import Month, spread
from netstrata.pipeline.core.times import to_text
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.sources.tor.estimates import tracks
from netstrata.pipeline.sources.tor.estimates.renames import under_last_names
from netstrata.pipeline.sources.tor.estimates.reporters import INSTANCE, Reporters
from netstrata.pipeline.sources.tor.estimates.requests import Requests
from netstrata.pipeline.sources.tor.estimates.tracks import time_in

__all__ = ["Requests", "as_text"]

REQUESTS = "dirreq-stats"
REQUESTS_PER_USER = 10

_INTERVALS = sqlite.script(__package__, "intervals.sql")
_STORED: Schema = dict.fromkeys(["id", "begin", "range", "descriptor", "precedence"], pl.Int64)
_COPIES: Schema = {
    **dict.fromkeys(["id", "begin", "end", "rank"], pl.Int64),
    **dict.fromkeys(["type", *INSTANCE], LABEL),
    "database": pl.Int32,
}


def intervals(month: Month, who: Reporters, types: tuple[str, ...], days: Days) -> pl.DataFrame:
    """Those that touch the days, each once. What is read is kept for the month's other views."""
    read = month.once(_already_read, who, types)
    if not (wider := [each for each in read if each & days == days]):
        read[days], wider = read_intervals(month, who, types, days), [days]
    return read[wider[0]].filter(pl.col("end") > days.begin, pl.col("begin") < days.end)


def _already_read(_month: Month, *_what: object) -> dict[Days, pl.DataFrame]:
    return {}


def read_intervals(
    month: Month, who: Reporters, types: tuple[str, ...], days: Days
) -> pl.DataFrame:
    found = (
        _copies(each, who, types, days).with_columns(database=pl.lit(index, pl.Int32))
        for index, each in enumerate(month.databases(who.source))
        if each.days & days
    )
    copies = pl.concat([pl.DataFrame(schema=_COPIES), *found], rechunk=True)
    # An interval has one id in all databases, unless it gave way to a colliding one somewhere.
    same = ["end", "begin", "type"] if (copies["id"] < 0).any() else ["id"]
    return under_last_names(month, who, month.distinct(who.source, copies, [*same, *INSTANCE]))


def _copies(database: Database, who: Reporters, types: tuple[str, ...], days: Days) -> pl.DataFrame:
    """SQLite is slow to hand over text, so all that an id tells is taken from the id."""
    ranges = tracks.id_ranges(database.path, database.stamp, who.sql_test(database), types, days)
    bounds = json.dumps(ranges.select("low", "high").rows())
    rows = frames.read(
        database.path, _INTERVALS.format(ranges=bounds, end=to_text(days.end)), _STORED
    )
    return (
        rows.with_columns(ranges["type"].gather(rows["range"]))
        .join(who.descriptors(database), on="descriptor", maintain_order="left")
        .select(
            *("id", "begin"),
            time_in("id").alias("end"),
            (pl.col("precedence") * (1 << 32) + time_in("descriptor")).alias("rank"),
            *("type", *INSTANCE),
        )
        .filter(pl.col("end") > days.begin)
    )


def history_bytes(month: Month, who: Reporters, histories: pl.DataFrame) -> pl.DataFrame:
    """The pieces of histories, each with its `bytes`."""
    values = month.parts(who.source, histories, "bw_history", {"bytes": pl.Int64})
    return month.pieces(histories.join(values, on="interval")).with_columns(spread("bytes"))
