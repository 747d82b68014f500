"""Tor Metrics' estimate of the users of all bridges, from those that report."""

from collections.abc import Callable
from functools import partial

import polars as pl

from netstrata.pipeline.analysis.series.month import Month, View
from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.sources.tor.bridge_extra_infos.series import reports
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.choice import (
    DESCRIPTORS,
    STATUSES,
    require_bridges,
)
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.reports import (
    INSTANCE,
    REQUESTS_PER_USER,
    Requests,
    as_text,
)
from netstrata.pipeline.sources.tor.bridges import ALL

SOURCES = (DESCRIPTORS, STATUSES)
PLAUSIBLE_FRACTION = (0.1, 1.1)

_INSTANCE_DAY = ["date", *INSTANCE]


def _without_overlaps(pieces: pl.DataFrame) -> pl.DataFrame:
    """Of two pieces of one instance's day that overlap, the later is dropped."""
    pieces = pieces.sort(*INSTANCE, "begin", "end", "id").with_row_index("piece")
    starts_instance = pl.any_horizontal(pl.col(INSTANCE).ne_missing(pl.col(INSTANCE).shift()))
    overlaps = ~starts_instance & (pl.col("begin") < pl.col("end").shift())
    troubled = pieces.with_columns(overlaps=overlaps).filter(
        pl.col("overlaps").any().over(_INSTANCE_DAY)
    )
    # A dropped piece displaces no other, so these few are taken one by one.
    dropped, reached = [], dict[tuple[object, ...], int]()
    for piece, begin, end, *key in troubled.select("piece", "begin", "end", *INSTANCE).iter_rows():
        if begin < reached.get(tuple(key), 0):
            dropped.append(piece)
        else:
            reached[tuple(key)] = end
    return pieces.filter(~pl.col("piece").is_in(dropped)).drop("piece")


def _request_pieces(month: Month) -> pl.DataFrame:
    days = reports.intervals(month, ALL, (reports.REQUESTS,), month.days).filter(length=DAY)
    counts = month.parts(DESCRIPTORS, days, "dir_reqs", {"reqs": pl.Int64})
    used = days.join(counts.filter(pl.col("reqs") > 0), on="interval", how="semi")
    return _without_overlaps(month.pieces(used))


def _uptime(month: Month) -> pl.DataFrame:
    sql = f"SELECT * FROM uptime WHERE date BETWEEN '{month.days.first}' AND '{month.days.last}'"
    schema = {"date": pl.String, "fingerprint": pl.Binary, "hours": pl.Int64}
    hours = pl.col("hours")
    return (
        month.rows(STATUSES, lambda _: sql, schema)
        .group_by("date", "fingerprint")
        .agg(hours.bitwise_or())
        .group_by("date")
        .agg(
            nN=hours.bitwise_count_ones().cast(pl.Int64).sum() * 3600,
            status_hours=hours.bitwise_or().bitwise_count_ones().cast(pl.Int64),
        )
        .with_columns(pl.col("date").str.to_date("%F"))
    )


def _fraction(month: Month) -> pl.DataFrame:
    """For each day with statuses, the `fraction` of bridges that reported, if it is plausible."""
    histories = reports.intervals(month, ALL, ("dirreq-write-history",), month.days)
    written = (
        _without_overlaps(reports.history_bytes(month, histories))
        .group_by(_INSTANCE_DAY)
        .agg(b=pl.col("bytes").sum(), h=pl.col("seconds").sum())
    )
    asked = month.once(_request_pieces).group_by(_INSTANCE_DAY).agg(r=pl.col("seconds").sum())
    b, h, r, hH, nH, hRH, nRH, nN = map(pl.col, ("b", "h", "r", "hH", "nH", "hRH", "nRH", "nN"))
    fraction = ((hRH * nH + hH * nRH) / (hH * nN)).round(12)
    sums = (
        written.join(asked, on=_INSTANCE_DAY, how="left")
        .group_by("date")
        .agg(
            hH=b.sum(),
            nH=h.sum(),
            hRH=(b * pl.min_horizontal(h, r.fill_null(0)) / h).sum(),
            nRH=(r - h).clip(0).sum(),
        )
    )
    return (
        _uptime(month)
        .join(sums, on="date", how="left")
        .select(
            "date",
            "status_hours",
            fraction=pl.when(fraction.is_between(*PLAUSIBLE_FRACTION)).then(fraction),
        )
    )


def _estimate(month: Month, requests: pl.DataFrame, *columns: str) -> pl.DataFrame:
    return (
        as_text(requests)
        .join(month.once(_fraction).drop_nulls(), on="date")
        .with_columns(pl.col(columns) / pl.col("fraction") / REQUESTS_PER_USER)
        .with_columns(frac=pl.col("fraction") * 100)
    )


def _by(key: str, month: Month) -> pl.DataFrame:
    """With a row for the total, whose key is null."""
    requests = Requests(month, month.once(_request_pieces))
    rows = pl.concat([requests.of(key, ["date"]), requests.of(None, ["date"])], how="diagonal")
    return _estimate(month, rows.rename({"reqs": "users"}), "users")


def _combined(month: Month) -> pl.DataFrame:
    bounds = Requests(month, month.once(_request_pieces)).bounds(["date"])
    return _estimate(month, bounds, "low", "high")


def _view(name: str, compute: Callable[[Month], pl.DataFrame]) -> View:
    return View(
        name, SOURCES, compute, check=lambda query, days: require_bridges(query.catalog, days, ALL)
    )


FRACTION = _view("network_fraction", lambda month: month.once(_fraction))
BY_COUNTRY = _view("network_country", partial(_by, "country"))
BY_TRANSPORT = _view("network_transport", partial(_by, "transport"))
BY_VERSION = _view("network_version", partial(_by, "version"))
COMBINED = _view("network_combined", _combined)


def scale() -> pl.Expr:
    """Makes up for missing statuses, which would look like blocking."""
    return 24 / pl.col("status_hours")


def is_partial() -> pl.Expr:
    return pl.col("status_hours") < 24
