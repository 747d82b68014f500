"""The requests for bridges that BridgeDB answered each day, until rdsys replaced it in 2024."""

import re
import sqlite3
from collections.abc import Iterable, Sequence

from netstrata.pipeline.core.manifest import InputReport, Span
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.units import MergeRules
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.sources.tor.bridgedb_metrics.scanner import (
    FIRST_KEYWORD,
    RequestScanner,
    window_rows,
)
from netstrata.pipeline.sources.tor.scanner import Scanner
from netstrata.pipeline.sources.tor.source import TorSource


class BridgeDbMetrics(TorSource):
    name = "bridgedb-metrics"
    first_keyword = month_keyword = FIRST_KEYWORD
    public_name = re.compile(
        r"bridgedb-metrics-\d{4}-\d\d\.tar(\.\w{2,3})?"
        r"|(bridgedb-metrics-\d{4}-\d\d/\d\d/)?\d{4}(-\d\d){5}-bridgedb-metrics"
    )
    tables = sqlite.script(__name__, "tables.sql")
    rules = MergeRules(units="intervals", identity="begin, end", rank="precedence")

    def recognises(self, start: str) -> bool:
        return bool(re.search(rf"^{FIRST_KEYWORD}\s", start, re.M))

    def scanner(self, options: dict[str, str]) -> Scanner:
        return RequestScanner()

    def factor_groups(
        self, groups: Iterable[tuple[str, Iterable[bytes]]], reports: Sequence[InputReport]
    ) -> Iterable[Rows]:
        return (rows for _, contents in groups for rows in window_rows(contents, reports))

    def span(self, connection: sqlite3.Connection) -> Span | None:
        """A window counts for the day that it ends on, also where it ends at midnight."""
        sql = "SELECT date(min(end)), date(max(end)) FROM intervals"
        first, last = connection.execute(sql).fetchone()
        return Span(f"{first} 00:00:00", f"{last} 23:59:59") if first else None
