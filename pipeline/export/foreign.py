"""The tables of a database of no source, such as one merged from carved days."""

import sqlite3
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from netstrata.pipeline.analysis.series import frames
from netstrata.pipeline.core.errors import UsageError, explained
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.ledger import LEDGER
from netstrata.pipeline.database.sqlite import Table, quoted
from netstrata.pipeline.export.datasets import Dataset

_EXACT_IN_A_REAL = 2**53


def foreign_datasets(path: Path, names: tuple[str, ...]) -> list[Dataset]:
    with explained(path), sqlite.reading(path) as connection:
        tables = {each.name: each for each in sqlite.tables(connection) if each.name != LEDGER}
        for name in sorted(set(names) - set(tables)):
            raise UsageError(f"{path} has no table {name!r}. Its tables are: {', '.join(tables)}.")
        return [
            Dataset(
                table.name.replace("/", "_"),
                (),
                partial(_rows, path, table),
                key=_key(connection, table),
            )
            for table in map(tables.__getitem__, names or tables)
        ]


def _key(connection: sqlite3.Connection, table: Table) -> tuple[str, ...]:
    """None where it holds NULL, as several rows can then share it."""
    key = tuple(sqlite.natural_key(connection, table))
    is_null = " OR ".join(f"{quoted(column)} IS NULL" for column in key) or "1"
    query = f"SELECT 1 FROM {quoted(table.name)} WHERE {is_null}"
    return () if connection.execute(query).fetchone() else key


def _rows(path: Path, table: Table) -> Iterator[pl.DataFrame]:
    """SQLite lets a column mix its types. It gets the one that holds all of its values."""
    with explained(path), sqlite.reading(path) as connection:
        is_converted = sqlite.value(connection, "PRAGMA encoding") != "UTF-8"  # as it is read
        connection.create_function("is_utf8", 1, lambda text: is_converted or _is_utf8(text))
        query = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1"  # generated too
        declared = dict(connection.execute(query, [table.name]))
        found = ", ".join(f"group_concat(DISTINCT {_kind(name)})" for name in declared)
        held = connection.execute(f"SELECT {found} FROM {quoted(table.name)}").fetchone()
    types = {
        name: _widest(set(str(kinds).split(",")), declared[name].upper())
        for name, kinds in zip(declared, held, strict=True)
    }
    values = ", ".join(_cast(quoted(name), kind) for name, kind in types.items())
    return frames.batches(path, f"SELECT {values} FROM {quoted(table.name)}", types)


def _cast(column: str, kind: str) -> str:
    if kind in ("TEXT", "BLOB"):  # CAST keeps 15 digits of a real, and quote() all that it needs
        column = f"iif(typeof({column}) = 'real', quote({column}), {column})"
    return f"CAST({column} AS {kind})"


def _kind(column: str) -> str:
    """Text that is not UTF-8 can only be kept as bytes, and a long integer not as a real."""
    name = quoted(column)
    return (
        f"CASE typeof({name}) WHEN 'text' THEN iif(is_utf8(CAST({name} AS BLOB)), 'text', 'blob')"
        f" WHEN 'integer' THEN iif({name} BETWEEN -{_EXACT_IN_A_REAL} AND {_EXACT_IN_A_REAL},"
        f" 'integer', 'long') ELSE typeof({name}) END"
    )


def _is_utf8(text: bytes | None) -> bool:
    return not text or text.isascii() or text.decode(errors="replace").encode() == text


def _widest(kinds: set[str], declared: str) -> str:
    if "long" in kinds:
        kinds = kinds | {"text" if "real" in kinds else "integer"}
    for kind in ("BLOB", "TEXT", "REAL", "INTEGER"):
        if kind.lower() in kinds:
            return kind
    return "INTEGER" if "INT" in declared else declared if declared in ("REAL", "BLOB") else "TEXT"
