"""The origin's tables, and which of them a day's rows lead to."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.references import Link, declared_links
from netstrata.pipeline.database.sqlite import Table

_NAME = r'"(?:[^"]|"")+"|[^".,=]+'


@dataclass(frozen=True)
class Outline:
    root: Table
    column: str
    tables: dict[str, Table]
    links: list[Link]
    downwards: list[Link]  # from a day's rows to those that hang off them
    upwards: list[Link]  # from any of those to the rows that they refer to
    virtual: list[str]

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
        if self.virtual:
            remarks.append(
                f"Virtual tables are left out, with their content: {', '.join(self.virtual)}."
            )
        return remarks


def outline(
    connection: sqlite3.Connection, table: str, column: str, named: Sequence[str]
) -> Outline:
    kinds = dict(
        connection.execute("SELECT name, type FROM pragma_table_list WHERE schema = 'origin'")
    )
    virtual = sorted(name for name, kind in kinds.items() if kind == "virtual")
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

    root, (column,) = find(table, [column])
    links = set(declared_links(connection, list(tables.values()), "origin"))
    for text in named:
        child, parent = (find(*side) for side in _sides(text))
        links.add(Link(*child, *parent))

    # No path leads back into the root table: its other rows belong to other days.
    downwards = _follow({root}, [(k.parent, k.child, k) for k in sorted(links) if k.child != root])
    below = {root, *(link.child for link in downwards)}
    upwards = _follow(below, [(k.child, k.parent, k) for k in sorted(links) if k.parent != root])
    return Outline(tables[root], column, tables, sorted(links), downwards, upwards, virtual)


def _choose(name: str, known: Iterable[str], complaint: str, these: str) -> str:
    for candidate in known:
        if candidate.lower() == name.lower():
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
