"""Users and bandwidth of chosen bridges, and how much of each day their instances reported on."""

from collections.abc import Callable

import polars as pl

from netstrata.pipeline.analysis.series.days import MEMORY
from netstrata.pipeline.analysis.series.frames import LABEL
from netstrata.pipeline.analysis.series.month import Month, View
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BRIDGES, BY_INSTANCE
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.choice import (
    DESCRIPTORS,
    reporters,
    require_bridges,
    selection,
    stated_instances,
)
from netstrata.pipeline.sources.tor.estimates import reports
from netstrata.pipeline.sources.tor.estimates.reporters import INSTANCE
from netstrata.pipeline.sources.tor.estimates.reports import (
    REQUESTS,
    REQUESTS_PER_USER,
    Requests,
    as_text,
)
from netstrata.pipeline.sources.tor.extra_infos.statements import HISTORIES

LONGEST_SILENCE = 7 * DAY  # through which an instance still counts

_MEASURED = (REQUESTS, *HISTORIES)


def _bridge_day(month: Month) -> list[str]:
    return ["date", *(INSTANCE if month.query[BY_INSTANCE] else ["fingerprint"])]


def _intervals(month: Month) -> pl.DataFrame:
    days = month.days.widened(MEMORY, LONGEST_SILENCE + DAY)
    return reports.intervals(month, reporters(month.query), (*_MEASURED, "bridge-stats"), days)


def _instances(month: Month) -> pl.DataFrame:
    """How many count on each day, and how many more have lately fallen `silent`."""
    begin, end = pl.col("begin"), pl.col("end")
    starts_run = (begin - end.cum_max().shift() > LONGEST_SILENCE).fill_null(True)
    runs = (
        month.once(_intervals)
        .sort("begin")
        .with_columns(run=starts_run.cum_sum().over(INSTANCE))
        .group_by(*INSTANCE, "run")
        .agg(begin.min(), end.max())
    )
    afterwards = runs.with_columns(begin=end, end=end + MEMORY, counts=False)
    return (
        month.pieces(pl.concat([runs.with_columns(counts=True), afterwards]))
        .group_by("date", *INSTANCE)
        .agg(pl.col("counts").any())
        .group_by(_bridge_day(month))
        .agg(
            num_instances=pl.col("counts").sum().cast(pl.Float64), silent=(~pl.col("counts")).sum()
        )
    )


def _coverage(month: Month) -> pl.DataFrame:
    """A row for each type of interval, also on the days with none."""
    by = [*_bridge_day(month), "type"]
    covered = (
        month.pieces(month.once(_intervals))
        .group_by(by)
        .agg(coverage=pl.col("seconds").sum() / DAY)
    )
    return as_text(
        _instances(month)
        .join(pl.DataFrame({"type": _MEASURED}, {"type": LABEL}), how="cross")
        .join(covered, on=by, how="left")
        .with_columns(pl.col("coverage").fill_null(0))
    )


def _with_coverage(month: Month, figures: pl.DataFrame, types: tuple[str, ...]) -> pl.DataFrame:
    coverage = month.once(_coverage).filter(pl.col("type").is_in(types))
    on = [name for name in coverage.columns if name in figures.columns]
    # An instance that did not report is what a listing by instance is there to show.
    return coverage.join(
        as_text(figures), on=on, how="left" if month.query[BY_INSTANCE] else "inner"
    )


def _requests(month: Month) -> Requests:
    return Requests(
        month, reporters(month.query), month.pieces(month.once(_intervals).filter(type=REQUESTS))
    )


def _by_transport(month: Month) -> pl.DataFrame:
    requests = _requests(month).of("transport", _bridge_day(month))
    users = requests.with_columns(users=pl.col("reqs") / REQUESTS_PER_USER).drop("reqs")
    return _with_coverage(month, users, (REQUESTS,))


def _combined(month: Month) -> pl.DataFrame:
    requests = _requests(month).bounds(_bridge_day(month))
    users = requests.with_columns(pl.col("low", "high") / REQUESTS_PER_USER)
    return _with_coverage(month, users, (REQUESTS,))


def _bandwidth(month: Month) -> pl.DataFrame:
    is_wanted = pl.col("type").is_in(HISTORIES) & (pl.col("end") > month.days.begin)
    figures = (
        reports.history_bytes(
            month, reporters(month.query), month.once(_intervals).filter(is_wanted)
        )
        .group_by(*_bridge_day(month), "type")
        .agg(pl.col("bytes").sort().sum())  # too large for rounding to hide the order of adding
    )
    return _with_coverage(month, figures, HISTORIES).with_columns(
        pl.col("type").str.strip_suffix("-history")
    )


def _view(name: str, compute: Callable[[Month], pl.DataFrame]) -> View:
    return View(
        name,
        (DESCRIPTORS,),
        compute,
        (BRIDGES, BY_INSTANCE),
        check=lambda query, days: require_bridges(query.catalog, days, selection(query)),
    )


COVERAGE = _view("coverage", lambda month: month.once(_coverage).filter(type=REQUESTS))
BY_TRANSPORT = _view("bridge_transport", _by_transport)
COMBINED = _view("bridge_combined", _combined)
BANDWIDTH = _view("bandwidth", _bandwidth)


def with_stated(frame: pl.DataFrame, query: Query) -> pl.DataFrame:
    """An operator's word on the number of instances goes before the count."""
    for chosen, changes in stated_instances(query).items():
        meant = [
            each for each in frame["fingerprint"].unique() if bridges.matches(chosen, each, "")
        ]
        for since, number in sorted(changes.items()):
            applies = pl.col("fingerprint").is_in(meant) & (pl.col("date") >= since)
            frame = frame.with_columns(
                num_instances=pl.when(applies).then(float(number)).otherwise("num_instances"),
                silent=pl.when(applies).then(0).otherwise("silent"),
            )
    return frame


def scale() -> pl.Expr:
    """From what was reported to a whole day of all instances."""
    return pl.max_horizontal("num_instances", "coverage") / pl.col("coverage")


def is_partial() -> pl.Expr:
    return (pl.col("coverage").round(2) < pl.col("num_instances")) | (pl.col("silent") > 0)
