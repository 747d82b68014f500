"""What a descriptor states: requests, addresses and histories, each from its group of lines."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import msgspec

from pipeline.sources.bridge_extra_infos.ids import END_OF_TIME, EPOCH
from pipeline.tor import lines
from pipeline.tor.lines import COUNTRY, Breakdown, Unreadable

LONGEST_STATISTICS = 90_000
ROUNDING = 4  # half of the 8 that bridges round counts up to


class Statement(msgspec.Struct, array_like=True, gc=False):
    type: str
    end: int
    length: int
    values: str  # a history's, with commas between
    parts: bytes = b""  # any other's: `Parts` as MessagePack, which takes a tenth of the memory
    precedence: int = 0
    published: int = 0  # of the last descriptor to make it in time


Parts = dict[str, list[tuple[Any, ...]]]  # an interval's rows by table, less the interval's id


class _SetAside:
    """Stands for a bad line, which is not the same as an absent one."""


SET_ASIDE = _SetAside()
Counts = dict[str, int] | _SetAside | None
Window = tuple[int, int] | _SetAside | None


def _window(text: str, count: int = 1) -> tuple[int, int]:
    end, length = lines.window(text)
    # What ends before the epoch is merely stale.
    if end >= END_OF_TIME or end - count * length < EPOCH <= end:
        raise Unreadable("the interval lies outside the years 2005 to 2072")
    return end, length


_HISTORY_VALUES = re.compile(r"(?:\d{1,18}(?:,\d{1,18})*+)?", re.ASCII)


def _history_line(text: str) -> tuple[int, int, str]:
    window, bracket, values = text.partition(")")
    values = values.lstrip()
    end, step = _window(window + bracket, values.count(",") + 1)
    if not _HISTORY_VALUES.fullmatch(values):
        raise Unreadable("expected whole numbers of up to 18 digits with commas between")
    return end, step, values


_countries = Breakdown("country", COUNTRY)
_versions = Breakdown("version", r"v\d")
_READERS: dict[str, Callable[[str], Any]] = {
    "dirreq-stats-end": _window,
    "dirreq-v3-resp": Breakdown("status", r"[a-z][a-z0-9-]{0,31}"),
    "dirreq-v3-reqs": lambda text: _countries(text.lower()),
    "bridge-stats-end": _window,
    "bridge-ips": lambda text: _countries(text.lower()),
    "bridge-ip-transports": Breakdown("transport", r"<OR>|<\?\?>|[A-Za-z_][\w-]{0,31}"),
    "bridge-ip-versions": lambda text: _versions(text.lower()),
    "read-history": _history_line,
    "write-history": _history_line,
    "dirreq-read-history": _history_line,
    "dirreq-write-history": _history_line,
}
READ = frozenset(_READERS)


@lru_cache(maxsize=256)
def read_line(keyword: str, text: str) -> Any:
    return _READERS[keyword](" ".join(text.split()))


def _requests(
    window: Window,
    responses: Counts,
    countries: Counts,
    ips: Counts,
    transports: Counts,
    versions: Counts,
) -> Statement | str | None:
    if not isinstance(window, tuple) or responses is SET_ASIDE:
        return None
    if not isinstance(responses, dict) or "ok" not in responses:
        return "no_request_count"
    if window[1] >= LONGEST_STATISTICS:
        return "too_long"
    requests = max(0, responses["ok"] - ROUNDING)
    parts: Parts = {
        "dir_reqs": [(requests,)],
        "country_reqs": _shares(requests, ips if countries is None else countries, "??", "??"),
        "transport_reqs": _shares(requests, transports, "<OR>", "<??>"),
        "version_reqs": _shares(requests, versions, "v4", "??"),
    }
    has_transports = int(isinstance(transports, dict))
    return Statement("dirreq-stats", *window, "", msgspec.msgpack.encode(parts), has_transports)


def _addresses(window: Window, transports: Counts) -> Statement | str | None:
    if not isinstance(window, tuple) or isinstance(transports, _SetAside):
        return None
    if window[1] >= LONGEST_STATISTICS:
        return "too_long"
    parts = {"transport_ips": _unrounded(transports)}
    return Statement("bridge-stats", *window, "", msgspec.msgpack.encode(parts))


def _history(type_name: str, line: tuple[int, int, str] | _SetAside) -> Statement | None:
    return Statement(type_name, *line) if isinstance(line, tuple) and line[2] else None


def _unrounded(counts: dict[str, int] | None) -> list[tuple[str, int]]:
    return sorted((key, n - ROUNDING) for key, n in (counts or {}).items() if n > ROUNDING)


def _shares(requests: int, counts: Counts, default: str, unknown: str) -> list[tuple[str, float]]:
    if isinstance(counts, _SetAside):
        return [(unknown, float(requests))]
    entries = _unrounded(counts) or [(default, 1)]
    total = sum(n for _, n in entries)
    return [(key, requests * n / total) for key, n in entries]


@dataclass(frozen=True)
class Kind:
    keywords: tuple[str, ...]
    # From the lines' values to a statement, the reason to skip one, or nothing.
    state: Callable[..., Statement | str | None]


KINDS = (
    Kind(
        (
            "dirreq-stats-end",
            "dirreq-v3-resp",
            "dirreq-v3-reqs",
            "bridge-ips",
            "bridge-ip-transports",
            "bridge-ip-versions",
        ),
        _requests,
    ),
    Kind(("bridge-stats-end", "bridge-ip-transports"), _addresses),
    *(Kind((name,), partial(_history, name)) for name in _READERS if name.endswith("-history")),
)
