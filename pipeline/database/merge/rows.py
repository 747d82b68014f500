"""Merging databases of any schema, where a row is known by its key and the later day wins."""

import sqlite3
from enum import Enum, auto

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.dump_files import DumpFile
from netstrata.pipeline.database.sqlite import Table, quoted

LEDGER = "netstrata_merged"  # the dumps that a database has taken in


class Age(Enum):
    """Of the incoming rows, beside those that are there."""

    LATER = auto()
    EARLIER = auto()
    BETWEEN = auto()


def choose(dumps: list[DumpFile], existing: sqlite3.Connection) -> tuple[list[DumpFile], Age]:
    """The dumps that have to be read, given what the database already took in."""
    has_ledger = any(table.name == LEDGER for table in sqlite.tables(existing))
    merged = dict(existing.execute(f"SELECT sha256, day FROM {LEDGER}")) if has_ledger else {}
    new = [each for each in dumps if each.sha256 not in merged]
    if not new:
        return [], Age.LATER
    replayed = [each for each in dumps if each.day > new[0].day or each in new]
    if {day for day in merged.values() if day > new[0].day} <= {each.day for each in replayed}:
        return replayed, Age.LATER
    return new, Age.EARLIER if new[-1].day < min(merged.values()) else Age.BETWEEN


def record(connection: sqlite3.Connection, dumps: list[DumpFile]) -> None:
    connection.execute(
        f"CREATE TABLE IF NOT EXISTS main.{LEDGER} (sha256 TEXT PRIMARY KEY, day TEXT)"
    )
    connection.executemany(
        f"INSERT OR IGNORE INTO main.{LEDGER} VALUES (?, ?)",
        [(each.sha256, each.day) for each in dumps],
    )


def add_rows(connection: sqlite3.Connection, age: Age = Age.LATER) -> None:
    """From the attached database `other`."""
    _add_schema(connection)
    ours = {table.name.lower(): table for table in sqlite.tables(connection)}
    for table in sqlite.tables(connection, "other"):
        try:
            _add_table(connection, table, ours[table.name.lower()], age)
        except sqlite3.IntegrityError as error:
            raise NetstrataError(
                f"Rows of {table.name} from different days cannot stand together ({error}). "
                "Nothing was merged; merge the days before and after that change separately."
            ) from error
    if sqlite.has_sequences(connection, "other") and sqlite.has_sequences(connection):
        connection.execute(
            "UPDATE main.sqlite_sequence AS s SET seq = max(s.seq, o.seq)"
            " FROM other.sqlite_sequence o WHERE o.name = s.name"
        )


def _add_schema(connection: sqlite3.Connection) -> None:
    """A collector's schema grows over time, by tables, columns and indexes."""
    ours = {table.name.lower(): table for table in sqlite.tables(connection)}
    for table in sqlite.tables(connection, "other"):
        known = ours.get(table.name.lower())
        for name, kind in connection.execute(
            "SELECT name, type FROM pragma_table_info(?, 'other')", (table.name,)
        ).fetchall():
            if known and name.lower() not in map(str.lower, known.columns):
                declared = quoted(kind) if kind else ""
                connection.execute(
                    f"ALTER TABLE main.{quoted(table.name)} ADD {quoted(name)} {declared}"
                )
    for (sql,) in connection.execute(
        "SELECT sql FROM other.sqlite_schema WHERE sql NOT NULL AND name NOT GLOB 'sqlite_*'"
        " AND lower(name) NOT IN (SELECT lower(name) FROM main.sqlite_schema)"
        " ORDER BY type != 'table'"
    ).fetchall():
        connection.execute(sql)


def _add_table(connection: sqlite3.Connection, table: Table, ours: Table, age: Age) -> None:
    name, columns = quoted(table.name), ", ".join(map(quoted, table.columns))
    target, incoming = f"main.{name}", f"other.{name}"
    is_identical = f"({table.exactly('old.')}) IS ({table.exactly('new.')})"
    key = sqlite.natural_key(connection, ours)
    if key and age is Age.LATER:
        terms = ", ".join(map(quoted, key))
        connection.execute(
            f"DELETE FROM {target} WHERE ({terms}) IN (SELECT {terms} FROM {incoming})"
        )
    same_key = " AND ".join(f"old.{column} = new.{column}" for column in map(quoted, key))
    if (
        key
        and age is Age.BETWEEN
        and connection.execute(
            f"SELECT 1 FROM {incoming} new JOIN {target} old ON {same_key} WHERE NOT {is_identical}"
        ).fetchone()
    ):
        raise NetstrataError(
            f"A row of {table.name} differs from the one in the database, which has both earlier "
            "and later days. Name the later days' dumps too, so that the latest version is known."
        )

    conditions = ["1"]
    if key and age is not Age.LATER:
        conditions.append(f"NOT EXISTS (SELECT 1 FROM {target} old WHERE {same_key})")
    if not ours.key_is_certain:
        # Without a key a row is known by its content. Equal rows are always carved together.
        found_by = [quoted(column) for column in key or table.columns]
        if not key:
            connection.execute(
                f"CREATE INDEX main.netstrata_lookup ON {name} ({', '.join(found_by)})"
            )
        near = " AND ".join(f"old.{column} IS new.{column}" for column in found_by)
        conditions.append(
            f"NOT EXISTS (SELECT 1 FROM {target} old WHERE {near} AND {is_identical})"
        )
    connection.execute(
        f"INSERT OR ABORT INTO {target} ({columns}) SELECT {columns}"
        f" FROM {incoming} new WHERE {' AND '.join(conditions)}"
    )
    connection.execute("DROP INDEX IF EXISTS main.netstrata_lookup")
