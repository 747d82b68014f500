"""OONI as a witness to events: how often its probes failed to reach Tor."""

import polars as pl

from netstrata.pipeline.analysis.events.signal import Probes, all_days
from netstrata.pipeline.analysis.series.months import whole
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources.ooni import Ooni, monthly

LICENCE = str(Ooni.licence)

TESTS = ("tor", "torsf", "vanilla_tor")


def signals(query: Query) -> list[Probes]:
    views = [monthly.VERDICTS, monthly.TOR_TARGETS]
    if not (days := all_days(query, views)):
        return []
    verdicts, targets = whole(Query(query.catalog), views, days)
    obfs4 = targets.filter(kind="default_bridge", protocol="obfs4")
    return [
        *(_probes(test, verdicts.filter(test=test), "anomaly", "ok") for test in TESTS),
        _probes("obfs4", obfs4, "failed", "reached"),
    ]


def _probes(name: str, rows: pl.DataFrame, bad: str, good: str) -> Probes:
    daily = rows.group_by("date", pl.col("country").str.to_lowercase()).agg(
        anomalies=pl.sum(bad), tests=pl.sum(bad) + pl.sum(good)
    )
    return Probes(f"OONI {name}", daily.filter(pl.col("tests") > 0))
