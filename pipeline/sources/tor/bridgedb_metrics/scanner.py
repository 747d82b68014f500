"""Reading BridgeDB's daily counts, and making rows of them."""

import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from netstrata.pipeline.core.manifest import InputReport
from netstrata.pipeline.core.times import to_text
from netstrata.pipeline.database.merge.units import content_order
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.sources.tor import lines
from netstrata.pipeline.sources.tor.lines import KEYWORD, Fault, Unreadable
from netstrata.pipeline.sources.tor.scanner import Scanner, best_copy

FIRST_KEYWORD = "bridgedb-metrics-end"
BIN = 10

_VERSION, _COUNT = "bridgedb-metrics-version", "bridgedb-metric-count"
_WORD = r"[a-z][a-z0-9_-]{0,19}"
_KEY = re.compile(
    rf"({_WORD})\.({_WORD})\.([a-z0-9?]{{2}}|[a-z]{{3,20}})(?:\.({_WORD}))?(?:\.({_WORD}))?"
)


class RequestScanner(Scanner):
    def read(self, record: str) -> Sequence[Fault]:
        *whole, last = record.split("\n")
        found = [(number, *lines.tidy(line)) for number, line in enumerate(whole)]
        found = [line for line in found if line[1] and not line[1].startswith("@")]
        end, length = _header(found)
        if last.strip():
            raise Unreadable("the last line has no line ending, so the day may be cut short")

        faults: list[Fault] = []
        counts: dict[tuple[str, ...], int] = {}
        for number, keyword, rest in found[1:]:
            try:
                if keyword == _COUNT:
                    self._count(rest, counts)
                elif not KEYWORD.fullmatch(keyword):
                    raise Unreadable("the line does not start with a keyword")
                elif keyword != _VERSION:
                    self.note_unknown([keyword])
            except Unreadable as error:
                faults.append((number, str(error)))
        requests = sorted((*key, count) for key, count in counts.items())
        self.keep(f"{end:011} {length}", msgspec.msgpack.encode((end, length, requests)))
        return faults

    def _count(self, text: str, counts: dict[tuple[str, ...], int]) -> None:
        key, _, number = text.lower().partition(" ")
        if key.startswith("internal") or key.count(".") < 2:
            self.skipped_lines["not_requests"] += 1
        elif not (parts := _KEY.fullmatch(key)):
            raise Unreadable(f"{_COUNT}: expected DISTRIBUTOR.TRANSPORT.ORIGIN.OUTCOME.RESERVED")
        elif parts.groups("") in counts:
            raise Unreadable(f"{_COUNT}: the key is listed twice")
        elif (count := lines.count(number)) < BIN:
            self.skipped_lines["under_ten"] += 1
        else:
            counts[parts.groups("")] = count


def _header(found: list[tuple[int, str, str]]) -> tuple[int, int]:
    if [keyword for _, keyword, _ in found].count(FIRST_KEYWORD) != 1 or found[0][
        1
    ] != FIRST_KEYWORD:
        raise Unreadable("text that belongs to no day of BridgeDB's")
    if [rest for _, keyword, rest in found if keyword == _VERSION] not in (["1"], ["2"]):
        raise Unreadable(f"{_VERSION}: expected one such line, with 1 or 2")
    end, length = lines.window(found[0][2])
    if not length <= end < 1 << 32:
        raise Unreadable(f"{FIRST_KEYWORD}: the interval lies outside the years 1970 to 2105")
    return end, length


def window_rows(contents: Iterable[bytes], reports: Sequence[InputReport]) -> Iterator[Rows]:
    """Of two copies of a window, the one with more lines stays."""

    def rank(content: bytes) -> object:
        *_, requests = msgspec.msgpack.decode(content)
        return len(requests), content_order({"requests": requests})

    end, length, requests = msgspec.msgpack.decode(best_copy(contents, reports, rank))
    interval = end * 10**8 + length
    yield "intervals", [(interval, to_text(end - length), to_text(end), len(requests))]
    yield "requests", [(interval, *each) for each in requests]
