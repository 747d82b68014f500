"""The Snowflake broker's daily statistics: proxies, client polls and matches."""

import re
from collections.abc import Iterable, Sequence

from netstrata.pipeline.core.manifest import InputReport
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.units import MergeRules
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.sources.tor.scanner import Scanner
from netstrata.pipeline.sources.tor.snowflakes.factor import window_rows
from netstrata.pipeline.sources.tor.snowflakes.scanner import FIRST_KEYWORD, BrokerScanner
from netstrata.pipeline.sources.tor.source import TorSource


class Snowflakes(TorSource):
    name = "snowflakes"
    aliases = ("snowflake-stats",)
    first_keyword = month_keyword = FIRST_KEYWORD
    public_name = re.compile(
        r"snowflakes-\d{4}-\d\d\.tar(\.\w{2,3})?|metrics\.log"
        r"|(snowflakes-\d{4}-\d\d/\d\d/)?\d{4}(-\d\d){5}-snowflake-stats"
    )
    tables = sqlite.script(__name__, "tables.sql")
    rules = MergeRules(units="intervals", identity="begin, end", rank="precedence")

    def recognises(self, start: str) -> bool:
        return bool(re.search(rf"^(@type snowflake-stats|{FIRST_KEYWORD})\s", start, re.M))

    def scanner(self, options: dict[str, str]) -> Scanner:
        return BrokerScanner()

    def factor_groups(
        self, groups: Iterable[tuple[str, Iterable[bytes]]], reports: Sequence[InputReport]
    ) -> Iterable[Rows]:
        return (rows for _, contents in groups for rows in window_rows(contents, reports))
