"""What events are judged on: the users that were reported, and those that may have gone unseen."""

import polars as pl

from netstrata.pipeline.analysis.series.days import MEMORY
from netstrata.pipeline.analysis.series.month import Month, View
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BRIDGES
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.choice import (
    DESCRIPTORS,
    reporters,
)
from netstrata.pipeline.sources.tor.bridges import ALL
from netstrata.pipeline.sources.tor.estimates import reports
from netstrata.pipeline.sources.tor.estimates.reporters import INSTANCE
from netstrata.pipeline.sources.tor.estimates.reports import (
    REQUESTS,
    REQUESTS_PER_USER,
    Requests,
    as_text,
)

_UNPLACED = """(
    SELECT interval, reqs FROM country_reqs JOIN dir_reqs USING (interval, reqs)
    WHERE country = '??' AND reqs > 0
)"""


def _gaps(intervals: pl.DataFrame) -> pl.DataFrame:
    """The time that instances did not report on, as intervals that carry on the nearest report."""
    begin, end = pl.col("begin"), pl.col("end")
    ordered = intervals.sort("begin", "end").with_columns(
        reached=end.cum_max().over(INSTANCE),
        before=end.cum_max().shift().over(INSTANCE),
        after=begin.shift(-1).over(INSTANCE),
    )
    onward = ordered.with_columns(
        begin="reached", end=pl.min_horizontal("after", pl.col("reached") + MEMORY)
    )
    backward = ordered.with_columns(
        begin=pl.max_horizontal(pl.col("before") + MEMORY, begin - MEMORY), end="begin"
    )
    return pl.concat([onward, backward]).select(intervals.columns)


def _requests(month: Month, intervals: pl.DataFrame) -> Requests:
    both = [intervals.with_columns(seen=True), _gaps(intervals).with_columns(seen=False)]
    return Requests(month, reporters(month.query), month.pieces(pl.concat(both)))


def _activity(month: Month) -> pl.DataFrame:
    """Users by country, by transport and by both. An empty country or transport means all."""
    intervals = reports.intervals(month, reporters(month.query), (REQUESTS,), month.surroundings)
    # A report that names no country is a missing one, as far as countries go.
    unplaced = month.parts(DESCRIPTORS, intervals, _UNPLACED, {"reqs": pl.Float64})
    placed = _requests(month, intervals.join(unplaced, on="interval", how="anti"))
    by = ["date", "seen"]
    exact = [_requests(month, intervals).of("transport", by), placed.of("country", by)]
    users = [*(each.with_columns(low="reqs", high="reqs") for each in exact), placed.bounds(by)]
    seen, low, high = pl.col("seen"), pl.col("low"), pl.col("high")
    who = reporters(month.query)
    return (
        as_text(pl.concat(users, how="diagonal"))
        .group_by("date", pl.col("country", "transport").fill_null(""))
        .agg(
            least=low.filter(seen).sum() / REQUESTS_PER_USER,
            reported=high.filter(seen).sum() / REQUESTS_PER_USER,
            most=high.sum() / REQUESTS_PER_USER,
            has_reports=seen.any(),
        )
        .with_columns(provisional=who.provisional(month) if who.selection == ALL else False)
    )


ACTIVITY = View("activity", (DESCRIPTORS,), _activity, (BRIDGES,))


def is_partial() -> pl.Expr:
    """Bridges that did not report usually serve over a fifth of these users."""
    return pl.col("reported") < 0.8 * pl.col("most")
