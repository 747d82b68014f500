"""Proving that a dump holds what its manifest says, and what its database does."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from netstrata.pipeline.core import files
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.core.manifest import Dump, Identity, Manifest, Span, Verification
from netstrata.pipeline.core.progress import Progress, silent, within
from netstrata.pipeline.database import checks, sqlite
from netstrata.pipeline.database.checks import Mismatch
from netstrata.pipeline.database.restore import restore


class Reader(Protocol):
    """The checks that take knowledge of the tables."""

    @property
    def format(self) -> int: ...
    def owns(self, connection: sqlite3.Connection) -> bool: ...
    def span(self, connection: sqlite3.Connection) -> Span | None: ...
    def count_stored(self, connection: sqlite3.Connection) -> int | None: ...
    def cross_check(self, connection: sqlite3.Connection) -> tuple[int, int]: ...


def check_digest(dump: Path, identity: Identity) -> Dump:
    if not identity.dump:
        raise Mismatch("its manifest names no dump")
    if (found := digest(dump)) != identity.dump.digest:
        raise Mismatch(
            f"it has {found}, and its manifest says {identity.dump.digest}; "
            "it was damaged or replaced after the manifest was written"
        )
    return identity.dump


def verify(
    dump: Path,
    manifest: Manifest,
    draft: Path,
    database: Path | None = None,
    reader: Reader | None = None,
    progress: Progress = silent,
) -> Verification:
    """Restore `dump` into `draft` and check it. Raises `DamagedError` with what is wrong."""
    identity = manifest.identity
    made = check_digest(dump, identity)
    files.require_space(draft.parent, manifest.history.database.size)
    restore(dump, draft, made.sql_size, within(progress, 0, 0.7))
    records = values = 0
    try:
        with ThreadPoolExecutor(1) as pool:  # SQLite works without the interpreter lock
            soundness = pool.submit(checks.check_soundness, draft, identity.dangling)
            checks.check_counts(draft, identity.rows)
            if database:
                checks.check_same(draft, database)
            progress(0.9)
            with sqlite.reading(draft) as connection:
                if reader and sqlite.value(connection, "PRAGMA user_version") != identity.format:
                    raise Mismatch("its format is not the one in its manifest")
                if reader and reader.format == identity.format and not reader.owns(connection):
                    raise Mismatch(f"its tables are not those of {identity.source}")
                if reader and reader.span(connection) != identity.span:
                    raise Mismatch("its rows cover another time than its manifest says")
                checks.check_books(identity.inputs, _count_stored(connection, identity, reader))
                if reader:
                    records, values = reader.cross_check(connection)
            soundness.result()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        raise DamagedError(f"its tables are not those of {identity.source} ({error})") from error
    return Verification(sum(identity.rows.values()), records, values)


def _count_stored(
    connection: sqlite3.Connection, identity: Identity, reader: Reader | None
) -> int | None:
    if not reader:  # a carved day's records are its rows
        return sum(identity.rows.values()) if identity.dangling is not None else None
    return reader.count_stored(connection) if reader.format == identity.format else None
