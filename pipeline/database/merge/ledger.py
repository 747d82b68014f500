"""The dumps that a database of carved days has taken in, and what follows for a further merge."""

import os
import sqlite3
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.dump_files import DumpFile, find_dumps, in_order, stem
from netstrata.pipeline.database.merge.rows import Age

LEDGER = "netstrata_merged"
_OWN_ROWS = "rows of its own"  # stands for a dump, in a database that had rows before any merge


@dataclass(frozen=True)
class _Entry:
    sha256: str
    day: str
    path: Path | None  # format 1 of the ledger has none

    def is_replaced_by(self, dump: DumpFile) -> bool:
        """Another folder's dump of the same day may be of another collector, and only adds."""
        if not dump.is_carved or dump.day != self.day:
            return False
        is_in_its_place = not self.path or stem(self.path) == stem(dump.path.resolve())
        return is_in_its_place or dump.extends(self.sha256)


@dataclass(frozen=True)
class Plan:
    dumps: list[DumpFile]  # those that have to be read
    age: Age = Age.LATER
    outdated: list[str] = field(default_factory=list)  # the SHA-256 of each dump that they replace


def plan(given: list[DumpFile], connection: sqlite3.Connection, database: Path) -> Plan:
    entries = _read(connection, database)
    merged, named = {entry.sha256 for entry in entries}, {each.sha256 for each in given}
    if not (new := [each for each in given if each.sha256 not in merged]):
        return Plan([])
    replaced = {
        entry: each
        for entry in entries
        for each in new
        if entry.sha256 not in named and entry.is_replaced_by(each)
    }
    outdated = [entry.sha256 for entry in replaced]
    others = [e for e in entries if e not in replaced and e.sha256 not in named]
    if anew := [each for entry, each in replaced.items() if not each.extends(entry.sha256)]:
        # Which rows only the old dump had shows when all the others are merged without it.
        found = [_required(entry, anew[0], database) for entry in others]
        return Plan(in_order([*given, *found]), Age.INSTEAD, outdated)

    later = [entry for entry in others if entry.day > new[0].day]
    found = [each for entry in later if replaced and (each := _find(entry))]
    if len(found) == len(later):
        replayed = [each for each in given if each.day > new[0].day or each in new]
        return Plan(in_order([*replayed, *found]), Age.LATER, outdated)
    is_earlier = all(new[-1].day < entry.day for entry in entries if entry.day)
    return Plan(new, Age.EARLIER if is_earlier else Age.BETWEEN, outdated)


def record(
    connection: sqlite3.Connection, database: Path, dumps: list[DumpFile], outdated: list[str]
) -> None:
    _create(connection)
    connection.executemany(f"DELETE FROM main.{LEDGER} WHERE sha256 = ?", zip(outdated))
    folder = database.resolve().parent
    connection.executemany(
        f"INSERT OR REPLACE INTO main.{LEDGER} VALUES (?, ?, CAST(? AS TEXT))",
        [
            (each.sha256, each.day, os.fsencode(os.path.relpath(each.path.resolve(), folder)))
            for each in dumps
        ],
    )


def note_own_rows(connection: sqlite3.Connection) -> None:
    """Before the first merge into a database, from the attached `other`."""
    theirs = {table.name for table in sqlite.tables(connection, "other")}
    if not sqlite.tables(connection, only=[LEDGER]) and any(
        connection.execute(f"SELECT 1 FROM main.{sqlite.quoted(table.name)}").fetchone()
        for table in sqlite.tables(connection, only=theirs)
    ):
        _create(connection)
        connection.execute(f"INSERT INTO main.{LEDGER} VALUES (?, '', NULL)", (_OWN_ROWS,))


def _create(connection: sqlite3.Connection) -> None:
    connection.execute(
        f"CREATE TABLE IF NOT EXISTS main.{LEDGER} (sha256 TEXT PRIMARY KEY, day TEXT, path TEXT)"
    )
    if "path" not in sqlite.tables(connection, only=[LEDGER])[0].columns:
        connection.execute(f"ALTER TABLE main.{LEDGER} ADD path TEXT")


def _read(connection: sqlite3.Connection, database: Path) -> list[_Entry]:
    if not (found := sqlite.tables(connection, only=[LEDGER])):
        return []
    column = "CAST(path AS BLOB)" if "path" in found[0].columns else "NULL"
    folder = database.resolve().parent
    return [
        _Entry(sha256, day, (folder / os.fsdecode(path)).resolve() if path else None)
        for sha256, day, path in connection.execute(f"SELECT sha256, day, {column} FROM {LEDGER}")
    ]


def _find(entry: _Entry) -> DumpFile | None:
    """The dump, if it is still where it was merged from."""
    with suppress(NetstrataError):
        for each in find_dumps([entry.path] if entry.path else []):
            if each.sha256 == entry.sha256:
                return each
    return None


def _required(entry: _Entry, anew: DumpFile, database: Path) -> DumpFile:
    if found := _find(entry):
        return found
    problem = (
        f"{database} also has {_OWN_ROWS}. Merge"
        if entry.sha256 == _OWN_ROWS
        else f"that takes the dump of {entry.day} too. Name the folder with all the days, or merge"
    )
    raise NetstrataError(
        f"{anew.path} was carved anew, so the rows of its earlier dump have to be told from all "
        f"others, and {problem} into a new database."
    )
