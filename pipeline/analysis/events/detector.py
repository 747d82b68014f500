"""Daily users in, events out."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from netstrata.pipeline.analysis.events.crowds import with_crowds
from netstrata.pipeline.analysis.events.departures import KEY, departures
from netstrata.pipeline.analysis.events.spells import Line

_FIGURES = ("least", "users", "most", "partial")
_EVENT = {
    **dict.fromkeys(KEY, pl.String),
    **dict.fromkeys(["date", "last"], pl.Date),
    **dict.fromkeys(["users", "expected"], pl.Float64),
    **dict.fromkeys(["ongoing", "partial", "is_own"], pl.Boolean),
    "sign": pl.Int8,
}


def detect(lines: pl.DataFrame, changes: Sequence[date] = ()) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The events in `lines`, and the `date` and `country` of each judged day of a line."""
    rows, judged = list[dict[str, object]](), [lines.select("date", "country").clear()]
    for transport in lines["transport"].unique().sort():  # one at a time, to save memory
        of_transport = lines.select("date", *KEY, *_FIGURES).filter(transport=transport)
        days = departures(of_transport, changes)
        eventful = days.filter((pl.col("sign") != 0).any().over("country"))
        rows += (row for line in eventful.partition_by("country") for row in Line(line).events())
        judged.append(days.drop_nulls("sign").select("date", "country"))
    return with_crowds(pl.DataFrame(rows, _EVENT)), pl.concat(judged)
