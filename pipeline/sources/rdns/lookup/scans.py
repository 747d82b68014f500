"""The scans in a data folder or a single file."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from netstrata.pipeline.core.errors import NetstrataError, UsageError, explained
from netstrata.pipeline.core.manifest import refuse_newer
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.partitions.partition import DATABASE_SUFFIX
from netstrata.pipeline.sources import registry
from netstrata.pipeline.sources.rdns import UNDATED

RDNS = registry.source_named("rdns")


@dataclass(frozen=True)
class Scan:
    period: str  # its day, or `undated`
    path: Path


def find_scans(data: Path, only: str = "") -> list[Scan]:
    """The newest first, and an undated one last."""
    with explained(data):
        scans = _in_folder(data) if data.is_dir() else _in_file(data) if data.exists() else []
    if not scans:
        raise UsageError(
            f"{data} {'has no reverse DNS scan' if data.exists() else 'does not exist'}. Name a "
            "data folder or a database with --data, or build one with `netstrata build SCAN`."
        )
    scans.sort(key=lambda scan: (scan.period != UNDATED, scan.period), reverse=True)
    if not (chosen := [s for s in scans if only in ("", s.period, f"{RDNS.name}-{s.period}")]):
        periods = ", ".join(scan.period for scan in scans)
        raise UsageError(f"{data} has no scan {only!r}. It has: {periods}.")
    for missing in (scan.path for scan in chosen if not scan.path.exists()):
        raise NetstrataError(
            f"{missing} is missing. Bring it back from its dump with `netstrata build --data "
            f"{data} --source {RDNS.name}`."
        )
    return chosen


def _in_folder(data: Path) -> list[Scan]:
    """Its partitions or else, as for series, the merged databases that lie in it."""
    partitions = [each for each in registry.partitions_in(data) if each.source is RDNS]
    for each in partitions:
        each.read_manifest()  # refuses a newer format
    return [Scan(each.period, each.database) for each in partitions] or [
        scan for path in sorted(data.glob(f"[!.]*{DATABASE_SUFFIX}")) for scan in _in_file(path)
    ]


def _in_file(path: Path) -> list[Scan]:
    with sqlite.reading(path) as connection:
        try:
            name = sqlite.value(connection, "SELECT min(partition) FROM partitions")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT:
                raise
            return []
        if not (period := RDNS.period_of(str(name))):
            return []
        refuse_newer(path, sqlite.value(connection, "PRAGMA user_version"), RDNS.format)
    return [Scan(period, path)]
