"""The series that users can ask for, and their rows as published."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

import polars as pl

from netstrata.pipeline.analysis.events import detection as events
from netstrata.pipeline.analysis.series.catalog import BRIDGES
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.month import View
from netstrata.pipeline.analysis.series.months import by_month
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import NetstrataError, UsageError
from netstrata.pipeline.sources.ooni import series as ooni
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos.series import network, per_bridge
from netstrata.pipeline.sources.tor.snowflakes import series as broker


@dataclass(frozen=True)
class Series:
    name: str
    keys: tuple[str, ...]  # the columns that follow `date` and order the rows
    figures: tuple[str, ...]
    sources: tuple[str, ...]
    compute: Callable[[Query, Days], Iterator[pl.DataFrame]]  # in order of time
    is_network: bool = False
    is_whole_numbers: bool = False
    may_be_empty: bool = False

    def rows(self, query: Query) -> Iterator[pl.DataFrame]:
        """Some at a time, so that no range is too long for memory. There is at least one frame."""
        self._check(query)
        if self.is_network:
            query = replace(query, bridges=bridges.ALL)
        days = query.catalog.days(self.sources, query.days)
        if BRIDGES in self.sources:
            query.catalog.require_bridges(days, query.selection)
        is_empty, values = True, dict[str, set[str]]()
        for frame in self.compute(query, days):
            for column in _filters(query):
                values.setdefault(column, set()).update(frame[column].drop_nulls().unique())
            published = self._publish(_filtered(frame, query), query)
            if self.may_be_empty or not published.is_empty():
                is_empty = False
                yield published
        if is_empty:
            raise NetstrataError(f"{self.name} has no rows for {days}. {self._why(query, values)}")

    def replacement_key(self, query: Query) -> tuple[str, ...]:
        """The columns that say which rows a later export of the query stands in for."""
        return (
            "date",
            *(key for key in self.keys if key in ("fingerprint", "bridges", *_filters(query))),
        )

    def _check(self, query: Query) -> None:
        asked = {f"--{column}": column in self.keys for column in _filters(query)}
        if query.by_instance:
            asked["--by-instance"] = "fingerprint" in self.keys
        if query.bridges not in (None, bridges.ALL):
            asked["--bridges"] = BRIDGES in self.sources and not self.is_network
        for option, applies in asked.items():
            if not applies:
                columns = ", ".join(["date", *self.keys, *self.figures])
                raise UsageError(
                    f"{option} does not apply to {self.name}, whose columns are {columns}."
                )

    def _publish(self, frame: pl.DataFrame, query: Query) -> pl.DataFrame:
        keys = ["date", *self.keys]
        if query.by_instance:
            keys.insert(keys.index("fingerprint") + 1, "nickname")
        elif "fingerprint" in keys:
            frame = per_bridge.with_stated(frame, query.instances)
        number = pl.col(pl.Float64)
        rounded = (
            number.round(6).round(0, "half_away_from_zero").cast(pl.Int64, strict=False)
            if self.is_whole_numbers
            else number.round(2)
        )
        # Tor Metrics lists a total first, and snowflake-graphs an unnamed remainder last.
        ordered = frame.sort(keys, nulls_last=not self.is_whole_numbers)
        return ordered.select(*keys, *self.figures).with_columns(rounded)

    def _why(self, query: Query, values: dict[str, set[str]]) -> str:
        if any(values.values()):
            return " ".join(
                f"Its {name} is one of: {', '.join(sorted(each))}." for name, each in values.items()
            )
        if self.is_network:
            low, high = network.PLAUSIBLE_FRACTION
            return (
                f"A day has an estimate only where frac lies from {low:.0%} to {high:.0%}. Build "
                "all of its descriptors, those of the days after it, and its statuses."
            )
        if "fingerprint" in self.keys:
            return (
                f"No bridge of {bridges.describe(query.selection)} reported this then. Choose "
                f"others with --bridges, such as --bridges all. {query.catalog.contents()}"
            )
        return f"Nothing of the kind was reported then. {query.catalog.contents()}"


def _filters(query: Query) -> dict[str, tuple[str, ...]]:
    asked = {"country": query.countries, "transport": query.transports, "test": query.tests}
    return {column: values for column, values in asked.items() if values}


def _filtered(frame: pl.DataFrame, query: Query) -> pl.DataFrame:
    for column, values in _filters(query).items():
        is_silent = pl.col("coverage") == 0 if query.by_instance else False
        frame = frame.filter(pl.col(column).str.to_lowercase().is_in(values) | is_silent)
    return frame


def _monthly(name: str, view: View, keys: str, figures: str) -> Series:
    is_network = view.sources == network.SOURCES
    return Series(
        name,
        tuple(keys.split()),
        tuple(figures.split()),
        view.sources,
        lambda query, days: (frame for (frame,) in by_month(query, [view], days)),
        is_network=is_network,
        is_whole_numbers=is_network,
    )


_INSTANCES, _FRAC = "num_instances coverage", "frac status_hours"
SERIES = [
    _monthly(
        "userstats-bridge-transport-multi",
        per_bridge.BY_TRANSPORT,
        "fingerprint transport",
        f"users {_INSTANCES}",
    ),
    _monthly(
        "userstats-bridge-combined-multi",
        per_bridge.COMBINED,
        "fingerprint transport country",
        f"low high {_INSTANCES}",
    ),
    _monthly("bandwidth-multi", per_bridge.BANDWIDTH, "fingerprint type", f"bytes {_INSTANCES}"),
    _monthly("proxy-type", broker.PROXY_TYPE, "type", "unique_ips coverage"),
    _monthly("proxy-nat-type", broker.PROXY_NAT_TYPE, "nat_type", "unique_ips coverage"),
    _monthly("proxy-country", broker.PROXY_COUNTRY, "country", "unique_ips coverage"),
    _monthly("client-match", broker.CLIENT_MATCH, "", f"{' '.join(broker.MATCH_COUNTS)} coverage"),
    _monthly(
        "client-polls", broker.CLIENT_POLLS, "country rendezvous_method", "num_polls coverage"
    ),
    _monthly("userstats-bridge-country", network.BY_COUNTRY, "country", f"users {_FRAC}"),
    _monthly("userstats-bridge-transport", network.BY_TRANSPORT, "transport", f"users {_FRAC}"),
    _monthly("userstats-bridge-version", network.BY_VERSION, "version", f"users {_FRAC}"),
    _monthly(
        "userstats-bridge-combined", network.COMBINED, "country transport", f"high low {_FRAC}"
    ),
    _monthly("ooni-reports-by-country", ooni.REPORTS, "country", "reports"),
    _monthly(
        "ooni-verdicts", ooni.BY_VERDICT, "country test", "ok anomaly failure anomaly_percent"
    ),
    replace(
        _monthly(
            "ooni-mismatches",
            ooni.MISMATCHES,
            "country asn report_id input body_length_match headers_match",
            "",
        ),
        may_be_empty=True,
    ),
    Series(
        "events",
        events.COLUMNS[1:5],
        events.COLUMNS[5:],
        (BRIDGES,),
        lambda query, days: iter([events.events(query, days)]),
        is_whole_numbers=True,
        may_be_empty=True,
    ),
]


def find_series(name: str) -> Series | None:
    return next((each for each in SERIES if each.name == name.lower().removesuffix(".csv")), None)


def series_named(name: str) -> Series:
    if found := find_series(name):
        return found
    names = [each.name for each in SERIES]
    guess = "".join(f" Did you mean {each}?" for each in get_close_matches(name, names, 1))
    raise UsageError(
        f"There is no series {name!r}.{guess} The series are:\n  " + "\n  ".join(names)
    )
