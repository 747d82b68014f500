"""The Snowflake broker's figures: proxies, client polls and matches."""

from functools import partial

import polars as pl

from netstrata.pipeline.analysis.series.catalog import BROKER
from netstrata.pipeline.analysis.series.frames import total
from netstrata.pipeline.analysis.series.month import Month, View, spread
from netstrata.pipeline.core.times import DAY, to_text

MATCH_COUNTS = (
    "restricted_denied_count",
    "unrestricted_denied_count",
    "matched_count",
    "timeout_count",
    "denied_count",
)


def _windows(month: Month) -> pl.DataFrame:
    sql = (
        "SELECT id, unixepoch(begin), unixepoch(end) FROM intervals"
        f" WHERE end > '{to_text(month.days.begin)}' AND begin < '{to_text(month.days.end)}'"
    )
    return month.intervals(BROKER, lambda _: sql, {})


def _pieces(month: Month) -> pl.DataFrame:
    """Each with its day's coverage, which is the union of that day's pieces."""
    reached = pl.col("end").cum_max().shift(fill_value=0)
    fresh = (pl.col("end") - pl.max_horizontal("begin", reached)).clip(0)
    return (
        month.pieces(month.once(_windows))
        .sort("begin", "end")
        .with_columns(fresh=fresh)
        .with_columns(coverage=pl.col("fresh").sum().over("date") / DAY)
    )


def _daily(
    table: str, keys: tuple[str, ...], values: tuple[str, ...], month: Month
) -> pl.DataFrame:
    schema = dict.fromkeys(keys, pl.String) | dict.fromkeys(values, pl.Int64)
    return (
        month.parts(BROKER, month.once(_windows), table, schema)
        .join(month.once(_pieces), on="interval")
        .group_by("date", *keys)
        .agg(
            *(
                pl.when(pl.col(name).count() > 0).then(total(spread(name))).alias(name)
                for name in values
            ),
            pl.col("coverage").first(),
        )
    )


def _view(table: str, keys: tuple[str, ...], values: tuple[str, ...]) -> View:
    return View(table, (BROKER,), partial(_daily, table, keys, values))


PROXY_TYPE = _view("proxy_type", ("type",), ("unique_ips",))
PROXY_NAT_TYPE = _view("proxy_nat_type", ("nat_type",), ("unique_ips",))
PROXY_COUNTRY = _view("proxy_country", ("country",), ("unique_ips",))
CLIENT_MATCH = _view("client_match", (), MATCH_COUNTS)
CLIENT_POLLS = _view("client_polls", ("country", "rendezvous_method"), ("num_polls",))
