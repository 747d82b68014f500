"""The directory authorities' hourly consensuses: how many relays ran, and with which flags."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from netstrata.pipeline.core.manifest import InputReport, Span
from netstrata.pipeline.core.times import from_text
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.units import MergeRules
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.sources.tor.consensuses.scanner import (
    FIRST_KEYWORD,
    OTHER_KIND,
    Consensus,
    ConsensusScanner,
)
from netstrata.pipeline.sources.tor.scanner import Scanner, best_copy
from netstrata.pipeline.sources.tor.source import TorSource

_decode = msgspec.msgpack.Decoder(Consensus).decode


class Consensuses(TorSource):
    name = "consensuses"
    aliases = ("network-status-consensus-3", "consensus")
    first_keyword = FIRST_KEYWORD
    month_keyword = "valid-after"
    record_limit = 16 << 20  # 40,000 relays
    public_name = re.compile(
        r"consensuses-\d{4}-\d\d\.tar(\.\w{2,3})?"
        r"|(consensuses-\d{4}-\d\d/\d\d/)?\d{4}(-\d\d){5}-consensus"
    )
    tables = sqlite.script(__name__, "tables.sql")
    rules = MergeRules(
        units="consensuses", identity="valid_after", rank="relays, running, fresh_until"
    )

    def is_fetched_by_default(self, options: Mapping[str, str]) -> bool:
        return False  # they serve the figures of relays, which are fetched only when asked for

    def recognises(self, start: str) -> bool:
        plain = rf"{FIRST_KEYWORD} 3\s+vote-status consensus\s"
        return bool(re.search(rf"^(@type network-status-consensus-3 |{plain})", start, re.M))

    def objection(self, start: str) -> str | None:
        return f"it is {OTHER_KIND}" if re.search(rf"^{FIRST_KEYWORD} ", start, re.M) else None

    def scanner(self, options: dict[str, str]) -> Scanner:
        return ConsensusScanner()

    def factor_groups(
        self, groups: Iterable[tuple[str, Iterable[bytes]]], reports: Sequence[InputReport]
    ) -> Iterator[Rows]:
        for valid_after, contents in groups:
            best, number = _decode(best_copy(contents, reports, _rank)), from_text(valid_after)
            row = (number, valid_after, best.fresh_until, best.relays, best.running)
            yield "consensuses", [row]
            yield "flags", [(*count, number) for count in best.flags]

    def span(self, connection: sqlite3.Connection) -> Span | None:
        query = "SELECT min(valid_after), max(fresh_until) FROM consensuses"
        begin, end = connection.execute(query).fetchone()
        return Span(begin, end) if begin else None


def _rank(content: bytes) -> tuple[Any, ...]:
    copy = _decode(content)
    return copy.relays, copy.running, copy.fresh_until, copy.flags
