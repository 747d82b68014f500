"""The charts of requests for bridges."""

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart, with_zeros
from netstrata.pipeline.analysis.charts.section import Report, Section
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.definitions import series_named
from netstrata.pipeline.analysis.series.months import whole
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources.tor.bridgedb_metrics.series import BRIDGEDB, REQUESTS
from netstrata.pipeline.sources.tor.charting import CREDIT, terms

_KEYS = {f"bridgedb-requests-by-{key}": key for key in ("country", "transport", "distributor")}
_NOTE = "Answered or not. Those through Tor and other known proxies, mostly by bots, are left out."


def _add(report: Report, query: Query, days: Days) -> None:
    (requests,) = whole(query, [REQUESTS], days)
    for name, key in _KEYS.items():
        sums = requests.group_by("date", key).agg(value=pl.col("requests").sum())
        rows = with_zeros(sums, [key], ["value"], within=[]).with_columns(partial=pl.lit(False))
        chart = Chart(
            name,
            f"Requests for bridges by {key}",
            "requests",
            _NOTE + " Those by email, and most by moat, have no country." * (key == "country"),
            rows.rename({"distributor": "label"}, strict=False),
            whose="All who asked BridgeDB",
            credit=CREDIT,
            changes=series_named("bridgedb-transport").changes,
            topics=("moat",),
        )
        report.charts.append(chart)


SECTIONS = [
    Section(
        title="Requests for bridges",
        names=tuple(_KEYS),
        add=_add,
        sources=(BRIDGEDB,),
        rank=50,
        terms=terms("bridge", "transport", "BridgeDB"),
    )
]
