"""The charts of the Snowflake broker."""

import polars as pl

from netstrata.pipeline.analysis.charts.chart import Chart, Report, with_zeros
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.frames import total
from netstrata.pipeline.analysis.series.months import whole
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.sources.tor.snowflakes import series as broker

NAMES = (
    *("proxies-by-type", "proxies-by-nat-type", "proxies-by-country"),
    *("client-polls", "client-polls-by-country", "client-matches"),
)

_PROXIES = "Unique addresses. They do not grow in step with time, so no day is scaled up."
_POLLS = "Clients' requests for a proxy. Partly covered days are not scaled up."
_OUTCOMES = "What came of clients' polls. Partly covered days are not scaled up."


def add(report: Report, query: Query, days: Days) -> None:
    views = [broker.PROXY_TYPE, broker.PROXY_NAT_TYPE, broker.PROXY_COUNTRY]
    types, nat_types, countries, polls, matches = whole(
        query, [*views, broker.CLIENT_POLLS, broker.CLIENT_MATCH], days
    )
    outcomes = matches.unpivot(broker.MATCH_COUNTS, index=["date", "coverage"]).with_columns(
        pl.col("variable").str.strip_suffix("_count").str.replace("_denied", ", denied")
    )
    drawn = [
        ("Proxies by type", "proxies", _PROXIES, _rows(types, "type", "unique_ips")),
        ("Proxies by NAT type", "proxies", _PROXIES, _rows(nat_types, "nat_type", "unique_ips")),
        ("Proxies by country", "proxies", _PROXIES, _by_country(countries, "unique_ips")),
        (
            "Client polls by rendezvous method",
            "polls",
            _POLLS,
            _rows(polls, "rendezvous_method", "num_polls"),
        ),
        ("Client polls by country", "polls", _POLLS, _by_country(polls, "num_polls")),
        ("Client matches", "polls", _OUTCOMES, _rows(outcomes.drop_nulls(), "variable", "value")),
    ]
    report.charts += (Chart(name, *rest) for name, rest in zip(NAMES, drawn, strict=True))
    report.coverage.append(matches.select("date", label=pl.lit("broker"), value="coverage"))


def _rows(frame: pl.DataFrame, key: str, figure: str) -> pl.DataFrame:
    return frame.group_by("date", label=pl.col(key).fill_null("not stated")).agg(
        value=total(pl.col(figure)), partial=pl.col("coverage").first().round(2) < 1
    )


def _by_country(frame: pl.DataFrame, figure: str) -> pl.DataFrame:
    rows = _rows(frame.drop_nulls("country"), "country", figure)
    return with_zeros(rows, ["label"], ["value"], within=[]).with_columns(
        country=pl.col("label").str.to_lowercase()
    )
