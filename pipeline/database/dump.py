"""Any SQLite database as zstd-compressed plain SQL that restores to exactly the same values."""

import math
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import apsw
import zstandard

from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.manifest import Dump
from netstrata.pipeline.core.progress import Progress, silent
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.sqlite import Table, quoted

FORMAT = 1
SUFFIX = ".sql.zst"
DEFAULT_LEVEL = 9

# Rows repeat their near neighbours, so tables that fit the processor's cache find about as much in
# half the time.
_QUICK = {"window_log": 21, "hash_log": 17, "min_match": 6}
_STATEMENT_BYTES = 64 << 10
_CREATE = re.compile(r"CREATE (?:TABLE|INDEX|UNIQUE INDEX|VIEW) ")
_TEXT = re.compile(rb"'[^']*+(?:''[^']*+)*+'")
_ARGUMENTS = 100  # of one call of a function
_LARGEST_POWER = 62  # of two that SQL can write as an integer


def write_dump(
    database: Path,
    target: Path,
    level: int = DEFAULT_LEVEL,
    units: str | None = None,
    progress: Progress = silent,
) -> Dump:
    """Dump tables, indexes and views. Triggers are left out.

    `units` names a table whose rows only make sense whole, with the rows that cascade from them.
    Where the dump is loaded on top of another, a unit that is already there gains no rows.
    """
    tuning = _QUICK if level <= DEFAULT_LEVEL else {}
    # The output is the same for any number of threads above zero.
    settings = zstandard.ZstdCompressionParameters.from_level(
        level, write_checksum=True, threads=2, **tuning
    )
    compressor = zstandard.ZstdCompressor(compression_params=settings).compressobj()
    sql_size = 0
    with (
        sqlite.reading(database) as connection,
        # APSW's SQLite is current, and writes the rows twice as fast as an old one.
        closing(apsw.Connection(str(database), apsw.SQLITE_OPEN_READONLY)) as reader,
        target.open("wb") as file,
    ):
        for statement in _statements(connection, reader, units, progress):
            sql_size += len(statement)
            file.write(compressor.compress(statement))
        file.write(compressor.flush())  # only now is the frame valid
    written = digest(target)
    return Dump(written.sha256, written.size, sql_size, FORMAT, level)


def _statements(
    connection: sqlite3.Connection, reader: apsw.Connection, units: str | None, progress: Progress
) -> Iterator[bytes]:
    functions: dict[str, Any] = {
        "exact_real": exact_real,
        "signed_zero": repr,
        "in_utf8": str.encode,
    }
    for name, function in functions.items():
        reader.create_scalar_function(name, function, 1, deterministic=True)
    before, after = _schema(connection)
    parts = sqlite.parts_of(connection, units)
    total, done = sum(sqlite.row_counts(connection).values()), 0

    yield b"PRAGMA foreign_keys=OFF;\nBEGIN;\n"
    for pragma in ("application_id", "user_version"):
        if number := sqlite.value(connection, f"PRAGMA {pragma}"):
            yield f"PRAGMA {pragma}={number};\n".encode()
    yield from before
    # Parts come first, while their guard can still tell a new unit from one that was there.
    for table in sorted(sqlite.tables(connection), key=lambda table: table.name not in parts):
        columns = [*filter(None, [table.rowid]), *table.columns]
        head, tail = f"INSERT INTO {quoted(table.name)}({','.join(map(quoted, columns))}) ", ""
        if units and table.name in parts:
            link = f"new.column{columns.index(parts[table.name]) + 1}"
            head += "SELECT * FROM ("
            tail = f") AS new WHERE NOT EXISTS (SELECT 1 FROM {quoted(units)} WHERE id={link})"
        for rows in _batches(reader, _query(connection, table, columns)):
            yield f"{head}VALUES\n".encode() + _safe(b",\n".join(rows)) + f"{tail};\n".encode()
            done += len(rows)
            progress(done / total)
    yield from _sequences(connection)
    yield from after
    yield b"COMMIT;\n"


def _schema(connection: sqlite3.Connection) -> tuple[list[bytes], list[bytes]]:
    """What comes before the rows, and what after: unique indexes decide which rows get in."""
    before: list[bytes] = []
    after: list[bytes] = []
    for name, sql in connection.execute(
        r"SELECT name, sql FROM sqlite_schema WHERE type != 'trigger' AND sql NOT NULL"
        r" AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY type != 'table', name"
    ):
        if not (create := _CREATE.match(sql)):
            raise NetstrataError(f"{name} is a virtual table, which a plain SQL dump cannot hold.")
        statement = f"{create[0]}IF NOT EXISTS {sql[create.end() :]}"
        # The text may end in a comment.
        statement += ";\n" if sqlite3.complete_statement(f"{statement};") else "\n;\n"
        is_late = create[0] in ("CREATE INDEX ", "CREATE VIEW ")
        (after if is_late else before).append(statement.encode())
    return before, after


