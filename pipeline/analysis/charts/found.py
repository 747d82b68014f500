"""The detected events, in the form that charts take them."""

from dataclasses import dataclass

import polars as pl

from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.definitions import series_named
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import NetstrataError


@dataclass(frozen=True)
class Findings:
    events: pl.DataFrame
    unjudged: pl.DataFrame
    signals: list[str]


def findings(query: Query, days: Days) -> Findings:
    unjudged = pl.DataFrame(schema=["signal", "date", "last", "why"])
    try:
        events = series_named("events").table(query, days)
    except NetstrataError:
        return Findings(pl.DataFrame(), unjudged, [])
    events = events.with_columns(
        last=pl.col("date") + pl.duration(days=pl.col("days") - 1),
        signal=pl.format("{} users", pl.col("bridges").replace("all", "bridge")),
        ongoing=False,
        **dict.fromkeys(["countries", "others", "reading", "source"]),
    )
    return Findings(events, unjudged, ["bridge users"])
