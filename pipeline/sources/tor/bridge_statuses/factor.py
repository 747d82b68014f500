"""From the scanner's groups to a row for each status, and for each bridge's day."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from netstrata.pipeline.core.lookup_table import LookupTable
from netstrata.pipeline.core.manifest import InputReport
from netstrata.pipeline.core.times import from_text, is_day
from netstrata.pipeline.database.sqlite import Row, Rows
from netstrata.pipeline.sources.tor.bridge_statuses.scanner import Hour, Status
from netstrata.pipeline.sources.tor.scanner import best_copy

_FINGERPRINTS = LookupTable[str, bytes](lambda identity: b64decode(f"{identity}="))


def rows(
    groups: Iterable[tuple[str, Iterable[bytes]]], reports: Sequence[InputReport]
) -> Iterator[Rows]:
    for name, contents in groups:
        if is_day(name):
            yield "uptime", [(name, *row) for row in sorted(_uptime(contents).items())]
        else:
            yield "statuses", [_status_row(best_copy(contents, reports, rank=_status_row))]


def _uptime(contents: Iterable[bytes]) -> dict[bytes, int]:
    running: dict[int, set[str]] = defaultdict(set)
    for content in contents:
        hour = msgspec.msgpack.decode(content, type=Hour)
        running[1 << hour.number].update(hour.running)
    always = set.intersection(*running.values())  # which is most of them
    hours = defaultdict(int, dict.fromkeys(map(_FINGERPRINTS.__getitem__, always), sum(running)))
    for bit, identities in running.items():
        for identity in identities - always:
            hours[_FINGERPRINTS[identity]] |= bit
    return hours


def _status_row(content: bytes) -> Row:
    status = msgspec.msgpack.decode(content, type=Status)
    number = from_text(status.published) << 28 | int(status.authority[:7] or "0", 16)
    return number, *msgspec.structs.astuple(status)
