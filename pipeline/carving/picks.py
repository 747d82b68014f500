"""Picking rows by their keys: some days' rows of the root table, and all that goes with them."""

import sqlite3
import zlib
from collections import defaultdict
from itertools import count

from netstrata.pipeline.carving.outline import Outline, readable_tables
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.references import Link
from netstrata.pipeline.database.sqlite import Table, quoted

Mark = tuple[int, int]  # a number of rows, and the sum of their keys' checksums


def key_names(table: Table) -> list[str]:
    """The columns in which a table of picks has another table's locator."""
    return [f"k{number}" for number in range(len(table.locator))]


def _located(table: Table, row: str) -> str:
    pairs = zip(table.locator, key_names(table), strict=True)
    return " AND ".join(f"{row}.{quoted(column)} = picks.{key}" for column, key in pairs)


class Picks:
    """For each table, its chosen rows' days and keys, and the round in which each was chosen."""

    def __init__(self, connection: sqlite3.Connection, outline: Outline) -> None:
        self._connection, self._outline = connection, outline
        self.places = readable_tables(connection, outline)
        self._names = {name: f"temp.netstrata_{n}" for n, name in enumerate(sorted(self.places))}
        self._rounds = count()
        self._last_change = dict.fromkeys(self._names, -1)
        connection.create_function("checksum", 1, zlib.crc32)
        for name, picks in self._names.items():
            keys = ", ".join(["day", *key_names(outline.tables[name])])
            connection.execute(
                f"CREATE TABLE {picks} (round, {keys}, PRIMARY KEY ({keys})) WITHOUT ROWID"
            )

    def pick(self, root_keys: str) -> None:
        """`root_keys` is a query for the day and the key of each row of the root table."""
        self._add(self._outline.root.name, root_keys)
        self._follow(self._outline.downwards, is_downwards=True)
        self._follow(self._outline.upwards, is_downwards=False)

    def marks(self) -> dict[int, dict[str, Mark]]:
        """By day and table, what changes when a row comes or goes."""
        found: dict[int, dict[str, Mark]] = defaultdict(dict)
        for name, picks in self._names.items():
            for day, mark in self.marks_of(self._outline.tables[name], picks).items():
                found[day][name] = mark
        return found

    def marks_of(self, table: Table, picks: str) -> dict[int, Mark]:
        known_by = [*(sqlite.natural_key(self._connection, table, "origin") or table.columns)]
        if table is self._outline.root:  # after pruning, a key may be given out again
            known_by.append(self._outline.column)
        checksum = f"checksum(CAST({sqlite.exact_text('row', known_by)} AS BLOB))"
        rows = self._connection.execute(
            f"SELECT picks.day, count(*), sum({checksum}) FROM {picks} picks"
            f" CROSS JOIN {self.places[table.name]} row ON {_located(table, 'row')} GROUP BY 1"
        )
        return {day: (rows, checksums) for day, rows, checksums in rows}

    def copy(self) -> None:
        """Into the tables of `main`, whose stored columns can be more than the source's."""
        for table in sqlite.tables(self._connection, only=self._names):
            source = self._outline.tables[table.name]
            columns = [quoted(column) for column in (table.rowid, *table.columns) if column]
            self._connection.execute(
                f"INSERT INTO main.{quoted(table.name)} ({', '.join(columns)})"
                f" SELECT {', '.join(f'row.{column}' for column in columns)}"
                f" FROM {self._names[table.name]} picks"
                f" CROSS JOIN {self.places[table.name]} row ON {_located(source, 'row')}"
            )

    def _add(self, table: str, query: str) -> None:
        number = next(self._rounds)
        insert = f"INSERT OR IGNORE INTO {self._names[table]} SELECT {number}, * FROM ({query})"
        if self._connection.execute(insert).rowcount:
            self._last_change[table] = number

    def _follow(self, links: list[Link], is_downwards: bool) -> None:
        """Until no link adds a row. Each time, a link starts only from rows that are new to it."""
        followed, tables = dict.fromkeys(links, -1), self._outline.tables

        def start(link: Link) -> str:
            return link.parent if is_downwards else link.child

        while due := [link for link in links if self._last_change[start(link)] > followed[link]]:
            for link in due:
                here = tables[start(link)]
                there = tables[link.child if is_downwards else link.parent]
                linked = link.condition(*(("there", "here") if is_downwards else ("here", "there")))
                query = (
                    f"SELECT picks.day, {', '.join(f'there.{quoted(c)}' for c in there.locator)}"
                    f" FROM {self._names[here.name]} picks"
                    f" JOIN {self.places[here.name]} here ON {_located(here, 'here')}"
                    f" JOIN {self.places[there.name]} there ON {linked}"
                    f" WHERE picks.round > {followed[link]}"
                )
                followed[link] = self._last_change[here.name]
                self._add(there.name, query)