def _batches(reader: apsw.Connection, query: str) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    try:
        for (text,) in reader.execute(query):
            batch.append(text)
            size += len(text)
            if size >= _STATEMENT_BYTES:
                yield batch
                batch, size = [], 0
    except apsw.Error as error:
        raise sqlite3.DatabaseError(error) from error
    if batch:
        yield batch


def _query(connection: sqlite3.Connection, table: Table, columns: list[str]) -> str:
    """For the table's rows as SQL, in an order that does not depend on how it was filled."""
    types = sqlite.strict_types(connection, table.name)
    values = [_literal(quoted(name), types.get(name)) for name in columns]
    while len(values) > 1:  # printf() would cut text at NUL
        groups = (values[at : at + _ARGUMENTS] for at in range(0, len(values), _ARGUMENTS))
        values = [f"concat_ws(',',{','.join(group)})" for group in groups]
    row = f"concat('(',{values[0]},')')"
    is_utf8 = sqlite.value(connection, "PRAGMA encoding") == "UTF-8"  # which its text need not be
    row = f"CAST({row} AS BLOB)" if is_utf8 else f"in_utf8({row})"
    return f"SELECT {row} FROM {quoted(table.name)} ORDER BY {_order(table)}"


def _order(table: Table) -> str:
    names = [table.rowid] if table.rowid else [*table.primary_key]
    if not table.rowid and not table.key_is_certain:
        names += table.columns
    return ",".join(map(quoted, names)) if len(names) < sqlite.COLUMN_LIMIT else "1"


def _literal(name: str, certain_type: str | None) -> str:
    text = f"concat('''',replace({name},'''',''''''),'''')"
    # The cache would take -0.0 for 0.0.
    real = f"iif({name},exact_real({name}),signed_zero({name}))"
    by_type = {"INTEGER": name, "TEXT": text, "REAL": real}
    if certain_type in by_type:
        return f"iif({name} IS NULL,'NULL',{by_type[certain_type]})"
    cases = " ".join(f"WHEN '{kind.lower()}' THEN {sql}" for kind, sql in by_type.items())
    return f"CASE typeof({name}) {cases} ELSE quote({name}) END"


def _ratio(number: float) -> str:
    numerator, denominator = number.as_integer_ratio()
    if denominator <= 1024 and abs(numerator) < 10**8:
        return repr(number)
    if denominator > 1:
        operator, exponent = "/", denominator.bit_length() - 1
    else:
        operator, exponent = "*", max(0, numerator.bit_length() - 53)
        numerator >>= exponent
    whole, rest = divmod(exponent, _LARGEST_POWER)
    powers = [_LARGEST_POWER] * whole + [rest] * bool(rest)
    return f"{numerator}." + "".join(f"{operator}{1 << power}" for power in powers)


@lru_cache(maxsize=1 << 16)
def exact_real(number: float) -> str:
    """SQL for a REAL that every version of SQLite reads as the same bits.

    SQLite rounds some decimal fractions to a neighbouring value, and not the same ones in each
    version. An integer times or over a power of two leaves nothing to round.
    """
    if math.isinf(number):
        return "9e999" if number > 0 else "-9e999"
    return _ratio(number)


def _safe(sql: bytes) -> bytes:
    """Write in hexadecimal any text that the shell, `sed` or a reader of lines would spoil."""
    if not _is_fragile(sql):
        return sql

    def rewrite(text: re.Match[bytes]) -> bytes:
        if not _is_fragile(text[0]):
            return text[0]
        return b"CAST(X'%s' AS TEXT)" % text[0][1:-1].replace(b"''", b"'").hex().encode()

    return _TEXT.sub(rewrite, sql)


def _is_fragile(sql: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        if not sql.isascii():
            sql.decode()
        # A search for one byte is many times faster than one for several.
        return (
            b"\0" in sql
            or b"\r" in sql
            or (b";" in sql and b";\n" in sql)
            or (b"I" in sql and b"INSERT INTO" in sql)
        )
    return True


def _sequences(connection: sqlite3.Connection) -> Iterator[bytes]:
    """AUTOINCREMENT counters, which can stand above every row that is left."""
    if sqlite.has_sequences(connection):
        for name, number in connection.execute(
            "SELECT quote(name), quote(seq) FROM sqlite_sequence ORDER BY name"
        ):
            name = _safe(name.encode()).decode()
            yield (
                f"UPDATE sqlite_sequence SET seq=max(seq,{number}) WHERE name={name};\n"
                f"INSERT INTO sqlite_sequence SELECT {name},{number}"
                f" WHERE {name} NOT IN (SELECT name FROM sqlite_sequence);\n"
            ).encode()
