"""Loading a dump that may come from anyone.

It may create tables, indexes and views and insert rows in the target, and nothing more.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from pipeline import sqlite
from pipeline.compression import decompressed
from pipeline.digests import chunks
from pipeline.errors import DamagedError
from pipeline.progress import Progress, silent
from pipeline.threads import ahead

STATEMENT_LIMIT = 256 << 20
EXPANSION_LIMIT = 1000  # bytes of SQL for each byte of a dump; Tor data has about 10

# What the SQL may cost, for each byte of it and at the least.
_STEPS_PER_BYTE, _LEAST_STEPS = 50, 1_000_000
_STORED_PER_BYTE, _LEAST_STORED = 50, 16 << 20
_STEPS_PER_CHECK = 1_000_000

_ALLOWED = {
    sqlite3.SQLITE_CREATE_TABLE,
    sqlite3.SQLITE_CREATE_INDEX,
    sqlite3.SQLITE_CREATE_VIEW,
    sqlite3.SQLITE_REINDEX,
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_TRANSACTION,
}
_BOOKKEEPING = {"sqlite_master", "sqlite_sequence"}
_PRAGMAS = {"foreign_keys", "user_version", "application_id"}
_FORBIDDEN_FUNCTIONS = {"load_extension", "fts3_tokenizer", "randomblob", "zeroblob"}
_FAULTS_OF_THE_MACHINE = {sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_FULL}


def restore(
    dump: Path, draft: Path, sql_size: int | None = None, progress: Progress = silent
) -> None:
    """Load `dump` into a new database. `sql_size` is what its manifest promises."""
    limit = max(STATEMENT_LIMIT, dump.stat().st_size * EXPANSION_LIMIT)
    limit = min(limit, sql_size or limit)
    blocks = _at_most(decompressed(chunks(dump, progress=progress), block=1 << 20), limit)
    with sqlite.writing(draft) as connection, closing(ahead(_statements(blocks))) as statements:
        guard = _Guard(connection, limit)
        for statement in statements:
            guard.run(statement)
        if connection.in_transaction or not guard.read:
            raise DamagedError("it is cut short: its SQL does not reach COMMIT")


class _Guard:
    def __init__(self, connection: sqlite3.Connection, sql_limit: int) -> None:
        self._connection = connection
        self._steps = 0
        self.read = 0
        self._page_limit = (sql_limit * _STORED_PER_BYTE + _LEAST_STORED) // 4096
        connection.execute(f"PRAGMA max_page_count = {min(self._page_limit, 2**31 - 1)}")
        connection.execute("PRAGMA trusted_schema = OFF")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(STATEMENT_LIMIT, sql_limit + 4096))
        connection.set_authorizer(_authorize)
        connection.set_progress_handler(self._is_overspent, _STEPS_PER_CHECK)

    def run(self, statement: str) -> None:
        self.read += len(statement)
        try:
            self._connection.execute(statement)
        except (sqlite3.Error, ValueError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _FAULTS_OF_THE_MACHINE:
                raise
            start = ascii(statement.strip()[:60])
            if code in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_INTERRUPT):
                raise DamagedError(f"it does more than a dump may, in {start}") from error
            raise DamagedError(f"its SQL fails ({error}), in {start}") from error

    def _is_overspent(self) -> bool:
        self._steps += _STEPS_PER_CHECK
        return self._steps > self.read * _STEPS_PER_BYTE + _LEAST_STEPS


def _authorize(
    action: int, first: str | None, second: str | None, schema: str | None, _view: str | None
) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        allowed = str(first).lower() in _PRAGMAS
    elif action == sqlite3.SQLITE_FUNCTION:
        allowed = str(second).lower() not in _FORBIDDEN_FUNCTIONS
    elif action in (sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE):
        allowed = first in _BOOKKEEPING
    else:
        allowed = action in _ALLOWED and schema != "temp"
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _at_most(blocks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    size = 0
    for block in blocks:
        size += len(block)
        if size > limit:
            raise DamagedError(f"it unpacks to more than the {limit:,} bytes that it may")
        yield block


def _statements(blocks: Iterable[bytes]) -> Iterator[str]:
    """Split at each `;` that ends a line and stands outside quotes."""
    pending = bytearray()
    for block in blocks:
        start, searched = 0, max(0, len(pending) - 1)
        pending += block
        while (end := pending.find(b";\n", searched)) >= 0:
            searched = end + 2
            if sqlite3.complete_statement(text := _text(pending[start:searched])):
                yield text
                start = searched
        del pending[:start]
        if len(pending) > STATEMENT_LIMIT:
            raise DamagedError(f"it has a statement of over {STATEMENT_LIMIT >> 20} MiB")
    if pending.strip():
        raise DamagedError("it is cut short, or is not SQL: its last statement has no end")


def _text(sql: bytearray) -> str:
    try:
        if 0 not in sql:
            return sql.decode()
    except UnicodeDecodeError:
        pass
    raise DamagedError("it is not SQL text")
