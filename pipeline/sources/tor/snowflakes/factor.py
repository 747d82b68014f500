"""From the copies of a broker window to its rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from netstrata.pipeline.core.manifest import InputReport
from netstrata.pipeline.core.times import to_text
from netstrata.pipeline.database.merge.units import content_order
from netstrata.pipeline.database.sqlite import Row, Rows
from netstrata.pipeline.sources.tor.scanner import best_copy
from netstrata.pipeline.sources.tor.snowflakes.scanner import METHODS, Window

_MATCH_KEYWORDS = (
    "client-restricted-denied-count",
    "client-unrestricted-denied-count",
    "client-snowflake-match-count",
    "client-snowflake-timeout-count",
    "client-denied-count",
)
_TOTAL = "snowflake-ips-total"
_decode = msgspec.msgpack.Decoder(Window).decode


def window_rows(contents: Iterable[bytes], reports: Sequence[InputReport]) -> Iterator[Rows]:
    window = _decode(best_copy(contents, reports, _rank))
    interval = window.end * 10**8 + window.length
    begin, end = to_text(window.end - window.length), to_text(window.end)
    yield "intervals", [(interval, "snowflake-stats", begin, end, _precedence(window))]
    for table, rows in _parts(window).items():
        yield table, [(*row, interval) for row in rows]


def _rank(content: bytes) -> tuple[int, list[Any]]:
    window = _decode(content)
    return _precedence(window), content_order(_parts(window))


def _precedence(window: Window) -> int:
    """A copy taken while the broker was still writing it has fewer lines, and loses."""
    return len(window.counts) + len(window.countries)


def _parts(window: Window) -> dict[str, list[Row]]:
    counts = window.counts
    nat_types, types, others = {}, {}, {}
    for keyword, count in sorted(counts.items()):
        if keyword.startswith("snowflake-ips-nat-"):
            nat_types[keyword.removeprefix("snowflake-ips-nat-")] = count
        elif keyword.startswith("snowflake-ips-") and keyword != _TOTAL:
            types[keyword.removeprefix("snowflake-ips-")] = count
        elif keyword not in _MATCH_KEYWORDS:
            others[keyword] = count
    return {
        "proxy_country": sorted(window.countries.get("snowflake-ips", {}).items()),
        "proxy_type": _with_remainder(types, counts.get(_TOTAL, 0)),
        "proxy_nat_type": _with_remainder(nat_types, counts.get(_TOTAL, 0)),
        "client_polls": list(_polls(window)),
        "client_match": [tuple(map(counts.get, _MATCH_KEYWORDS))],
        "counters": list(others.items()),
    }


def _with_remainder(counts: dict[str, int], total: int) -> list[Row]:
    remainder = total - sum(counts.values())
    return [*counts.items(), *([(None, remainder)] if remainder > 0 else [])]


def _polls(window: Window) -> Iterator[Row]:
    listed = {
        keyword.removeprefix("client-").removesuffix("-ips"): countries
        for keyword, countries in window.countries.items()
        if keyword.startswith("client-")
    }
    for method in sorted({*METHODS, *listed}):
        count = window.counts.get(f"client-{method}-count")
        if listed.get(method):
            yield from ((country, method, n) for country, n in sorted(listed[method].items()))
        elif count or (count == 0 and method not in listed):
            yield None, method, count
