"""The charts of what OONI's probes saw: by test, by network, by tor's targets and by website."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart
from netstrata.pipeline.analysis.charts.section import Report, Section
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.filters import Filter
from netstrata.pipeline.analysis.series.month import View
from netstrata.pipeline.analysis.series.months import whole
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources.ooni import Ooni, monthly, series, views
from netstrata.pipeline.sources.ooni.filters import BY_NETWORK, DOMAIN, TEST

Draw = Callable[[str, Query, Days], Chart]

_FEWEST = 5  # usable measurements, for a day's rate to be drawn as a full point
_MOST_LINES = 12  # of a country
_TESTS = {
    "tor": "Tor (tor)",
    "torsf": "Snowflake (torsf)",
    "vanilla_tor": "plain Tor (vanilla_tor)",
    "web_connectivity": "websites (web_connectivity)",
}
_KINDS = {
    "directory_authority": "directory authorities",
    "default_bridge": "default bridges",
    "private_bridge": "private bridges",
}
_BLOCKINGS = {
    "dns": "wrong DNS answer",
    "tcp_ip": "no connection",
    "http_failure": "TLS or HTTP failed",
    "http_diff": "another page",
}
_RATE = "Of a day's usable measurements, the share that OONI judges anomalous."
_USABLE = pl.col("ok") + pl.col("anomaly")


def _tests(name: str, query: Query, days: Days) -> Chart:
    rows = _of_tests(_rows(monthly.VERDICTS, query, days), query).with_columns(
        label=pl.col("test").replace(_TESTS),
        transport=pl.col("test").replace_strict({"torsf": "snowflake"}, default=None),
        count=_USABLE,
        value="anomaly_percent",
    )
    note = f"{_RATE} An anomaly is a sign of blocking and no proof of it. A day with none is a gap."
    return _chart(name, "OONI's anomaly rate", note, rows)


def _networks(name: str, query: Query, days: Days) -> Chart:
    rows = _of_tests(_rows(monthly.VERDICTS, query, days, by_network=True), query).with_columns(
        label=pl.format("{}, {}", "asn", pl.col("test").replace(_TESTS)),
        count=_USABLE,
        value="anomaly_percent",
    )
    if not query[TEST] and "tor" in rows["test"]:
        rows = rows.filter(test="tor")
    note = (
        f"{_RATE} A block often covers only some networks. These are the ones that were measured "
        "most, by the test tor unless another is chosen."
    )
    return _chart(name, "OONI's anomaly rate in each network", note, _largest(rows, "count"))


def _targets(name: str, query: Query, days: Days) -> Chart:
    rows = _rows(monthly.TOR_TARGETS, query, days).with_columns(
        label=pl.format("{}, {}", pl.col("kind").replace(_KINDS), "protocol"),
        transport=pl.when(kind="default_bridge", protocol="obfs4").then("protocol"),
        count=pl.col("reached") + pl.col("failed"),
        value="failed_percent",
    )
    note = (
        "Of a day's tries to reach each kind of target, the share that failed. Some default "
        "bridges are down everywhere, so compare with the days before."
    )
    return _chart(name, "Tor's targets that OONI could not reach", note, rows, "failed, %", "tries")


def _websites(name: str, query: Query, days: Days) -> Chart:
    rows = series.of_domains(_rows(monthly.WEBSITES, query, days), query).with_columns(
        label=pl.col("domain").fill_null("an address"), count=_USABLE, value="anomaly_percent"
    )
    note = f"{_RATE} These are the websites with the most anomalies."
    return _chart(name, "OONI's anomaly rate for websites", note, _largest(rows, "anomaly"))


def _blocking(name: str, query: Query, days: Days) -> Chart:
    rows = (
        series.of_domains(_rows(monthly.WEBSITES, query, days), query)
        .group_by("date", "country")
        .agg(pl.sum(*views.BLOCKINGS), count=_USABLE.sum())
        .filter(pl.col("count") > 0)
        .unpivot(index=["date", "country", "count"], variable_name="label")
        .filter(pl.sum("value").over("country", "label") > 0)
        .with_columns(pl.col("label").replace(_BLOCKINGS), pl.col("value") * 100 / pl.col("count"))
    )
    note = "Of a day's usable measurements of websites, the share with each kind of anomaly."
    chart = _chart(name, "How websites were blocked", note, rows)
    return replace(chart, rows=chart.rows.drop("count"), counted="")  # every line has the same one


def _rows(view: View, query: Query, days: Days, by_network: bool = False) -> pl.DataFrame:
    """Only of days that are built. Others have a few measurements that came late."""
    (rows,) = whole(query.where(BY_NETWORK, "yes" * by_network), [view], days)
    return rows.filter(
        pl.col("date").is_in(list(map(date.fromisoformat, series.built_days(query))))
    )


def _of_tests(rows: pl.DataFrame, query: Query) -> pl.DataFrame:
    return rows.filter(pl.col("test").is_in(query.words(TEST))) if query[TEST] else rows


def _largest(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    totals = rows.group_by("country", "label").agg(pl.sum(column))
    ranked = totals.sort(column, "label", descending=[True, False])
    return rows.join(ranked.group_by("country").head(_MOST_LINES), ["country", "label"], how="semi")


def _chart(
    name: str,
    title: str,
    note: str,
    rows: pl.DataFrame,
    unit: str = "anomalies, %",
    counted: str = "measurements",
) -> Chart:
    columns = ("date", "country", "label", "transport", "count", "value")
    shown = rows.drop_nulls("value").select(
        *(each for each in columns if each in rows.columns), partial=pl.col("count") < _FEWEST
    )
    return Chart(
        name,
        title,
        unit,
        note,
        shown.sort("date", "country", "label"),
        whose="Tests by OONI's volunteers",
        counted=counted,
        caveat=f"under {_FEWEST} {counted}",
        credit=f"Data: {Ooni.licence}",
    )


def _section(
    rank: int, filters: tuple[Filter, ...], terms: dict[str, str], **charts: Draw
) -> Section:
    by_name = {f"ooni-{name.replace('_', '-')}": draw for name, draw in charts.items()}

    def add(report: Report, query: Query, days: Days) -> None:
        report.charts += (draw(n, query, days) for n, draw in by_name.items() if report.wants(n))

    return Section(
        title="OONI",
        names=tuple(by_name),
        add=add,
        sources=(Ooni.name,),
        filters=filters,
        rank=rank,
        terms=_TERMS | terms,
    )


_TERMS = {
    "OONI": "The Open Observatory of Network Interference, whose volunteers test from inside a "
    "country what can be reached.",
    "anomaly": "A measurement that looks like blocking. It is a sign, and no proof.",
}
_NETWORK = {"network": "An autonomous system (AS): the addresses that one provider runs."}
_TARGETS = {
    "directory authority": "One of the few servers that publish the list of Tor's relays.",
    "default bridge": "A bridge whose address comes with Tor Browser.",
}
SECTIONS = [
    _section(60, (TEST,), _NETWORK, anomalies=_tests, networks=_networks),
    _section(61, (), _TARGETS, tor_targets=_targets),
    _section(62, (DOMAIN,), {}, websites=_websites, blocking=_blocking),
]
