"""The charts of chosen bridges."""

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart, Report, with_zeros
from netstrata.pipeline.analysis.events import detection as events
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.frames import total
from netstrata.pipeline.analysis.series.months import whole, within
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos.series import per_bridge
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.activity import ACTIVITY
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.choice import selection
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.per_bridge import (
    is_partial,
    scale,
    with_stated,
)

NAMES = ("users", "users-by-country", "bandwidth")

_KNOWN = {
    bridges.SNOWMAN: "snowman",
    bridges.SNOWFLAKE_01: "snowflake-01",
    bridges.SNOWFLAKE_02: "snowflake-02",
}
_BRIDGE = pl.col("fingerprint").replace_strict(_KNOWN, default=pl.col("fingerprint").str.head(8))
_SCALED = "Partly covered days are scaled up to all instances."
_TOLERABLE_LOSS = 0.1  # the share of users that a sum may lack and still be drawn


def add(report: Report, query: Query, days: Days) -> None:
    views = [
        per_bridge.BY_TRANSPORT,
        per_bridge.COMBINED,
        per_bridge.BANDWIDTH,
        per_bridge.COVERAGE,
    ]
    activity, *frames = whole(query, [ACTIVITY, *views], events.context(query, days))
    users, combined, bandwidth, coverage = (with_stated(each, query) for each in frames)
    if within(coverage, days).is_empty():
        report.notes.append(
            f"No bridge of {bridges.describe(selection(query))} reported in {days}. Choose others "
            "with --bridges."
        )
        return
    report.charts += [_users(users), _by_country(combined, users, coverage), _bandwidth(bandwidth)]
    report.events.append(events.find(query, activity, users))
    expected = pl.col("num_instances") + pl.col("silent")
    share = (pl.col("coverage") / expected).fill_nan(0).clip(0, 1)
    report.coverage.append(coverage.select("date", label=_BRIDGE, value=share))


def _users(users: pl.DataFrame) -> Chart:
    rows = with_zeros(users, ["transport"], ["users"], within=["fingerprint"]).select(
        "date",
        label=pl.format("{}, {}", _BRIDGE, "transport"),
        value=pl.col("users") * scale(),
        partial=is_partial(),
    )
    note = f"Average simultaneous users, estimated from directory requests. {_SCALED}"
    return Chart("users", "Users by bridge and transport", "users", note, rows)


def _by_country(combined: pl.DataFrame, users: pl.DataFrame, coverage: pl.DataFrame) -> Chart:
    keys, bounds = ["country", "transport"], ["low", "high"]
    sums = combined.group_by("date", *keys).agg(total(pl.col(bounds) * scale()))
    rows = (
        with_zeros(sums, keys, bounds, within=[])
        .join(_summable_days(users, coverage), on="date")
        .select(
            "date",
            pl.format("{}, {}", pl.col("country").str.to_uppercase(), "transport").alias("label"),
            "country",
            ((pl.col("low") + pl.col("high")) / 2).alias("value"),
            *bounds,
            "partial",
        )
    )
    note = (
        "Bridges count countries and transports apart, so each line lies in a band from the least "
        "to the most that those counts allow. A day on which a large bridge is missing is a gap."
    )
    return Chart("users-by-country", "Users by country", "users", note, rows)


def _summable_days(users: pl.DataFrame, coverage: pl.DataFrame) -> pl.DataFrame:
    """The days on which a sum over the bridges lacks little, and whether it lacks anything."""
    date, sizes = pl.col("date"), pl.col("size")
    reported = users.group_by("date", "fingerprint").agg(
        size=total(pl.col("users") * scale()), partial=is_partial().any()
    )
    return (
        coverage.group_by("fingerprint")
        .agg(pl.date_range(date.min(), date.max()))
        .explode("date")
        .join(reported, on=["date", "fingerprint"], how="left")
        .sort("date")
        .with_columns(usual=sizes.forward_fill().backward_fill().over("fingerprint"))
        .group_by("date")
        .agg(total(sizes), total(pl.col("usual")), pl.col("partial").fill_null(True).any())
        .filter(sizes >= (1 - _TOLERABLE_LOSS) * pl.col("usual"))
    )


def _bandwidth(bandwidth: pl.DataFrame) -> Chart:
    rows = bandwidth.select(
        "date",
        label=pl.format("{}, {}", _BRIDGE, "type"),
        value=(pl.col("bytes") * scale()).round(),
        partial=is_partial(),
    )
    note = f"Bytes read and written, in all and for directory requests. {_SCALED}"
    return Chart("bandwidth", "Bandwidth", "bytes a day", note, rows)
