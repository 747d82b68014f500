"""Links between tables, whether a schema declares them or a user names them."""

import sqlite3
from itertools import groupby

import msgspec

from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.sqlite import quoted


class Link(msgspec.Struct, frozen=True, order=True):
    child: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"{self.child}.{','.join(self.columns)}={self.parent}.{','.join(self.parent_columns)}"
        )

    def condition(self, child: str, parent: str) -> str:
        """The parent's column stands on the left, because its collation decides."""
        pairs = zip(self.parent_columns, self.columns, strict=True)
        return " AND ".join(f"{parent}.{quoted(a)} = {child}.{quoted(b)}" for a, b in pairs)


class Dangling(msgspec.Struct):
    link: Link
    rows: int  # of the child, whose parent is not in the same database


def declared_links(
    connection: sqlite3.Connection, tables: list[sqlite.Table], schema: str
) -> list[Link]:
    """The foreign keys among these tables. SQLite allows ones that lead nowhere; those are left."""
    by_name, links = {table.name.lower(): table for table in tables}, []
    for child in tables:
        rows = connection.execute(
            'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?, ?) ORDER BY id, seq',
            (child.name, schema),
        )
        for (_, name), pairs in groupby(rows.fetchall(), lambda row: row[:2]):
            *_, columns, targets = zip(*pairs, strict=True)
            if parent := by_name.get(name.lower()):
                targets = parent.primary_key if None in targets else targets
                if len(targets) == len(columns):
                    links.append(Link(child.name, columns, parent.name, targets))
    return links


def count_dangling(connection: sqlite3.Connection, link: Link) -> Dangling:
    is_set = " AND ".join(f"c.{quoted(column)} NOT NULL" for column in link.columns)
    rows = sqlite.value(
        connection,
        f"SELECT count(*) FROM {quoted(link.child)} c LEFT JOIN {quoted(link.parent)} p"
        f" ON {link.condition('c', 'p')}"
        f" WHERE {is_set} AND p.{quoted(link.parent_columns[0])} IS NULL",
    )
    return Dangling(link, rows)
