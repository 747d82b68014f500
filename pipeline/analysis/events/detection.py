"""Sharp drops and rises of users. `docs/events.md` gives the rule and its reasons."""

import polars as pl

from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.month import View
from netstrata.pipeline.analysis.series.months import whole, within
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BRIDGES
from netstrata.pipeline.sources.tor.bridge_extra_infos.series import network, per_bridge
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.activity import ACTIVITY, is_partial
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.choice import (
    DESCRIPTORS,
    STATUSES,
    narrower,
    selection,
)

BASELINE_DAYS = 21  # less than twice `MEMORY`, so that a retired bridge leaves the median in time
FEWEST_DAYS = 7
FACTOR = 2
DEVIATIONS = 5
COUNTING_NOISE = 0.5  # the standard deviation of the square root of a Poisson count
SMALL_WORLD = 50  # users added to both sides of the world's change, lest a handful decide it
LONGEST_PAUSE = 3  # days from one that stands out to the next of the same event

COLUMNS = (
    *("date", "bridges", "country", "transport", "event"),
    *("days", "users", "expected", "change", "partial"),
)

_KEY = ["country", "transport"]
_UNKNOWN = ["??", "<??>"]


def selections(query: Query, days: Days) -> list[str]:
    """Unless bridges are named: Snowflake's, and all of them where there is an estimate to make."""
    catalog = query.catalog
    has_network = catalog.of(STATUSES, days) and not narrower(catalog, days, bridges.ALL)
    return [selection(query), *([bridges.ALL] if has_network and not query[BRIDGES] else [])]


def views(query: Query) -> list[View]:
    return [
        ACTIVITY,
        network.FRACTION if selection(query) == bridges.ALL else per_bridge.BY_TRANSPORT,
    ]


def context(query: Query, days: Days) -> Days:
    """The days to read, so that an event is the same whichever range it is listed in."""
    return query.catalog.days(
        [DESCRIPTORS], days.widened(2 * BASELINE_DAYS * DAY, BASELINE_DAYS * DAY)
    )


def events(query: Query, days: Days) -> pl.DataFrame:
    """Those that begin on the days."""
    scopes = [query.where(BRIDGES, each) for each in selections(query, days)]
    found = [find(each, *whole(each, views(each), context(each, days))) for each in scopes]
    return within(pl.concat(found), days)


def find(query: Query, activity: pl.DataFrame, totals: pl.DataFrame) -> pl.DataFrame:
    """From the frames of `views`."""
    outliers = _judged(_daily(activity), _scales(query, totals))
    name = pl.lit(bridges.describe(selection(query)))
    return (
        _without_echoes(_runs(outliers))
        .with_columns(pl.col(_KEY).replace("", None), bridges=name)
        .select(COLUMNS)
    )


def _scales(query: Query, totals: pl.DataFrame) -> pl.DataFrame:
    """For each day, what takes reported users to those that charts show."""
    if selection(query) == bridges.ALL:
        scale = network.scale() / pl.col("fraction")
        return totals.drop_nulls().select("date", scale=scale, partial=network.is_partial())
    users = pl.col("users")
    return (
        per_bridge.with_stated(totals, query)
        .group_by("date")
        .agg(
            scale=((users * per_bridge.scale()).sum() / users.sum()).fill_nan(1).round(9),
            partial=per_bridge.is_partial().any(),
        )
    )


def _daily(activity: pl.DataFrame) -> pl.LazyFrame:
    """A row for every day of each country, transport and pair that is large enough to judge."""
    reported = activity.filter("has_reports")["date"].unique()
    every_day = pl.date_range(pl.col("date").min(), pl.col("date").max())
    days = reported.to_frame().select(every_day) if len(reported) else reported.to_frame()
    days = days.with_columns(has_reports=pl.col("date").is_in(reported.implode()))

    # A transport is one among transports, and a country one among countries with that transport.
    peers = pl.when(pl.col("country") == "").then(pl.lit("*")).otherwise("transport").alias("peers")
    known = activity.lazy().filter(~pl.any_horizontal(pl.col(_KEY).is_in(_UNKNOWN)))
    world = known.group_by("date", peers).agg(world=pl.col("most").sum().round(6))
    large = known.filter(pl.col("most") >= (DEVIATIONS * COUNTING_NOISE) ** 2)
    return (
        large.select(*_KEY, peers)
        .unique()
        .join(days.lazy(), how="cross")
        .join(known.drop("has_reports"), on=["date", *_KEY], how="left")
        .join(world, on=["date", "peers"], how="left")
        .with_columns(pl.col("least", "reported", "most", "world").fill_null(0))
    )


