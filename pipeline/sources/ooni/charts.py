"""The chart of what OONI's probes saw of Tor and Snowflake."""

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart
from netstrata.pipeline.analysis.charts.section import Report, Section
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.months import whole
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources import registry
from netstrata.pipeline.sources.ooni import series as ooni

NAMES = ("ooni-anomalies",)

_FEWEST = 5  # usable measurements, for a day's rate to be drawn as a full point
_TESTS = {
    "tor": "Tor (tor)",
    "torsf": "Snowflake (torsf)",
    "vanilla_tor": "plain Tor (vanilla_tor)",
}
_NOTE = (
    "Of a day's usable measurements, the share that OONI judges anomalous. An anomaly is a sign of "
    "blocking and no proof of it. A day with none is a gap."
)


def add(report: Report, query: Query, days: Days) -> None:
    (verdicts,) = whole(query, [ooni.BY_VERDICT], days)
    rows = verdicts.drop_nulls("anomaly_percent").select(
        "date",
        label=pl.col("test").replace(_TESTS),
        transport=pl.col("test").replace_strict({"torsf": "snowflake"}, default=None),
        count=pl.col("ok") + pl.col("anomaly"),
        country=pl.col("country").str.to_lowercase(),
        value="anomaly_percent",
        partial=pl.col("ok") + pl.col("anomaly") < _FEWEST,
    )
    report.charts.append(
        Chart(
            NAMES[0],
            "OONI's anomaly rate",
            "anomalies, %",
            _NOTE,
            rows,
            whose="Tests by OONI's volunteers",
            counted="measurements",
            caveat=f"under {_FEWEST} measurements",
            credit=f"Data: {registry.source_named(ooni.OONI).licence}",
        )
    )


SECTIONS = [
    Section(
        title="OONI",
        names=NAMES,
        add=add,
        sources=(ooni.OONI,),
        rank=60,
        terms={
            "OONI": "The Open Observatory of Network Interference, whose volunteers test from "
            "inside a country what can be reached.",
            "anomaly": "A measurement that looks like blocking. It is a sign, and no proof.",
        },
    )
]
