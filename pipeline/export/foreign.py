"""The tables of a database of no source, such as one merged from carved days."""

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
            key=table.primary_key if table.key_is_certain else (),
        )
        for table in map(tables.__getitem__, names or tables)
    ]


def _rows(path: Path, table: Table) -> Iterator[pl.DataFrame]:
    """SQLite lets a column mix its types. It gets the one that holds all of its values."""
    with explained(path), sqlite.reading(path) as connection:
        connection.create_function("is_utf8", 1, _is_utf8)
        found = ", ".join(f"group_concat(DISTINCT {_kind(name)})" for name in table.columns)
        held = connection.execute(f"SELECT {found} FROM {quoted(table.name)}").fetchone()
        declared = dict(
            connection.execute("SELECT name, type FROM pragma_table_info(?)", [table.name])
        )
    types = {
        name: _widest(set(str(kinds).split(",")), declared[name].upper())
        for name, kinds in zip(table.columns, held, strict=True)
    }
    values = ", ".join(f"CAST({quoted(name)} AS {kind})" for name, kind in types.items())
    return frames.batches(path, f"SELECT {values} FROM {quoted(table.name)}", types)


def _kind(column: str) -> str:
    """Text that is not UTF-8 can only be kept as bytes."""
    name = quoted(column)
    as_text = f"iif(is_utf8(CAST({name} AS BLOB)), 'text', 'blob')"
    return f"iif(typeof({name}) = 'text', {as_text}, typeof({name}))"


def _is_utf8(text: bytes | None) -> bool:
    return not text or text.isascii() or text.decode(errors="replace").encode() == text


def _widest(kinds: set[str], declared: str) -> str:
    for kind in ("BLOB", "TEXT", "REAL", "INTEGER"):
        if kind.lower() in kinds:
            return kind
    return "INTEGER" if "INT" in declared else declared if declared in ("REAL", "BLOB") else "TEXT"
