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
    try:
        checks.check_counts(draft, identity.rows)
        with ThreadPoolExecutor(2) as pool:  # SQLite works without the interpreter lock
            others = [pool.submit(checks.check_same, draft, database)] if database else []
            others.append(pool.submit(checks.check_soundness, draft, identity.dangling))
            try:
                records, values = _check_content(draft, identity, reader)
                progress(0.9)
            finally:
                for each in others:  # what they find is the likelier cause
                    each.result()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        raise DamagedError(f"its tables are not those of {identity.source} ({error})") from error
    return Verification(sum(identity.rows.values()), records, values)


def _check_content(draft: Path, identity: Identity, reader: Reader | None) -> tuple[int, int]:
    if not reader:
        is_carved = identity.dangling is not None  # then its records are its rows
        checks.check_books(identity.inputs, sum(identity.rows.values()) if is_carved else None)
        return 0, 0
    with sqlite.reading(draft) as connection:
        if sqlite.value(connection, "PRAGMA user_version") != identity.format:
            raise Mismatch("its format is not the one in its manifest")
        is_current = reader.format == identity.format
        if is_current and not reader.owns(connection):
            raise Mismatch(f"its tables are not those of {identity.source}")
        if reader.span(connection) != identity.span:
            raise Mismatch("its rows cover another time than its manifest says")
        checks.check_books(identity.inputs, reader.count_stored(connection) if is_current else None)
        return reader.cross_check(connection)
