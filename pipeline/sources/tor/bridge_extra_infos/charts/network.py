"""The charts of all bridges together."""

from functools import partial

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart, days_of
from netstrata.pipeline.analysis.charts.section import Report, Section
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.definitions import series_named
from netstrata.pipeline.analysis.series.feeds import OURS
from netstrata.pipeline.analysis.series.months import whole
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BRIDGES
from netstrata.pipeline.sources.tor.bridge_extra_infos.series import activity, network
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.choice import STATUSES, narrower
from netstrata.pipeline.sources.tor.bridges import ALL
from netstrata.pipeline.sources.tor.charting import credited, estimates, terms

BY_COUNTRY, COMBINED, BY_TRANSPORT = NAMES = (
    "network-users-by-country",
    "network-users-by-country-and-transport",
    "network-users",
)

_NOTE = (
    "Tor Metrics' method, scaled up where statuses are missing. A day is also marked where "
    "bridges that usually serve over a fifth of a line's users did not report."
)


def _add(report: Report, query: Query, days: Days) -> None:
    query = query.where(BRIDGES, ALL)
    is_narrow = bool(narrower(query.catalog, days, ALL))
    if query.catalog.of(STATUSES, days) and not is_narrow:
        (fractions,) = whole(query, [network.FRACTION], days)
        hours = pl.col("status_hours") / 24
        report.coverage.append(fractions.select("date", label=pl.lit("statuses"), value=hours))

    chart = partial(
        Chart,
        unit="users",
        note=_NOTE,
        whose="Users of all bridges",
        changes=series_named(SECTION.series).changes,
        topics=("bridge", "bridge users"),
    )
    try:
        drawn = [
            credited(chart(name, title, rows=rows(query, days)))
            for name, title, rows in (
                (BY_COUNTRY, "Bridge users by country", _by_country),
                (COMBINED, "Bridge users by country and transport", _combined),
                (BY_TRANSPORT, "Bridge users by transport", _by_transport),
            )
            if report.wants(name)
        ]
    except NetstrataError as refusal:
        if not is_narrow:
            raise
        why = "An estimate for all bridges needs the reports of all, and only some are built."
        return report.leave_out(NAMES, why, str(refusal))
    report.charts += drawn
    why = "No day has an estimate, as too few bridges' reports are built or they are too new."
    return report.leave_out([each.name for each in drawn if each.rows.is_empty()], why)


def _by_country(query: Query, days: Days) -> pl.DataFrame:
    table = series_named("userstats-bridge-country").table(query, days).drop_nulls("country")
    rows = estimates(table, ["country"], ["users"]).rename({"users": "value"})
    return _marked(rows, ["country"], query)


def _by_transport(query: Query, days: Days) -> pl.DataFrame:
    table = series_named("userstats-bridge-transport").table(query, days)
    rows = estimates(table, ["transport"], ["users"]).rename({"users": "value"})
    labelled = rows.with_columns(label=pl.col("transport").fill_null("all"))
    return _marked(labelled, ["transport"], query)


def _combined(query: Query, days: Days) -> pl.DataFrame:
    keys = ["country", "transport"]
    table = series_named("userstats-bridge-combined").table(query, days)
    rows = estimates(table, keys, ["low", "high"])
    return _marked(rows.with_columns(value=(pl.col("low") + pl.col("high")) / 2), keys, query)


def _marked(rows: pl.DataFrame, keys: list[str], query: Query) -> pl.DataFrame:
    """Our own estimates are also partial where the bridges that serve a line did not report."""
    if (ours := rows.filter(origin=OURS)).is_empty():
        return rows
    (seen,) = whole(query, [activity.ACTIVITY], days_of(ours["date"]))
    seen = seen.filter((pl.col(key) != "") == (key in keys) for key in ("country", "transport"))
    in_all = seen.group_by("date").agg(pl.col("reported", "most").sum())
    gaps = pl.concat([seen, in_all], how="diagonal").filter(activity.is_partial())
    gaps = gaps.select("date", *keys, origin=pl.lit(OURS), is_gap=True)
    return (
        rows.join(gaps, on=["date", *keys, "origin"], how="left", nulls_equal=True)
        .with_columns(pl.col("partial") | pl.col("is_gap").is_not_null())
        .drop("is_gap")
    )


def _why_skipped(query: Query) -> str:
    return "" if query[BRIDGES] in ("", ALL) else "This report is about chosen bridges."


SECTION = Section(
    title="Users of all bridges",
    names=NAMES,
    add=_add,
    series="userstats-bridge-country",
    rank=20,
    terms=terms(
        "users", "bridge", "transport", "<OR>", "possible range", "statuses", "Tor Metrics"
    ),
    why_skipped=_why_skipped,
)
