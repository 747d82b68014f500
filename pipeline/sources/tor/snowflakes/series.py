"""The Snowflake broker's figures: proxies, client polls and matches."""

from datetime import date
from functools import partial

import polars as pl

from netstrata.pipeline.analysis.series.columns import Change, Column
from netstrata.pipeline.analysis.series.frames import total
from netstrata.pipeline.analysis.series.month import Month, View, spread
from netstrata.pipeline.analysis.series.series import Series
from netstrata.pipeline.core.times import DAY, to_text
from netstrata.pipeline.sources.tor import columns

BROKER = "snowflakes"
MATCH_COUNTS = (
    "restricted_denied_count",
    "unrestricted_denied_count",
    "matched_count",
    "timeout_count",
    "denied_count",
)
NAT_DENIALS = {nat: f"nat_{nat}_denied_count" for nat in ("strict", "moderate", "open", "unknown")}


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


def _matches(month: Month) -> pl.DataFrame:
    denials = ", ".join(
        f"max(count) FILTER (WHERE keyword = 'client-nat-{nat}-denied-count') AS {name}"
        for nat, name in NAT_DENIALS.items()
    )
    table = f"""(
        SELECT client_match.*, {denials}
        FROM client_match LEFT JOIN counters USING (interval) GROUP BY client_match.interval
    )"""
    return _daily(table, (), (*MATCH_COUNTS, *NAT_DENIALS.values()), month)


def _view(table: str, keys: tuple[str, ...], values: tuple[str, ...]) -> View:
    return View(table, (BROKER,), partial(_daily, table, keys, values))


PROXY_TYPE = _view("proxy_type", ("type",), ("unique_ips",))
PROXY_NAT_TYPE = _view("proxy_nat_type", ("nat_type",), ("unique_ips",))
PROXY_COUNTRY = _view("proxy_country", ("country",), ("unique_ips",))
CLIENT_MATCH = View("client_match", (BROKER,), _matches)
CLIENT_POLLS = _view("client_polls", ("country", "rendezvous_method"), ("num_polls",))

_UNDERCOUNT = (
    Change(date(2025, 6, 26), "The broker begins to count about 40% too few proxy addresses."),
    Change(date(2025, 8, 20), "The broker counts proxy addresses in full again."),
)
_NAT_TYPES = Change(
    date(2026, 8, 1),
    'In the course of this month the broker takes up new NAT types, and "restricted" no longer '
    'includes "unknown".',
)
_POLLS = (
    Change(date(2024, 1, 1), "In the course of this month the broker begins to count polls."),
    Change(
        date(2025, 8, 20),
        "Polls through the AMP cache get their true country. Earlier countries are invalid.",
        {"rendezvous_method": "ampcache"},
    ),
)
_OUTCOMES = {
    "restricted_denied_count": "Polls from behind a restricted NAT that found no proxy.",
    "unrestricted_denied_count": "Polls from behind an unrestricted NAT that found no proxy.",
    "matched_count": "Polls that were given a proxy.",
    "timeout_count": "Polls whose proxy did not answer in time.",
    "denied_count": "All polls that found no proxy.",
}
_COVERAGE = Column("coverage", "How much of the day the broker reported on.", "number", "days")
_PROXIES = (Column("unique_ips", "Proxies' distinct addresses.", "number", "addresses"), _COVERAGE)
_series = partial(Series, licence=columns.LICENCE)

SERIES = [
    _series(
        name="proxy-type",
        description="Snowflake proxies, by the program that they run.",
        view=PROXY_TYPE,
        keys=(Column("type", "Such as webext or standalone. It is empty where none is stated."),),
        figures=_PROXIES,
        changes=_UNDERCOUNT,
    ),
    _series(
        name="proxy-nat-type",
        description="Snowflake proxies, by the kind of NAT that they are behind.",
        view=PROXY_NAT_TYPE,
        keys=(Column("nat_type", "Such as restricted. It is empty where none is stated."),),
        figures=_PROXIES,
        changes=(*_UNDERCOUNT, _NAT_TYPES),
    ),
    _series(
        name="proxy-country",
        description="Snowflake proxies, by country.",
        view=PROXY_COUNTRY,
        keys=(columns.COUNTRY,),
        figures=_PROXIES,
        changes=_UNDERCOUNT,
    ),
    _series(
        name="client-match",
        description="What came of Snowflake clients' polls for a proxy.",
        view=CLIENT_MATCH,
        keys=(),
        figures=(
            *(Column(*each, "number", "polls") for each in _OUTCOMES.items()),
            _COVERAGE,  # the later columns follow it, so that the earlier ones keep their places
            *(
                Column(name, f"Polls of NAT type {nat} that found no proxy.", "number", "polls")
                for nat, name in NAT_DENIALS.items()
            ),
        ),
        changes=(_NAT_TYPES,),
    ),
    _series(
        name="client-polls",
        description="Snowflake clients' polls, by country and way to the broker.",
        view=CLIENT_POLLS,
        keys=(columns.COUNTRY, Column("rendezvous_method", "http, ampcache or sqs.")),
        figures=(Column("num_polls", "Requests for a proxy.", "number", "polls"), _COVERAGE),
        changes=_POLLS,
    ),
]
