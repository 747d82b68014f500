"""What a descriptor states: requests, addresses and histories, each from its group of lines."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from sys import intern
from typing import Any

import msgspec

from netstrata.pipeline.core.lookup_table import LookupTable
from netstrata.pipeline.sources.tor import lines
from netstrata.pipeline.sources.tor.extra_infos.ids import END_OF_TIME, EPOCH
from netstrata.pipeline.sources.tor.lines import COUNTRY, Breakdown, Unreadable

LONGEST_STATISTICS = 90_000
ROUNDING = 4  # half of the 8 that bridges round counts up to

_encode = msgspec.msgpack.Encoder().encode


class Statement(msgspec.Struct, array_like=True, gc=False):
    type: str
    end: int
    length: int
    values: str  # a history's with commas between, or the number of requests
    breakdowns: bytes = b""  # `Breakdowns` as MessagePack, which takes a tenth of the memory
    precedence: int = 0


Breakdowns = dict[str, dict[str, Any]]  # by table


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


_HISTORY_VALUES = re.compile(r" *+((?:\d{1,18}+(?:,\d{1,18}+)*+)?)", re.ASCII)
_USUAL_HISTORY = re.compile(r"([a-z-]++) ([^)]++\)) (\d{1,18}+(?:,\d{1,18}+)*+)", re.ASCII)


def _history(type_name: str, text: str) -> Statement | None:
    cut = text.find(")") + 1
    end, step = _window(text[:cut], text.count(",") + 1)
    if not (values := _HISTORY_VALUES.fullmatch(text, cut)):
        raise Unreadable("expected whole numbers of up to 18 digits with commas between")
    return Statement(type_name, end, step, values[1]) if values[1] else None


def usual_history(line: object) -> Statement | None:
    """What `read_line` gives for a faultless history with values, in half the time."""
    if not (isinstance(line, str) and (match := _USUAL_HISTORY.fullmatch(line))):
        return None
    keyword, window, values = match.groups()
    try:
        end, step = lines.window(window)
    except Unreadable:
        return None
    is_in_range = EPOCH + len(values) * step <= end < END_OF_TIME
    return Statement(intern(keyword), end, step, values) if is_in_range else None


def _unrounded(what: str, key: str) -> Callable[[str], dict[str, int]]:
    breakdown = Breakdown(what, key, less=ROUNDING)

    def read(text: str) -> dict[str, int]:
        counts = breakdown(text)
        if counts and min(counts.values()) <= 0:
            return {key: count for key, count in counts.items() if count > 0}
        return counts

    return read


def _often_repeated(read: Callable[[str], Any]) -> Callable[[str], Any]:
    return LookupTable(read, limit=4096).__getitem__


_countries = _unrounded("country", COUNTRY)
_versions = _unrounded("version", r"v\d")
HISTORIES = ("read-history", "write-history", "dirreq-read-history", "dirreq-write-history")
_READERS: dict[str, Callable[[str], Any]] = {
    "dirreq-stats-end": _window,
    "dirreq-v3-resp": _often_repeated(Breakdown("status", r"[a-z][a-z0-9-]{0,31}", ROUNDING)),
    "dirreq-v3-reqs": lambda text: _countries(text.lower()),
    "bridge-stats-end": _window,
    "bridge-ips": lambda text: _countries(text.lower()),
    "bridge-ip-transports": _often_repeated(
        _unrounded("transport", r"<OR>|<\?\?>|[A-Za-z_][\w-]{0,31}")
    ),
    "bridge-ip-versions": _often_repeated(lambda text: _versions(text.lower())),
    **{name: partial(_history, name) for name in HISTORIES},
}
READ = frozenset(_READERS)


def read_line(line: str) -> Any:
    keyword, _, text = line.partition(" ")
    try:
        return _READERS[keyword](text)
    except Unreadable:
        pass  # it may only be spaced oddly
    try:
        return _READERS[keyword](lines.tidy(line)[1])
    except Unreadable as error:
        raise Unreadable(f"{keyword}: {error}") from None


def _requests(
    window: Window, responses: Counts, countries: Counts, **more: tuple[Counts, str, str]
) -> Statement | str | None:
    """`more` has further breakdowns by table, each with its key for none and for a bad line."""
    if not isinstance(window, tuple) or responses is SET_ASIDE:
        return None
    if not isinstance(responses, dict) or "ok" not in responses:
        return "no_request_count"
    if window[1] >= LONGEST_STATISTICS:
        return "too_long"
    requests = max(0, responses["ok"])
    breakdowns = {"country_reqs": _shares(requests, countries, "??", "??")}
    for table, breakdown in more.items():
        breakdowns[table] = _shares(requests, *breakdown)
    return Statement("dirreq-stats", *window, str(requests), _encode(breakdowns))


def _bridge_requests(
    window: Window,
    responses: Counts,
    countries: Counts,
    ips: Counts,
    transports: Counts,
    versions: Counts,
) -> Statement | str | None:
    stated = _requests(
        window,
        responses,
        ips if countries is None else countries,
        transport_reqs=(transports, "<OR>", "<??>"),
        version_reqs=(versions, "v4", "??"),
    )
    if isinstance(stated, Statement) and isinstance(transports, dict):
        stated.precedence = 1
    return stated


def _addresses(window: Window, transports: Counts) -> Statement | str | None:
    if not isinstance(window, tuple) or isinstance(transports, _SetAside):
        return None
    if window[1] >= LONGEST_STATISTICS:
        return "too_long"
    return Statement("bridge-stats", *window, "", _encode({"transport_ips": transports or {}}))


def _shares(requests: int, counts: Counts, default: str, unknown: str) -> dict[str, float]:
    if isinstance(counts, _SetAside) or not counts:
        return {unknown if counts else default: float(requests)}
    total = sum(counts.values())
    return {key: requests * count / total for key, count in counts.items()}


@dataclass(frozen=True)
class Kind:
    keywords: tuple[str, ...]
    # From the lines' values to a statement, the reason to skip one, or nothing.
    state: Callable[..., Statement | str | None]


def history(name: str) -> Kind:
    return Kind((name,), lambda read: None if read is SET_ASIDE else read)


_REQUESTS = ("dirreq-stats-end", "dirreq-v3-resp", "dirreq-v3-reqs")
RELAY_REQUESTS = Kind(_REQUESTS, _requests)
BRIDGE_REQUESTS = Kind(
    (*_REQUESTS, "bridge-ips", "bridge-ip-transports", "bridge-ip-versions"), _bridge_requests
)
BRIDGE_ADDRESSES = Kind(("bridge-stats-end", "bridge-ip-transports"), _addresses)
