"""The chart of the network's size."""

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart
from netstrata.pipeline.analysis.charts.section import Report, Section
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.definitions import series_named
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources.tor.charting import CREDIT, terms

_NAME, _SERIES = "network-size", "networksize"


def _add(report: Report, query: Query, days: Days) -> None:
    series = series_named(_SERIES)
    sizes = series.table(query, days).unpivot(
        ["relays", "bridges"], index="date", variable_name="label"
    )
    chart = Chart(
        _NAME,
        "Size of the network",
        "running",
        "The mean of each day's consensuses and statuses.",
        sizes.drop_nulls().with_columns(partial=pl.lit(False)),
        whose="All relays and bridges that are listed as running",
        credit=CREDIT,
        topics=("relay", "bridge"),
    )
    report.charts.append(chart)
    if chart.rows.is_empty():
        report.leave_out([_NAME], f"{series.why_empty(query)} The newest day is withheld.")


SECTIONS = [
    Section(
        title="The network",
        names=(_NAME,),
        add=_add,
        series=_SERIES,
        rank=70,
        terms=terms("relay", "bridge", "statuses"),
    )
]
