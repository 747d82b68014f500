"""Reading the broker's windows. Some archives repeat each of them hundreds of times."""

import re
from collections import Counter
from collections.abc import Sequence

import msgspec

from netstrata.pipeline.sources.tor import lines
from netstrata.pipeline.sources.tor.lines import COUNTRY, KEYWORD, Breakdown, Fault, Unreadable
from netstrata.pipeline.sources.tor.scanner import Scanner

FIRST_KEYWORD = "snowflake-stats-end"
METHODS = ("http", "ampcache", "sqs")

_MEMORY_LIMIT = 64 << 20
_BY_COUNTRY = re.compile(r"snowflake-ips|client-.+-ips")
_COUNTER = re.compile(r"snowflake-ips-.+|.+-count")
_KNOWN = re.compile(
    r"snowflake-ips(-.+)?|snowflake-idle-count|client-.+-ips"
    r"|snowflake-proxy-(poll-with|poll-without|rejected-for)-relay-url-count"
    r"|client-((un)?restricted-|nat-.+-)?denied-count|client-snowflake-(match|timeout)-count"
    rf"|client-({'|'.join(METHODS)})-count"
)
_countries = Breakdown("country", COUNTRY)


class Window(msgspec.Struct):
    end: int
    length: int
    counts: dict[str, int] = {}  # by keyword
    countries: dict[str, dict[str, int]] = {}


class BrokerScanner(Scanner):
    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[str, tuple[str, bytes, list[Fault], list[str]]] = {}
        self._held = 0

    def read(self, record: str) -> Sequence[Fault]:
        if record not in self._seen:
            if self._held > _MEMORY_LIMIT:
                self._seen, self._held = {}, 0
            window, faults, unknown = _read_window(record)
            content = msgspec.msgpack.encode(window, order="deterministic")
            self._seen[record] = f"{window.end:011} {window.length}", content, faults, unknown
            self._held += 2 * len(record) + 500
        group, content, faults, unknown = self._seen[record]
        self.keep(group, content)
        self.note_unknown(unknown)
        return faults


def _read_window(record: str) -> tuple[Window, list[Fault], list[str]]:
    *whole, last = record.split("\n")
    found = [(number, *lines.tidy(line)) for number, line in enumerate(whole)]
    found = [line for line in found if line[1] and not line[1].startswith("@")]
    times = Counter(keyword for _, keyword, _ in found)
    if not found or found[0][1] != FIRST_KEYWORD:
        raise Unreadable("text that belongs to no broker window")
    if times[FIRST_KEYWORD] > 1:
        raise Unreadable(f"the window has more than one {FIRST_KEYWORD} line")
    window = _window(found[0][2])

    faults: list[Fault] = []
    unknown = []
    for number, keyword, rest in found[1:]:
        if not KEYWORD.fullmatch(keyword):
            faults.append((number, "the line does not start with a keyword"))
            continue
        is_safe = lines.is_safe_to_name(keyword)  # a part of it may become a row's key
        if not (is_safe and _KNOWN.fullmatch(keyword)):
            unknown.append(keyword)
            if not (is_safe and _COUNTER.fullmatch(keyword) and rest.isdigit()):
                continue
        try:
            if times[keyword] > 1:
                raise Unreadable("the line may appear only once")
            if _BY_COUNTRY.fullmatch(keyword):
                window.countries[keyword] = _countries(rest.upper())
            else:
                window.counts[keyword] = lines.count(rest)
        except Unreadable as error:
            faults.append((number, f"{keyword}: {error}"))
    if last.strip():
        faults.append((len(whole), "the last line has no line ending, so it may be cut short"))
    return window, faults, unknown


def _window(text: str) -> Window:
    try:
        end, length = lines.window(text)
        if not length <= end < 1 << 32:
            raise Unreadable("the interval lies outside the years 1970 to 2105")
    except Unreadable as error:
        raise Unreadable(f"{FIRST_KEYWORD}: {error}") from None
    return Window(end, length)
