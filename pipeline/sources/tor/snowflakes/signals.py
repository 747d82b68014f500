"""The broker as a witness to events: clients poll it even where no proxy can be reached."""

from functools import partial

import polars as pl

from netstrata.pipeline.analysis.events.signal import Signal, all_days, with_zeros
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.definitions import series_named
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.series import Series
from netstrata.pipeline.sources.tor import columns

LICENCE = columns.LICENCE


def signals(query: Query) -> list[Signal]:
    series = series_named("client-polls")
    if not (days := all_days(query, series.views)):
        return []
    polls = Signal(
        name="polls",
        way="circumvention",
        views=series.views,
        read=partial(_polls, series, Query(query.catalog), days),
        changes=series.changes,
        is_judged=False,
    )
    return [polls]


def _polls(series: Series, query: Query, days: Days) -> pl.DataFrame:
    rows = series.table(query, days).drop_nulls("country")
    # Later archives repeat some of the windows of months that are not built, and those mislead.
    unbuilt = query.catalog.unbuilt(series.sources[0], days)
    rows = rows.remove(pl.col("date").dt.strftime("%Y-%m").is_in(unbuilt))
    for change in filter(lambda each: each.rows, series.changes):  # invalid until that day
        rows = rows.remove(pl.col("date") < change.date, **change.rows)
    coverage = rows.group_by("date").agg(pl.col("coverage").first())
    least, whole = pl.col("least"), pl.col("least") / pl.col("coverage")
    counts = (
        rows.group_by("date", pl.col("country").str.to_lowercase())
        .agg(least=pl.col("num_polls").sum())
        .with_columns(transport=pl.lit(""), most=least)
    )
    return (
        with_zeros(counts, coverage["date"])
        .join(coverage, on="date")
        .with_columns(users=whole, most=whole, partial=pl.col("coverage") < 0.8)
    )
