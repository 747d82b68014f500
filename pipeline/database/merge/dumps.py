"""Many dumps into one database, all or nothing.

The dumps meet in a draft. That becomes the database, or is added to it in one transaction.
"""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from netstrata.pipeline.core import files, manifest
from netstrata.pipeline.core.errors import NetstrataError, UsageError, explained
from netstrata.pipeline.core.progress import Progress, silent
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge import rows
from netstrata.pipeline.database.merge.dump_files import DumpFile, find_dumps, restored
from netstrata.pipeline.partitions.source import Source
from netstrata.pipeline.sources import registry

_APPLICATION_ID = int.from_bytes(b"nstr")


class Merged(msgspec.Struct):
    dumps: int
    already_there: int
    rows: dict[str, int]


def merge_dumps(
    out: Path, paths: Sequence[Path], after: Path | None = None, progress: Progress = silent
) -> Merged:
    _check_target(out)
    given = find_dumps(paths)
    after_sql = after.read_text("utf-8-sig", errors="replace") if after else ""
    with explained(out), _workshop(out) as folder:
        is_new = not out.exists() or not out.stat().st_size
        source, dumps, age = None, given, rows.Age.LATER
        if not is_new:
            with closing(sqlite3.connect(out)) as connection:
                if not (source := _source_of(connection, out)):
                    dumps, age = rows.choose(given, connection)
        sizes = [each.restored_size for each in dumps]
        files.require_space(folder, sum(sizes) * (1 if is_new else 2) + sum(sorted(sizes)[-3:]))

        draft = folder / "draft"
        if dumps:
            found = _combine(dumps, draft, progress)
            if not is_new:
                _refuse_mixing(dumps[0].path, found, out, source)
            source = found
        opened = (
            sqlite.writing(draft) if is_new else closing(sqlite3.connect(out, isolation_level=None))
        )
        with opened as connection:
            with sqlite.transaction(connection, other=draft if dumps and not is_new else None):
                if source:
                    source.migrate(connection)
                if dumps and not is_new:
                    _add(connection, source, age)
                if source:
                    sqlite.run(connection, f"{source.rules.tidy}; {source.indexes}")
                else:
                    rows.record(connection, dumps)
                with explained(after):
                    sqlite.run(connection, after_sql)
            counts = sqlite.row_counts(connection)
        if is_new:
            files.move(draft, out)
    counts.pop(rows.LEDGER, None)
    return Merged(len(given), len(given) - len(dumps), counts)


def _check_target(out: Path) -> None:
    if out.is_dir() or out.name.endswith((".zst", ".sql")):
        raise UsageError(f"{out} is no database. The database to merge into comes first.")
    if out.with_name(out.stem + manifest.SUFFIX).exists():
        raise UsageError(f"{out} is a partition's own database. Merge into another file.")


@contextmanager
def _workshop(out: Path) -> Iterator[Path]:
    """A hidden folder beside `out`. Under the lock, one that is there is a killed run's."""
    folder = out.with_name(f".{out.name}.merging")
    with files.locked(out.parent, out.name):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _combine(dumps: list[DumpFile], draft: Path, progress: Progress) -> Source | None:
    first = None
    with closing(restored(dumps, draft.parent)) as databases:
        for done, (dump, database) in enumerate(databases):
            with explained(dump.path), sqlite.writing(database) as connection:
                if source := _source_of(connection, dump.path):
                    source.migrate(connection)
                if source and not done:  # made once at the end, they cost less than kept up
                    sqlite.drop_plain_indexes(connection)
            if not done:
                first = source
                database.replace(draft)
            else:
                _refuse_mixing(dump.path, source, dumps[0].path, first)
                with (
                    explained(dump.path),
                    sqlite.writing(draft) as connection,
                    sqlite.transaction(connection, other=database),
                ):
                    _add(connection, source, rows.Age.LATER)
            progress((done + 1) / (len(dumps) + 1))
    return first


def _add(connection: sqlite3.Connection, source: Source | None, age: rows.Age) -> None:
    if source:
        source.add_rows(connection)
    else:
        rows.add_rows(connection, age)


def _source_of(connection: sqlite3.Connection, place: Path) -> Source | None:
    """None for a database that is not made of partitions, such as a carved one."""
    if sqlite.value(connection, "PRAGMA application_id") != _APPLICATION_ID:
        return None
    if not (name := sqlite.value(connection, "SELECT min(partition) FROM partitions")):
        return None
    for source in registry.SOURCES:
        if source.period_of(name):
            manifest.refuse_newer(
                place, sqlite.value(connection, "PRAGMA user_version"), source.format
            )
            return source
    raise NetstrataError(f"{place} holds {name}, whose source is unknown. Upgrade netstrata.")


def _refuse_mixing(one: Path, its: Source | None, other: Path, theirs: Source | None) -> None:
    if its is not theirs:
        first, second = (each.name if each else "another schema" for each in (its, theirs))
        raise NetstrataError(
            f"{one} holds {first}, and {other} holds {second}. Merge them separately."
        )
