"""Telling when a source has given the id of a deleted row to another row.

Without AUTOINCREMENT, SQLite numbers a new row one above the highest that is left.
"""

import sqlite3
from collections.abc import Collection, Iterable

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.manifest import Identity
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.rows import Pair
from netstrata.pipeline.database.references import Link
from netstrata.pipeline.database.sqlite import quoted


def anchors(root: str, time_column: str, links: Collection[Link]) -> dict[str, list[str]]:
    """The columns that tie a row to its day, by its table's name in lower case."""
    pairs = [(link.child.lower(), link.parent.lower(), link) for link in links]
    shared = {parent for child, parent, _ in pairs if child == root.lower()}  # such as authors
    found, waiting = {root.lower(): [time_column]}, [root.lower()]
    for table in waiting:
        for child, parent, link in pairs:
            if parent == table and child not in (table, root.lower(), *shared):
                waiting += [child] * (child not in found)
                found.setdefault(child, []).extend(link.columns)
    return found


def same_place(columns: Iterable[str]) -> str:
    return " AND ".join(f"old.{column} IS new.{column}" for column in map(quoted, columns))


def reuses_ids(pair: Pair) -> bool:
    connection, name = pair.connection, pair.table.name
    has_index = "SELECT 1 FROM pragma_index_list(?, 'other') WHERE origin = 'pk'"
    is_counted = "SELECT 1 FROM other.sqlite_sequence WHERE name = ?"  # by AUTOINCREMENT
    return bool(pair.table.primary_key) and not (
        connection.execute(has_index, (name,)).fetchone()
        or (
            sqlite.has_sequences(connection, "other")
            and connection.execute(is_counted, (name,)).fetchone()
        )
    )


def count_moved(connection: sqlite3.Connection, day: Identity, keep_latest: bool) -> int:
    """How many rows of the attached `other` are in `main` under their key, but of another day.

    Where they may be other rows, only `keep_latest` allows it.
    """
    links = [each.link for each in day.dangling or []]
    ties, total = anchors(day.options.get("table", ""), day.options.get("column", ""), links), 0
    is_there = "SELECT count(*) FROM pragma_table_xinfo(?, 'main') WHERE name = ? COLLATE NOCASE"
    for pair in Pair.all_of(connection):
        name = pair.table.name
        tie = [c for c in ties.get(name.lower(), []) if sqlite.value(connection, is_there, name, c)]
        moved = pair.count_matches(f"NOT ({same_place(tie)})") if tie else 0
        if moved and not keep_latest and reuses_ids(pair):
            raise NetstrataError(
                f"{moved:,} of the ids in {name} came twice, each time with another "
                f"{' or '.join(tie)}. The source may have given deleted rows' ids to new rows, and "
                f"one table cannot hold both, so nothing was merged. Merge {day.partition} and the "
                "days after it into another database. If they are the same rows, which were "
                "updated, pass --keep-latest."
            )
        total += moved
    return total
