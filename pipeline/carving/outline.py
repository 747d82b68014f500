"""The origin's tables, and which of them a day's rows lead to."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.database import definitions, sqlite
from netstrata.pipeline.database.references import Link, declared_links
from netstrata.pipeline.database.sqlite import Table, quoted

_NAME = r'"(?:[^"]|"")+"|[^".,=]+'


@dataclass(frozen=True)
class Outline:
    root: Table
    column: str
    tables: dict[str, Table]
    links: list[Link]
    downwards: list[Link]  # from a day's rows to those that hang off them
    upwards: list[Link]  # from any of those to the rows that they refer to
    statements: list[tuple[str, str, str]]  # the kind, name and SQL of what a dump creates
    left_out: list[str]
    collations: dict[str, set[str]]  # those that only its application has, by table or index

    @property
    def reached(self) -> set[str]:
        return {
            self.root.name,
            *(k.child for k in self.downwards),
            *(k.parent for k in self.upwards),
        }

    def remarks(self) -> list[str]:
        remarks = []
        if unreached := sorted(self.tables.keys() - self.reached):
            remarks.append(
                f"No link reaches {', '.join(unreached)}: dumps have the table, but none of its "
                "rows. Name links that the schema does not declare with --link."
            )
        if self.left_out:
            remarks.append(f"Left out of the dumps: {'; '.join(self.left_out)}.")
        return remarks


def outline(
    connection: sqlite3.Connection, table: str, column: str, named: Sequence[str]
) -> Outline:
    kinds = dict(
        connection.execute("SELECT name, type FROM pragma_table_list WHERE schema = 'origin'")
    )
    plain = [name for name, kind in kinds.items() if kind == "table"]
    tables = {each.name: each for each in sqlite.tables(connection, "origin", only=plain)}

    def find(table_name: str, columns: Iterable[str]) -> tuple[str, tuple[str, ...]]:
        name = _choose(table_name, tables, "There is no table", "The tables")
        known = [
            row[0]
            for row in connection.execute(
                "SELECT name FROM pragma_table_xinfo(?, 'origin')", (name,)
            )
        ]
        return name, tuple(
            _choose(c, known, f"{name} has no column", "Its columns") for c in columns
        )

    for name, kind in kinds.items():
        if name.lower() == table.lower() and kind in ("view", "virtual"):
            what = "view" if kind == "view" else "virtual table"
            raise UsageError(
                f"{name} is a {what}, and only an ordinary table can be carved. "
                f"Those are: {', '.join(tables) or 'none'}."
            )
    root, (column,) = find(table, [column])
    links = set(declared_links(connection, list(tables.values()), "origin"))
    for text in named:
        child, parent = (find(*side) for side in _sides(text))
        links.add(Link(*child, *parent))

    # No path leads back into the root table: its other rows belong to other days.
    downwards = _follow({root}, [(k.parent, k.child, k) for k in sorted(links) if k.child != root])
    below = {root, *(link.child for link in downwards)}
    upwards = _follow(below, [(k.child, k.parent, k) for k in sorted(links) if k.parent != root])
    schema = _schema(connection, kinds)
    return Outline(tables[root], column, tables, sorted(links), downwards, upwards, *schema)


def _schema(
    connection: sqlite3.Connection, kinds: dict[str, str]
) -> tuple[list[tuple[str, str, str]], list[str], dict[str, set[str]]]:
    connection.text_factory = definitions.decoded
    found = connection.execute(
        "SELECT type, name, tbl_name, sql FROM origin.sqlite_schema"
        " WHERE sql NOT NULL AND name NOT GLOB 'sqlite_*' ORDER BY type != 'table', rowid"
    ).fetchall()
    connection.text_factory = str
    statements, left_out = [], []
    with closing(definitions.Porter(keeps_stored_values=True)) as porter:
        for kind, name, table, sql in found:
            if kind == "trigger":
                left_out.append(f"the trigger {name}")
            elif kinds[table] == "virtual":
                left_out.append(f"the virtual table {name}, with its content")
            elif kinds[table] != "shadow":
                statements.append((kind, name, porter.port(sql)))
    return statements, left_out + porter.left_out, porter.collations


def readable_tables(connection: sqlite3.Connection, outline: Outline) -> dict[str, str]:
    """Where to read each table that is reached.

    No row can be looked up by a key in the order of a collation that only the application has. Such
    a table is read once from end to end, into a copy without it.
    """
    places = {name: f"origin.{quoted(name)}" for name in outline.reached}
    if not outline.collations:
        return places
    # SQLite opens no index whose collation it lacks.
    for collation in set[str]().union(*outline.collations.values()):
        connection.create_collation(collation, lambda a, b: (a > b) - (a < b))
    connection.execute("ATTACH '' AS copied")
    for _, name, sql in outline.statements:
        if name in places and name in outline.collations:
            table, copy = outline.tables[name], f"copied.{quoted(name)}"
            connection.execute(sql.replace("CREATE TABLE ", "CREATE TABLE copied.", 1))
            (ported,) = sqlite.tables(connection, "copied", only=[name])
            columns = ", ".join(map(quoted, dict.fromkeys([*table.locator, *ported.columns])))
            connection.execute(
                f"INSERT INTO {copy} ({columns}) SELECT {columns} FROM {places[name]}"
            )
            places[name] = copy
    return places


def _choose(name: str, known: Collection[str], complaint: str, these: str) -> str:
    for space in (" ", ""):  # a manifest, and so our advice, has links without their spaces
        for candidate in known:
            if candidate.lower().replace(" ", space) == name.lower():
                return candidate
    raise UsageError(f"{complaint} {name!r}. {these} are: {', '.join(known)}.")


def _sides(text: str) -> list[tuple[str, list[str]]]:
    sides: list[list[str]] = [[]]
    signs = ""
    for token in re.findall(rf"\s*({_NAME}|.)", text):
        if token in ".,=":
            signs += token
            sides += [[]] * (token == "=")
        elif token := token.strip():
            sides[-1].append(token[1:-1].replace('""', '"') if token[0] == '"' else token)
    if not re.fullmatch(r"(\.,*)=\1", signs) or sum(map(len, sides)) != len(signs) + 1:
        raise UsageError(
            f"{text!r} is not a link. Write CHILD.COLUMN=PARENT.COLUMN, or CHILD.A,B=PARENT.X,Y."
        )
    return [(table, columns) for table, *columns in sides]


def _follow(start: set[str], edges: list[tuple[str, str, Link]]) -> list[Link]:
    reached = set(start)
    while more := {end for begin, end, _ in edges if begin in reached} - reached:
        reached |= more
    return [link for begin, _, link in edges if begin in reached]
