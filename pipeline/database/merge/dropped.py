"""Keeping the rows that a merged database loses when one of its days was carved anew."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from netstrata.pipeline.core import files
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.rows import Age
from netstrata.pipeline.database.sqlite import quoted


@contextmanager
def keep_dropped(database: Path, fresh: Path, age: Age) -> Iterator[Path | None]:
    """Put beside `database` its rows that `fresh` lacks, unless the block fails to drop them."""
    draft = fresh.with_name("dropped")
    if age is not Age.INSTEAD or not _copy_difference(database, fresh, draft):
        yield None
        return
    names = (database.with_name(f"{database.name}.dropped-{number}") for number in count(1))
    kept = next(path for path in names if not path.exists())
    draft.chmod(database.stat().st_mode)
    files.move(draft, kept)
    try:
        yield kept
    except Exception:
        kept.unlink()
        raise


def _copy_difference(database: Path, fresh: Path, draft: Path) -> bool:
    with sqlite.writing(draft) as connection:
        for name, path in (("before", database), ("fresh", fresh)):
            connection.execute(f"ATTACH ? AS {name}", (sqlite.read_only_uri(path),))
        coming = {table.name: set(table.columns) for table in sqlite.tables(connection, "fresh")}
        for table in sqlite.tables(connection, "before", only=coming):
            name = quoted(table.name)
            shared = ", ".join(quoted(c) for c in table.columns if c in coming[table.name])
            connection.execute(
                f"CREATE TABLE main.{name} AS SELECT {shared} FROM before.{name}"
                f" EXCEPT SELECT {shared} FROM fresh.{name}"
            )
        return any(sqlite.row_counts(connection).values())
