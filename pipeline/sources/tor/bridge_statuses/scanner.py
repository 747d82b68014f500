"""Reading statuses: a count for each, and who ran in each hour."""

import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from netstrata.pipeline.sources.tor import lines
from netstrata.pipeline.sources.tor.entries import NOT_RUNNING, Document, EntryScanner
from netstrata.pipeline.sources.tor.lines import Unreadable

_HOURS_HELD = 96
_SANITISED = ("10.", "127.0.0.1")  # what CollecTor puts in place of an address


class Status(msgspec.Struct, array_like=True):
    published: str
    authority: str
    bridges: int
    running: int


class Hour(msgspec.Struct, array_like=True):
    number: int
    running: list[str]  # identities, in base64


class StatusScanner(EntryScanner):
    """A day's hours are a group that has the date for its name. Each status is a group too."""

    noun = "bridge"
    first_keyword = "published"
    known = frozenset(["published", "flag-thresholds", "fingerprint"])

    def __init__(self) -> None:
        super().__init__()
        self._hours: dict[str, set[str]] = defaultdict(set)

    def summary(self, identity: str, address: str, flags: str) -> str:
        if not address.startswith(_SANITISED):
            raise Unreadable(
                "the status lists a real address, and only CollecTor's statuses, whose "
                "fingerprints are hashed, are safe to store"
            )
        return identity if " running " in f" {flags.lower()} " else NOT_RUNNING

    def take(self, document: Document) -> None:
        if len(times := document.frame.get("published", [])) != 1:
            raise Unreadable("text that belongs to no bridge status")
        lines.time("published", published := times[0])
        authority = "".join(document.frame.get("fingerprint", [])).upper()  # absent before 2016
        if not re.fullmatch(r"([0-9A-F]{40})?", authority):
            raise Unreadable("fingerprint: expected 40 hex digits, once")
        running = set(document.entries)
        running.discard(NOT_RUNNING)
        status = Status(published, authority, len(document.entries), len(running))
        self.keep(f"{published} {authority}", msgspec.msgpack.encode(status))
        self._hours[published[:13]] |= running
        self.is_full |= len(self._hours) > _HOURS_HELD

    def drain(self) -> Iterator[tuple[str, bytes]]:
        for name, running in self._hours.items():
            yield name[:10], msgspec.msgpack.encode(Hour(int(name[11:]), list(running)))
        self._hours.clear()
        yield from super().drain()
