"""Tor bridges' extra-info descriptors, as CollecTor sanitises them."""

import re
import sqlite3
from collections.abc import Iterable

from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.units import MergeRules
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.partitions.options import Option
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos import samples
from netstrata.pipeline.sources.tor.bridge_extra_infos.factor import instance_rows
from netstrata.pipeline.sources.tor.bridge_extra_infos.frame import NOT_SANITISED
from netstrata.pipeline.sources.tor.bridge_extra_infos.scanner import BridgeScanner
from netstrata.pipeline.sources.tor.source import Scanner, TorSource


class BridgeExtraInfos(TorSource):
    name = "bridge-extra-infos"
    aliases = ("bridge-extra-info",)
    options = (
        Option(
            "bridges",
            "WHICH",
            "all, snowflake, a group from the configuration, or hashed fingerprints.",
            bridges.ALL,
            spelt=lambda text: bridges.select(text, {}),
            shown=bridges.describe,
            groups="bridge_groups",
            narrows=True,
        ),
    )
    first_keyword = "extra-info"
    month_keyword = "published"
    public_name = re.compile(
        r"bridge-extra-infos-\d{4}-\d\d(\.tar(\.\w{2,3})?|/\w/\w/[0-9a-f]{40})"
        r"|\d{4}(-\d\d){5}-extra-infos"
    )
    tables = sqlite.script(__name__, "tables.sql")
    indexes = sqlite.script(__name__, "indexes.sql")
    cross_check_imports = (f"{__name__}.second_opinion",)
    rules = MergeRules(
        units="intervals",
        identity="type, begin, end, (SELECT hex(fingerprint) || nickname"
        " FROM main.descriptors WHERE descriptors.id = descriptor)",
        rank="precedence, descriptor",  # one instance's descriptor ids rise with `published`
        tidy="DELETE FROM descriptors WHERE id NOT IN (SELECT descriptor FROM intervals);"
        + samples.TRIM,
    )

    def recognises(self, start: str) -> bool:
        return bool(
            re.search(r"^@type bridge-extra-info ", start, re.M)
            or (_has("extra-info", start) and _has("router-digest", start))
        )

    def objection(self, start: str) -> str | None:
        if not _has("extra-info", start):
            return None
        if _has("router-signature", start):
            return f"it is {NOT_SANITISED}"
        return "it is cut short: its descriptor has no router-digest line"

    def scanner(self, options: dict[str, str]) -> Scanner:
        return BridgeScanner(options["bridges"])

    def factor_group(self, group: str, contents: Iterable[bytes]) -> Iterable[Rows]:
        return samples.rows(contents) if group == samples.GROUP else instance_rows(group, contents)

    def cross_check(self, connection: sqlite3.Connection) -> tuple[int, int]:
        from netstrata.pipeline.sources.tor.bridge_extra_infos.second_opinion import (
            check_samples,  # loads stem
        )

        return check_samples(connection)


def _has(keyword: str, text: str) -> bool:
    return bool(re.search(rf"^{keyword}\s", text, re.M))
