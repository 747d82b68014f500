"""The charts of all bridges together."""

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart, Report, with_zeros
from netstrata.pipeline.analysis.events import detection as events
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.months import whole, within
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BRIDGES
from netstrata.pipeline.sources.tor.bridge_extra_infos.series import activity, network

NAMES = ("network-users", "network-users-by-country")

_NOTE = (
    "Tor Metrics' estimate, scaled up where statuses are missing. A day is also marked where "
    "bridges that usually serve over a fifth of a line's users did not report."
)


def add(report: Report, query: Query, days: Days) -> None:
    query = query.where(BRIDGES, bridges.ALL)
    views = [activity.ACTIVITY, network.FRACTION, network.BY_TRANSPORT, network.BY_COUNTRY]
    seen, fractions, transports, countries = whole(query, views, events.context(query, days))
    report.events.append(events.find(query, seen, fractions))
    report.coverage.append(
        fractions.select("date", label=pl.lit("statuses"), value=pl.col("status_hours") / 24)
    )
    if within(transports, days).is_empty():
        report.notes.append(f"No day of {days} has enough reports for an estimate of all bridges.")
        return

    of_transports = seen.filter(country="")
    in_all = of_transports.group_by("date").agg(pl.col("reported", "most").sum())
    in_all = in_all.with_columns(transport=pl.lit("all"))
    transports = transports.with_columns(pl.col("transport").fill_null("all"))
    by_transport = _rows(
        transports, pl.concat([of_transports, in_all], how="diagonal"), "transport"
    )
    by_country = _rows(countries.drop_nulls("country"), seen.filter(transport=""), "country")
    labelled = by_country.with_columns(pl.col("label").str.to_uppercase(), country="label")
    report.charts += [
        Chart(NAMES[0], "Users of all bridges by transport", "users", _NOTE, by_transport),
        Chart(NAMES[1], "Users of all bridges by country", "users", _NOTE, labelled),
    ]


def _rows(users: pl.DataFrame, seen: pl.DataFrame, key: str) -> pl.DataFrame:
    return (
        with_zeros(users, [key], ["users"], within=[])
        .join(seen, on=["date", key], how="left")
        .select(
            "date",
            label=key,
            value=pl.col("users") * network.scale(),
            partial=network.is_partial() | activity.is_partial().fill_null(False),
        )
    )
