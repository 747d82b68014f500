"""The charts of the users who connect to Tor directly."""

from functools import partial

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart
from netstrata.pipeline.analysis.charts.section import Report, Section
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.definitions import series_named
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources.tor.charting import add_estimates, estimates, hours_covered, terms

BY_COUNTRY, IN_ALL = NAMES = ("relay-users-by-country", "relay-users")

_SERIES = "userstats-relay-country"


def _add(report: Report, query: Query, days: Days) -> None:
    series = series_named(_SERIES)
    table = series.table(query, days)
    report.coverage.append(hours_covered("consensuses", table))
    chart = partial(
        Chart,
        unit="users",
        note="Estimated from the relays that report, and scaled up where consensuses are missing.",
        whose="Users who connect to relays without a bridge",
        changes=series.changes,
        topics=("relay", "<OR>", "direct users"),
    )
    if report.wants(BY_COUNTRY):
        ranges = table.select("date", "country", low="lower", high="upper")
        rows = (
            estimates(table.drop_nulls("country"), ["country"], ["users"])
            .rename({"users": "value"})
            .join(ranges, on=["date", "country"], how="left")
        )
        title = "Direct users by country"
        add_estimates(report, chart(BY_COUNTRY, title, rows=rows, band="expected range"))
    if report.wants(IN_ALL):
        rows = estimates(table.filter(pl.col("country").is_null()), [], ["users"])
        rows = rows.rename({"users": "value"}).with_columns(label=pl.lit("all"))
        add_estimates(report, chart(IN_ALL, "Direct users", rows=rows))


SECTIONS = [
    Section(
        title="Direct users",
        names=NAMES,
        add=_add,
        series=_SERIES,
        rank=10,
        terms=terms("users", "relay", "expected range", "statuses", "Tor Metrics"),
    )
]
