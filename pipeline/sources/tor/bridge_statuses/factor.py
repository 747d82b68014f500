"""From the hours of one day to a row for each status and for each bridge that ran."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from netstrata.pipeline.core.lookup_table import LookupTable
from netstrata.pipeline.core.times import from_text
from netstrata.pipeline.database.sqlite import Row, Rows
from netstrata.pipeline.sources.tor.bridge_statuses.scanner import Hour

_FINGERPRINTS = LookupTable[str, bytes](lambda identity: b64decode(f"{identity}="))


def day_rows(date: str, contents: Iterable[bytes]) -> Iterator[Rows]:
    statuses: list[Row] = []
    running: dict[int, set[str]] = defaultdict(set)
    for content in contents:
        hour = msgspec.msgpack.decode(content, type=Hour)
        statuses += map(msgspec.structs.astuple, hour.statuses)
        running[1 << int(hour.statuses[0].published[11:13])] |= hour.running

    fullest = {status[:2]: status for status in sorted(statuses)}
    yield "statuses", [(_status_id(*key), *status) for key, status in fullest.items()]

    always = set.intersection(*running.values())  # which is most of them
    hours = defaultdict(int, dict.fromkeys(map(_FINGERPRINTS.__getitem__, always), sum(running)))
    for bit, identities in running.items():
        for identity in identities - always:
            hours[_FINGERPRINTS[identity]] |= bit
    yield "uptime", [(date, *row) for row in sorted(hours.items())]


def _status_id(published: str, authority: str) -> int:
    return from_text(published) << 28 | int(authority[:7] or "0", 16)
