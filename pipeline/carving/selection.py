"""Picking rows by their keys: each day's rows of the root table, and all that goes with them."""

import sqlite3
from collections.abc import Collection
from datetime import date
from itertools import count
from pathlib import Path

import msgspec

from netstrata.pipeline.carving.days import utc_day
from netstrata.pipeline.carving.outline import Outline
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.references import Link
from netstrata.pipeline.database.sqlite import Table, quoted

_EXAMPLES = 3


class Census(msgspec.Struct):
    """What one pass over the time column found."""

    rows: dict[str, int]  # by day, for each day that was looked for
    total: int
    unreadable: int
    unreadable_keys: list[str]
    schema_version: int


def _keys(table: Table) -> list[str]:
    return [f"k{number}" for number in range(len(table.locator))]


def _located(table: Table, row: str, keys: str) -> str:
    pairs = zip(table.locator, _keys(table), strict=True)
    return " AND ".join(f"{row}.{quoted(column)} = {keys}.{key}" for column, key in pairs)


def scan(connection: sqlite3.Connection, outline: Outline, days: Collection[date]) -> Census:
    """Fill `main.days` with the key of each row of these days, and of each row with no day."""
    root, keys = outline.root, ", ".join(_keys(outline.root))
    wanted = {day.toordinal() for day in days}

    def day_if_wanted(value: object) -> int | None:
        day = utc_day(value)
        return 0 if day is None else day if day in wanted else None

    connection.create_function("day_if_wanted", 1, day_if_wanted)
    connection.execute(
        f"CREATE TABLE main.days (day NOT NULL, {keys}, PRIMARY KEY (day, {keys})) WITHOUT ROWID"
    )
    time, table = quoted(outline.column), f"origin.{quoted(root.name)}"
    connection.execute(
        f"INSERT OR IGNORE INTO main.days SELECT day_if_wanted(iif(typeof({time}) = 'text',"
        f" CAST({time} AS BLOB), {time})), {', '.join(map(quoted, root.locator))} FROM {table}"
    )
    counts = dict(connection.execute("SELECT day, count(*) FROM main.days GROUP BY day"))
    shown = " || ', ' || ".join(f"quote({key})" for key in _keys(root))
    examples = connection.execute(f"SELECT {shown} FROM main.days WHERE day = 0 LIMIT {_EXAMPLES}")
    return Census(
        rows={str(day): counts.get(day.toordinal(), 0) for day in days},
        total=sqlite.value(connection, f"SELECT count(*) FROM {table}"),
        unreadable=counts.get(0, 0),
        unreadable_keys=[f"{', '.join(root.locator)} {key}" for (key,) in examples],
        schema_version=sqlite.value(connection, "PRAGMA origin.schema_version"),
    )


def copy_day(
    connection: sqlite3.Connection, outline: Outline, day: date, index: Path, census: Census
) -> None:
    """Make `main` the database of one day, given the file that `scan` filled."""
    if sqlite.value(connection, "PRAGMA origin.schema_version") != census.schema_version:
        raise NetstrataError("The source was vacuumed or altered during the run. Run again.")
    connection.execute("ATTACH ? AS scanned", (sqlite.read_only_uri(index),))
    picks = _Picks(connection, outline)
    keys = ", ".join(_keys(outline.root))
    picks.add(
        outline.root.name, f"SELECT {keys} FROM scanned.days WHERE day = {day.toordinal()}", 0
    )
    picks.follow(outline.downwards, is_downwards=True)
    picks.follow(outline.upwards, is_downwards=False)

    definitions = connection.execute(
        "SELECT type, tbl_name, sql FROM origin.sqlite_schema WHERE sql NOT NULL"
    ).fetchall()

    def create(kind: str) -> None:
        for found, table, sql in definitions:
            if found == kind and table in outline.tables:
                connection.execute(sql)

    create("table")
    for name in sorted(outline.reached):
        picks.copy(outline.tables[name])
    create("index")
    for pragma in ("application_id", "user_version"):
        connection.execute(
            f"PRAGMA main.{pragma} = {sqlite.value(connection, f'PRAGMA origin.{pragma}')}"
        )


class _Picks:
    """For each table, the keys of its chosen rows and the round in which each was chosen."""

    def __init__(self, connection: sqlite3.Connection, outline: Outline) -> None:
        self._connection, self._tables = connection, outline.tables
        self._names = {
            name: f"temp.netstrata_{n}" for n, name in enumerate(sorted(outline.reached))
        }
        self._rounds = count(1)
        self._last_change = dict.fromkeys(self._names, -1)
        for name, picks in self._names.items():
            keys = ", ".join(_keys(self._tables[name]))
            connection.execute(
                f"CREATE TABLE {picks} (round, {keys}, PRIMARY KEY ({keys})) WITHOUT ROWID"
            )

    def add(self, table: str, query: str, round_number: int) -> None:
        insert = (
            f"INSERT OR IGNORE INTO {self._names[table]} SELECT {round_number}, * FROM ({query})"
        )
        if self._connection.execute(insert).rowcount:
            self._last_change[table] = round_number

    def follow(self, links: list[Link], is_downwards: bool) -> None:
        """Until no link adds a row. Each time, a link starts only from rows that are new to it."""
        followed = dict.fromkeys(links, -1)

        def start(link: Link) -> str:
            return link.parent if is_downwards else link.child

        while due := [link for link in links if self._last_change[start(link)] > followed[link]]:
            for link in due:
                here = self._tables[start(link)]
                there = self._tables[link.child if is_downwards else link.parent]
                linked = link.condition(*(("there", "here") if is_downwards else ("here", "there")))
                query = (
                    f"SELECT {', '.join(f'there.{quoted(column)}' for column in there.locator)}"
                    f" FROM {self._names[here.name]} picks"
                    f" JOIN origin.{quoted(here.name)} here ON {_located(here, 'here', 'picks')}"
                    f" JOIN origin.{quoted(there.name)} there ON {linked}"
                    f" WHERE picks.round > {followed[link]}"
                )
                followed[link] = self._last_change[here.name]
                self.add(there.name, query, next(self._rounds))

    def copy(self, table: Table) -> None:
        columns = [quoted(column) for column in (table.rowid, *table.columns) if column]
        self._connection.execute(
            f"INSERT INTO main.{quoted(table.name)} ({', '.join(columns)})"
            f" SELECT {', '.join(f'row.{column}' for column in columns)}"
            f" FROM {self._names[table.name]} picks"
            f" CROSS JOIN origin.{quoted(table.name)} row ON {_located(table, 'row', 'picks')}"
        )
