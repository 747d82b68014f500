"""Adding one database to another of the same schema, with the same result in any order."""

import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.sqlite import Row, Table, quoted


@dataclass(frozen=True)
class MergeRules:
    """What a source says about repeats.

    A row of `units` comes whole, with the rows that cascade from it. Of two copies with one `id`,
    the one with the higher `rank` stays, and then the one that `content_order` puts last.
    """

    units: str = ""  # none: tables only gain the rows whose keys they lack
    identity: str = ""  # SQL terms over `units` that an id stands for
    rank: str = ""  # SQL terms over `units`
    tidy: str = ""  # SQL to run afterwards


class Collision(NetstrataError):
    def __init__(self, table: str) -> None:
        super().__init__(
            f"Two different rows of {table} have the same id, so they cannot be stored together. "
            "Please report this with the inputs."
        )

    @classmethod
    @contextmanager
    def on_repeated_key(cls) -> Iterator[None]:
        try:
            yield
        except sqlite3.IntegrityError as error:
            if not (repeat := re.match(r"UNIQUE constraint failed: (\w+)", str(error))):
                raise
            raise cls(repeat[1]) from error


def content_order(parts: Mapping[str, Iterable[Row]]) -> list[Any]:
    """The last tie-break between two copies of a unit, from their rows by table."""
    return sorted(
        (table, [(value is not None, value) for value in row])
        for table, rows in parts.items()
        for row in rows
    )


def add_units(connection: sqlite3.Connection, rules: MergeRules) -> None:
    """From the attached database `other`. The rules' tidying is still to do."""
    parts = sqlite.parts_of(connection, rules.units)
    theirs = {table.name for table in sqlite.tables(connection, "other")}
    for table in sqlite.tables(connection, only=theirs):
        if table.name != rules.units and table.name not in parts:
            _add_missing(connection, table)
    if not rules.units:
        return

    _compare_copies(connection, rules, parts)
    for name, link in {**parts, rules.units: "id"}.items():
        table_name, column = quoted(name), quoted(link)
        connection.execute(
            f"DELETE FROM main.{table_name} WHERE {column} IN (SELECT id FROM repeats WHERE wins)"
        )
        connection.execute(
            f"INSERT INTO main.{table_name} SELECT * FROM other.{table_name} AS new"
            f" WHERE coalesce((SELECT wins FROM repeats WHERE id = new.{column}), 1)"
        )
    connection.execute("DROP TABLE temp.repeats")


def _add_missing(connection: sqlite3.Connection, table: Table) -> None:
    name, key = quoted(table.name), ",".join(map(quoted, table.primary_key))
    differs = " OR ".join(f"a.{column} IS NOT b.{column}" for column in map(quoted, table.columns))
    if connection.execute(
        f"SELECT 1 FROM other.{name} a CROSS JOIN main.{name} b USING ({key}) WHERE {differs}"
    ).fetchone():
        raise Collision(table.name)
    connection.execute(f"INSERT OR IGNORE INTO main.{name} SELECT * FROM other.{name}")


def _compare_copies(
    connection: sqlite3.Connection, rules: MergeRules, parts: dict[str, str]
) -> None:
    """Fill `repeats` with the units that both hold, and whether the other's copy wins."""
    units = quoted(rules.units)

    def kept(terms: str) -> str:
        return f"(SELECT {terms} FROM main.{units} AS old WHERE old.id = new.id)"

    connection.execute("CREATE TEMP TABLE repeats (id INTEGER PRIMARY KEY, collides, wins, tied)")
    connection.execute(
        f"INSERT INTO repeats SELECT id, ({rules.identity}) IS NOT {kept(rules.identity)},"
        f" ({rules.rank}) > {kept(rules.rank)}, ({rules.rank}) = {kept(rules.rank)}"
        f" FROM other.{units} AS new WHERE id IN (SELECT id FROM main.{units})"
    )
    if sqlite.value(connection, "SELECT max(collides) FROM repeats"):
        raise Collision(rules.units)

    def content(schema: str, unit: int) -> list[Any]:
        query = "SELECT * FROM {}.{} WHERE {} = ?"
        return content_order(
            {
                name: connection.execute(query.format(schema, quoted(name), quoted(link)), (unit,))
                for name, link in parts.items()
            }
        )

    for unit in _tied_but_different(connection, parts):
        if content("other", unit) > content("main", unit):
            connection.execute("UPDATE repeats SET wins = 1 WHERE id = ?", (unit,))


def _tied_but_different(connection: sqlite3.Connection, parts: dict[str, str]) -> set[int]:
    units: set[int] = set()
    for name, link in parts.items():
        ours, theirs = (
            f"SELECT * FROM {schema}.{quoted(name)}"
            f" WHERE {quoted(link)} IN (SELECT id FROM repeats WHERE tied)"
            for schema in ("main", "other")
        )
        for one_sided in (f"{ours} EXCEPT {theirs}", f"{theirs} EXCEPT {ours}"):
            rows = connection.execute(f"SELECT {quoted(link)} FROM ({one_sided})")
            units.update(unit for (unit,) in rows)
    return units
