"""The bridge authority's network statuses, as CollecTor sanitises them: who ran, and when."""

import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from netstrata.pipeline.core.manifest import InputReport, Span
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.units import MergeRules
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_statuses import factor
from netstrata.pipeline.sources.tor.bridge_statuses.scanner import StatusScanner
from netstrata.pipeline.sources.tor.scanner import Scanner
from netstrata.pipeline.sources.tor.source import TorSource


class BridgeStatuses(TorSource):
    name = "bridge-statuses"
    aliases = ("bridge-network-status",)
    first_keyword = month_keyword = "published"
    record_limit = 8 << 20  # 40,000 bridges
    public_name = re.compile(
        r"bridge-statuses-\d{4}-\d\d\.tar(\.\w{2,3})?"
        r"|(bridge-statuses-\d{4}-\d\d/\d\d/)?\d{8}-\d{6}-[0-9A-F]{40}"
    )
    tables = sqlite.script(__name__, "tables.sql")
    rules = MergeRules(
        units="statuses",
        identity="published, authority",
        rank="bridges, running",  # a copy that was cut short lists fewer
        tidy=sqlite.script(__name__, "tidy.sql"),
    )

    def is_fetched_by_default(self, options: Mapping[str, str]) -> bool:
        # Statuses are large, and serve only the estimate for all bridges.
        return options["bridges"] == bridges.ALL

    def recognises(self, start: str) -> bool:
        return bool(re.search(r"^@type bridge-network-status ", start, re.M))

    def objection(self, start: str) -> str | None:
        if not re.match(r"\s*published .*\s+flag-thresholds ", start):
            return None
        return (
            "it is a bridge status without CollecTor's @type line, and only CollecTor's, whose "
            "fingerprints are hashed, are safe to store"
        )

    def scanner(self, options: dict[str, str]) -> Scanner:
        return StatusScanner()

    def factor_groups(
        self, groups: Iterable[tuple[str, Iterable[bytes]]], reports: Sequence[InputReport]
    ) -> Iterable[Rows]:
        return factor.rows(groups, reports)

    def span(self, connection: sqlite3.Connection) -> Span | None:
        begin, end = connection.execute(
            "SELECT strftime('%Y-%m-%d %H:00:00', min(published)),"
            " strftime('%Y-%m-%d %H:00:00', max(published), '+1 hour') FROM statuses"
        ).fetchone()
        return Span(begin, end) if begin else None
