"""Requests for bridges, as Tor Metrics counts them."""

from dataclasses import replace
from datetime import date
from functools import partial

import polars as pl

from netstrata.pipeline.analysis.series.columns import Change, Column
from netstrata.pipeline.analysis.series.month import Month, View
from netstrata.pipeline.analysis.series.series import Series
from netstrata.pipeline.core.times import DAY, to_text
from netstrata.pipeline.sources.tor import columns
from netstrata.pipeline.sources.tor.bridgedb_metrics import BridgeDbMetrics
from netstrata.pipeline.sources.tor.bridgedb_metrics.filters import BY_COUNTRY
from netstrata.pipeline.sources.tor.bridgedb_metrics.scanner import BIN

BRIDGEDB = BridgeDbMetrics.name

_PROXIES = "zz"  # Tor exits and other known proxies, whose requests are mostly by bots
_KIND = ["date", "distributor", "transport"]


def _requests(month: Month) -> pl.DataFrame:
    """By date, distributor, transport and country. A mail provider says nothing of the country."""
    sql = (
        "SELECT id, unixepoch(begin), unixepoch(end) FROM intervals"
        f" WHERE end >= '{to_text(month.days.begin)}' AND end < '{to_text(month.days.end)}'"
    )
    windows = month.intervals(BRIDGEDB, lambda _: sql, {})
    schema = dict.fromkeys(["distributor", "transport", "origin"], pl.String)
    origin, window = pl.col("origin"), pl.col("id")  # ids are in the order of their ends
    return (
        month.parts(BRIDGEDB, windows, "requests", {**schema, "count": pl.Int64})
        .filter(origin != _PROXIES)
        .join(windows, on="interval")
        .with_columns(date=(pl.col("end") // DAY).cast(pl.Date))
        .filter(window == window.min().over(_KIND))
        .group_by(
            *_KIND,
            country=pl.when(origin.str.len_bytes() == 2).then(origin).otherwise(pl.lit("??")),
        )
        .agg(requests=(pl.col("count") - BIN // 2).sum())
    )


def _by(key: str, month: Month) -> pl.DataFrame:
    keys = ["date", key, *(["country"] if month.query[BY_COUNTRY] else [])]
    return month.once(_requests).group_by(keys).agg(pl.col("requests").sum())


def _series(key: Column) -> Series:
    return Series(
        name=f"bridgedb-{key.name}",
        description=f"Requests to BridgeDB for bridges, by {key.name}.",
        view=View(f"bridgedb_{key.name}", (BRIDGEDB,), partial(_by, key.name), (BY_COUNTRY,)),
        keys=(replace(columns.COUNTRY, only_with=BY_COUNTRY), key),
        figures=(
            Column("requests", "Answered or not, less known proxies'.", "integer", "requests"),
        ),
        licence=columns.LICENCE,
        changes=(
            Change(
                date(2024, 10, 1),
                "In the course of this month rdsys replaces BridgeDB. Its requests are unknown.",
            ),
        ),
    )


REQUESTS = View("bridgedb_requests", (BRIDGEDB,), lambda month: month.once(_requests))
SERIES = [
    _series(Column("transport", "The kind of bridge asked for. vanilla is one with no disguise.")),
    _series(Column("distributor", "The way of asking: https, email or moat (in Tor Browser).")),
]