def _judged(daily: pl.LazyFrame, scales: pl.DataFrame) -> pl.DataFrame:
    """The days that stand out."""

    def usual(value: pl.Expr, quantile: float = 0.5) -> pl.Expr:
        rolling = value.rolling_quantile(
            quantile, "linear", window_size=BASELINE_DAYS, min_samples=FEWEST_DAYS
        )
        return rolling.shift().over(_KEY)

    least, most, world, has_reports = map(pl.col, ("least", "most", "world", "has_reports"))
    rest = world - most + SMALL_WORLD
    users = (least + pl.col("reported")) / 2 * pl.col("scale").fill_null(1)
    history = has_reports.cast(pl.Int32).rolling_sum(BASELINE_DAYS, min_samples=1).shift()

    def is_far_below(low: pl.Expr, high: pl.Expr) -> pl.Expr:
        noise = pl.col("spread").clip(COUNTING_NOISE)
        return (low * FACTOR < high) & (high.sqrt() - low.sqrt() > DEVIATIONS * noise)

    # Each test takes the bounds that speak against it, and the world can only speak against it.
    down, up = world.clip(None, 1), world.clip(1)
    is_drop = is_far_below(most, pl.col("floor") * down)
    is_rise = is_far_below(pl.col("ceiling") * up, least)
    return (
        daily.join(scales.lazy(), on="date", how="left")
        .sort(*_KEY, "date")
        .with_columns(
            floor=usual(least),
            ceiling=usual(most),
            spread=(usual(most.sqrt(), 0.75) - usual(most.sqrt(), 0.25)) / 1.35,
            world=rest / usual(rest),
            history=history.over(_KEY),
            users=users,
            expected=usual(pl.when(has_reports).then(users)),
        )
        .filter(has_reports, pl.col("history") >= FEWEST_DAYS, is_drop | is_rise)
        .with_columns(
            event=pl.when(is_drop).then(pl.lit("drop")).otherwise(pl.lit("rise")),
            expected=pl.col("expected") * pl.when(is_drop).then(down).otherwise(up),
            partial=pl.col("partial").fill_null(True) | is_partial(),
        )
        .collect()
    )


def _runs(outliers: pl.DataFrame) -> pl.DataFrame:
    """An event is a run of such days. Its figures are those of its median day."""
    date, kind = pl.col("date"), [*_KEY, "event"]
    is_new = (date.diff().dt.total_days() > LONGEST_PAUSE).fill_null(True)
    figures = pl.col("users", "expected", "partial").sort_by("ratio", "date")
    return (
        outliers.sort("date")
        .with_columns(
            run=is_new.cum_sum().over(kind), ratio=(pl.col("users") / pl.col("expected")).round(9)
        )
        .group_by(*kind, "run")
        .agg(date.min(), figures.get(pl.len() // 2), last=date.max())
        .with_columns(
            days=(pl.col("last") - date).dt.total_days() + 1,
            change=pl.when(pl.col("expected") > 0).then(
                100 * (pl.col("users") / pl.col("expected") - 1)
            ),
        )
    )


def _without_echoes(found: pl.DataFrame) -> pl.DataFrame:
    """A pair is listed only where neither its whole country nor its whole transport is."""
    for key, other in (_KEY, _KEY[::-1]):
        wider = found.filter(pl.col(other) == "").select(key, "event", since="date", until="last")
        echoes = (
            found.filter(pl.col(other) != "")
            .join(wider, on=[key, "event"])
            .filter(pl.col("date") <= pl.col("until"), pl.col("last") >= pl.col("since"))
        )
        found = found.join(echoes, on=[*_KEY, "event", "run"], how="anti")
    return found
