"""Reading statuses. Most of a status's entries stood in the one before, and are read only once."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from netstrata.pipeline.core.lookup_table import LookupTable
from netstrata.pipeline.sources.tor import lines
from netstrata.pipeline.sources.tor.lines import KEYWORD, TIME, Fault, Unreadable
from netstrata.pipeline.sources.tor.source import Scanner

_HOURS_HELD = 96
_KNOWN = frozenset(["published", "flag-thresholds", "fingerprint", "a", "s", "w", "p", "v", "pr"])
_BASE64 = r"[A-Za-z0-9+/]{27}"

_ROUTER = rf"\w{{1,19}} ({_BASE64}) {_BASE64} {TIME} ([\d.]+) \d+ \d+"
_SANITISED = ("10.", "127.0.0.1")  # what CollecTor puts in place of an address
_ROUTER_LINE = re.compile(_ROUTER, re.ASCII)
_USUAL_ENTRY = re.compile(rf"{_ROUTER}(?:\na .*+)*+\ns( [ \w]*+)(?:\n[wp] .*+)*+", re.ASCII)
_ODD_START = re.compile(r"\n[ \t]*+r[ \t]", re.I)

# An entry is read to its bridge's identity, where that is running, or else to one of these.
_NOT_RUNNING, _UNUSUAL = "", "?"


class Status(msgspec.Struct, array_like=True):
    published: str
    authority: str
    bridges: int
    running: int


class Hour(msgspec.Struct, array_like=True):
    statuses: list[Status] = []
    running: set[str] = set()  # identities, in base64


class StatusScanner(Scanner):
    def __init__(self) -> None:
        super().__init__()
        self._hours: dict[str, Hour] = defaultdict(Hour)
        self._entries = LookupTable(_read_usual, limit=1 << 16)

    def read(self, record: str) -> Sequence[Fault]:
        header, *entries = record.removesuffix("\n").split("\nr ")
        running = set(map(self._entries.__getitem__, entries))
        faults: list[Fault] = []
        if _UNUSUAL in running or _ODD_START.search(header) or not record.endswith("\n"):
            header, *entries = _ODD_START.split(record)
            running = self._read_unusual(entries, header.count("\n") + 1, faults)
        running.discard(_NOT_RUNNING)

        published, authority = self._read_header(header, faults)
        hour = self._hours[published[:13]]
        hour.statuses.append(Status(published, authority, len(entries), len(running)))
        hour.running |= running
        self.is_full = len(self._hours) > _HOURS_HELD
        if not record.endswith("\n"):
            reason = "the last line has no line ending, so it may be cut short"
            faults.append((record.count("\n"), reason))
        return faults

    def drain(self) -> Iterator[tuple[str, bytes]]:
        for name, hour in self._hours.items():
            yield name[:10], msgspec.msgpack.encode(hour)
        self._hours.clear()
        self.is_full = False

    def _read_header(self, header: str, faults: list[Fault]) -> tuple[str, str]:
        found = self._keywords(header.split("\n"), 0, faults)
        if len(times := found["published"]) != 1:
            raise Unreadable("text that belongs to no bridge status")
        if not re.fullmatch(TIME, times[0], re.ASCII) or not 0 <= lines.seconds(times[0]) < 1 << 32:
            raise Unreadable("published: expected YYYY-MM-DD HH:MM:SS in the years 1970 to 2105")
        authority = "".join(found["fingerprint"]).upper()  # absent before 2016
        if not re.fullmatch(r"([0-9A-F]{40})?", authority):
            raise Unreadable("fingerprint: expected 40 hex digits, once")
        return times[0], authority

    def _read_unusual(self, entries: list[str], line: int, faults: list[Fault]) -> set[str]:
        running = set()
        for entry in entries:
            if (identity := self._entries[entry]) == _UNUSUAL:
                identity = self._read_any(entry, line, faults)
            running.add(identity)
            line += entry.count("\n") + 1
        return running

    def _read_any(self, entry: str, line: int, faults: list[Fault]) -> str:
        first, *rest = entry.split("\n")
        found = self._keywords(rest, line + 1, faults)
        if not (router := _ROUTER_LINE.fullmatch(" ".join(first.split()))):
            faults.append((line, "r: expected a nickname, two digests, a time, an address, ports"))
        elif len(found["s"]) != 1:
            faults.append((line, "the bridge does not have exactly one s line"))
        else:
            return _if_running(router[1], router[2], found["s"][0])
        return _NOT_RUNNING

    def _keywords(self, some: list[str], first: int, faults: list[Fault]) -> dict[str, list[str]]:
        found = defaultdict(list)
        for number, (keyword, rest) in enumerate(map(lines.tidy, some), first):
            if KEYWORD.fullmatch(keyword):
                found[keyword].append(rest)
            elif keyword and not keyword.startswith("@"):
                faults.append((number, "the line does not start with a keyword"))
        self.note_unknown(keyword for keyword in found if keyword not in _KNOWN)
        return found


def _read_usual(entry: str) -> str:
    match = _USUAL_ENTRY.fullmatch(entry)
    return _if_running(*match.groups()) if match else _UNUSUAL


def _if_running(identity: str, address: str, flags: str) -> str:
    if not address.startswith(_SANITISED):
        raise Unreadable(
            "the status lists a real address, and only CollecTor's statuses, whose fingerprints "
            "are hashed, are safe to store"
        )
    return identity if " running " in f" {flags.lower()} " else _NOT_RUNNING
