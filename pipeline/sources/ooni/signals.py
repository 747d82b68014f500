"""OONI as a witness to events: how often its probes failed to reach Tor."""

import polars as pl

from netstrata.pipeline.analysis.events.signal import Probes, all_days
from netstrata.pipeline.analysis.series.definitions import series_named
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources.ooni import Ooni

LICENCE = str(Ooni.licence)

TESTS = ("tor", "torsf", "vanilla_tor", "bridge_reachability")


def signals(query: Query) -> list[Probes]:
    series = series_named("ooni-verdicts")
    if not (days := all_days(query, series.views)):
        return []
    rows = (
        series.table(Query(query.catalog), days)
        .group_by("date", "test", pl.col("country").str.to_lowercase())
        .agg(anomalies=pl.col("anomaly").sum(), tests=(pl.col("ok") + pl.col("anomaly")).sum())
        .filter(pl.col("tests") > 0)
    )
    return [Probes(f"OONI {test}", rows.filter(test=test)) for test in TESTS]
