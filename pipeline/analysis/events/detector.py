"""Daily users in, events out."""

from collections.abc import Iterable
from datetime import date

import polars as pl

from netstrata.pipeline.analysis.events.crowds import with_crowds
from netstrata.pipeline.analysis.events.departures import KEY, departures
from netstrata.pipeline.analysis.events.spells import Line

_EVENT = {
    **dict.fromkeys(KEY, pl.String),
    **dict.fromkeys(["date", "last"], pl.Date),
    **dict.fromkeys(["users", "expected"], pl.Float64),
    **dict.fromkeys(["ongoing", "partial", "is_own"], pl.Boolean),
    "sign": pl.Int8,
}


def detect(lines: pl.DataFrame, changes: Iterable[date] = ()) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The events in a signal's `lines`, and the `date` and `country` of all that was judged."""
    days = departures(lines, changes)
    eventful = days.filter((pl.col("sign") != 0).any().over(KEY))
    rows = [row for line in eventful.partition_by(KEY) for row in Line(line).events()]
    judged = days.filter(pl.col("sign").is_not_null()).select("date", "country").unique()
    return with_crowds(pl.DataFrame(rows, _EVENT)), judged
