"""Opening SQLite files, asking them for their structure, and filling them quickly."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import resources
from itertools import chain
from pathlib import Path
from typing import Any

from pipeline.threads import ahead

Row = tuple[Any, ...]
Rows = tuple[str, Iterable[Row]]  # a table's name, and rows for it

_ROWS_PER_INSERT = 2000


def script(package: str, name: str) -> str:
    return resources.files(package).joinpath(name).read_text()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def read_only_uri(path: Path) -> str:
    return f"{path.absolute().as_uri()}?mode=ro"


def reading(path: Path) -> closing[sqlite3.Connection]:
    return closing(
        sqlite3.connect(
            read_only_uri(path), uri=True, isolation_level=None, check_same_thread=False
        )
    )


@contextmanager
def writing(draft: Path) -> Iterator[sqlite3.Connection]:
    """A connection to a draft. It needs no journal: a draft that fails is thrown away."""
    uri = draft.absolute().as_uri()
    with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
        connection.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32768;"
        )
        yield connection


def value(connection: sqlite3.Connection, query: str, *parameters: object) -> Any:
    return connection.execute(query, parameters).fetchone()[0]


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[str, ...]  # those that take a value, so no generated ones
    primary_key: tuple[str, ...]
    rowid: str | None  # how to name the rowid, where no key stands in for it
    key_is_certain: bool  # no two rows can share it, as they can where it may hold NULL


def tables(connection: sqlite3.Connection, schema: str = "main") -> list[Table]:
    names = connection.execute(
        f"SELECT name FROM {schema}.sqlite_schema WHERE type = 'table'"
        r" AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name"
    )
    return [_table(connection, schema, name) for (name,) in names.fetchall()]


def _table(connection: sqlite3.Connection, schema: str, name: str) -> Table:
    columns = connection.execute(
        'SELECT name, pk, "notnull", hidden FROM pragma_table_xinfo(?, ?)', (name, schema)
    ).fetchall()
    unique = connection.execute(
        'SELECT origin FROM pragma_index_list(?, ?) WHERE "unique" AND NOT partial', (name, schema)
    ).fetchall()
    key = sorted((place, column, required) for column, place, required, _ in columns if place)
    taken = {column.lower() for column, *_ in columns}
    aliases = [alias for alias in ("rowid", "_rowid_", "oid") if alias not in taken]
    is_rowid_alias = ("pk",) not in unique
    return Table(
        name,
        columns=tuple(column for column, _, _, hidden in columns if not hidden),
        primary_key=tuple(column for _, column, _ in key),
        rowid=aliases[0] if aliases and not key and not unique else None,
        key_is_certain=bool(key) and (is_rowid_alias or all(required for *_, required in key)),
    )


def parts_of(connection: sqlite3.Connection, owner: str | None) -> dict[str, str]:
    """The tables whose rows go when a row of `owner` goes, each with its linking column."""
    return dict(
        connection.execute(
            'SELECT t.name, k."from" FROM sqlite_schema t, pragma_foreign_key_list(t.name) k'
            """ WHERE t.type = 'table' AND k."table" = ? AND k.on_delete = 'CASCADE' ORDER BY 1""",
            (owner,),
        )
    )


def row_counts(connection: sqlite3.Connection) -> dict[str, int]:
    return {
        table.name: value(connection, f"SELECT count(*) FROM {quoted(table.name)}")
        for table in tables(connection)
    }


def insert(connection: sqlite3.Connection, rows: Iterable[Rows]) -> None:
    """Insert in one transaction, while another thread works out the next rows."""
    widths = {table.name: len(table.columns) for table in tables(connection)}
    connection.execute("BEGIN")
    with closing(ahead(_batches(rows, widths), depth=8)) as batches:
        for table, values in batches:
            width = widths[table]
            connection.execute(_insert_sql(table, width, len(values) // width), values)
    connection.execute("COMMIT")


def _batches(rows: Iterable[Rows], widths: dict[str, int]) -> Iterator[tuple[str, Sequence[Any]]]:
    waiting: dict[str, list[Any]] = defaultdict(list)
    for table, some in rows:
        values, full = waiting[table], widths[table] * _ROWS_PER_INSERT
        values += chain.from_iterable(some)
        sent = len(values) - len(values) % full
        for start in range(0, sent, full):
            yield table, values[start : start + full]
        del values[:sent]
    yield from ((table, values) for table, values in waiting.items() if values)


def _insert_sql(table: str, width: int, count: int) -> str:
    row = f"({','.join('?' * width)})"
    return f"INSERT INTO {quoted(table)} VALUES {','.join([row] * count)}"
