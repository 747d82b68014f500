"""Adding to a day's rows those of its earlier dump that the source has pruned since."""

import sqlite3
from pathlib import Path

from netstrata.pipeline.carving.outline import Outline
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.manifest import Books
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge import reuse
from netstrata.pipeline.database.merge.dump_files import SUPERSEDED
from netstrata.pipeline.database.merge.rows import Pair, add_sequences
from netstrata.pipeline.database.merge.schema import add_schema
from netstrata.pipeline.database.sqlite import quoted


class CannotJoin(NetstrataError):
    """Rows of the source and of the earlier dump cannot be in one database."""


def join(database: Path, earlier: Path, outline: Outline) -> tuple[Books, bool]:
    """Returns the books of `earlier`, and whether `database` has rows that it lacks.

    Of a row that both have, the source's version stays.
    """
    books, superseded = Books(), 0
    with sqlite.writing(database) as connection, sqlite.transaction(connection, other=earlier):
        add_schema(connection, is_later=False)
        before = sum(sqlite.row_counts(connection).values())
        for pair in Pair.all_of(connection):
            books.read += sqlite.value(connection, f"SELECT count(*) FROM {pair.incoming}")
            try:
                superseded += _add(pair, outline, books)
            except sqlite3.IntegrityError as error:
                raise CannotJoin(f"its earlier rows break a new rule ({error})") from error
        add_sequences(connection)
    books.skipped = {SUPERSEDED: superseded} if superseded else {}
    books.repeats = books.read - books.stored - superseded
    return books, before + books.stored > books.read


def _add(pair: Pair, outline: Outline, books: Books) -> int:
    """Returns how many rows the source has in another version, and under no key or a new one."""
    name = pair.table.name
    anchors = reuse.anchors(outline.root.name, outline.column, outline.links).get(name.lower())
    if anchors and reuse.reuses_ids(pair):
        _refuse_reused_ids(pair, reuse.same_place(anchors))
    updated = _remove_updated(pair, outline) if pair.table.rowid else 0
    books.conflicts += pair.count_conflicts()
    pruned = pair.count_keyed() - pair.count_matches()
    added = pair.add_keyed("ON CONFLICT DO NOTHING")
    if added < pruned and any(link.parent == name for link in outline.upwards):
        raise CannotJoin(f"a row of {name} has a unique value that another one had in the dump")
    books.stored += added + pair.add_keyless("ON CONFLICT DO NOTHING")
    return updated + pruned - added


# SQLite numbers a new row one above the highest that is left. So a number can have gone to another
# row only if no row above it is still there.
def _by_number(pair: Pair) -> tuple[str, str]:
    """The number of an earlier row, and SQL that joins it to the source's row with that number."""
    number = quoted(pair.table.locator[0])
    return number, f"{pair.incoming} new JOIN {pair.target} old ON old.{number} = new.{number}"


def _highest(pair: Pair, condition: str) -> int:
    number, joined = _by_number(pair)
    query = f"SELECT coalesce(max(new.{number}), 0) FROM {joined} WHERE {condition}"
    return int(sqlite.value(pair.connection, query))


def _refuse_reused_ids(pair: Pair, same_place: str) -> None:
    table = pair.table
    if (reused := _highest(pair, f"NOT ({same_place})")) > _highest(pair, same_place):
        raise CannotJoin(
            f"the source has given {table.primary_key[0]} {reused} of {table.name} to another row"
        )


def _remove_updated(pair: Pair, outline: Outline) -> int:
    """A row without a key is known by its content, so an UPDATE would make two of it."""
    connection, table, (number, joined) = pair.connection, pair.table, _by_number(pair)
    anchors = [c for link in outline.downwards if link.child == table.name for c in link.columns]
    anchors += [outline.column] * (table.name == outline.root.name)
    same_place = reuse.same_place(anchors) or "0"
    is_identical = table.is_identical("old", "new")
    last = sqlite.value(connection, f"SELECT max({number}) FROM {pair.incoming}")
    not_reused = last if _highest(pair, same_place) == last else _highest(pair, is_identical)
    return connection.execute(
        f"DELETE FROM {pair.incoming} WHERE {number} IN (SELECT new.{number} FROM {joined}"
        f" WHERE new.{number} <= ? AND {same_place} AND NOT ({is_identical})"
        # After a VACUUM, the number is that of a neighbour.
        f" AND {table.content('old')} NOT IN (SELECT {table.content('kept')}"
        f" FROM {pair.incoming} kept))",
        (not_reused,),
    ).rowcount
