"""CREATE statements as text: their columns, and their form without an application's additions.

An application can give its connection functions and collations, and use them in its schema. No
other program can create such a table, and a stand-in would build indexes that the application
finds corrupt. So what needs them is left out, and named.
"""

import re
import sqlite3
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|\s+|'[^']*+(?:''[^']*+)*+'|"[^"]*+(?:""[^"]*+)*+"|`[^`]*+`"""
    r"|\[[^\]]*+\]|[\w$\x80-\U0010ffff]+|.",
    re.DOTALL,
)
_LACKING = re.compile(
    r"no such collation sequence: (?P<collation>.+)"
    r"|(?:no such function: |wrong number of arguments to function )(?P<function>[^(]+)"
)
_CREATE = re.compile(r"\s*CREATE\s+(?:UNIQUE\s+)?(TABLE|INDEX)\s", re.IGNORECASE)
_CONSTRAINTS = {"constraint", "primary", "unique", "check", "foreign"}
_OPERATORS = {"regexp", "match"}  # functions that are called without brackets
_MOST_ADDITIONS = 100  # in one statement, which is read again for each
_UNDECODED = re.compile("[\udc80-\udcff]")


def decoded(sql: bytes | bytearray) -> str:
    """SQL as text. A string in it that is not UTF-8 is spelt in hexadecimal, and stays exact."""
    try:
        return sql.decode()
    except UnicodeDecodeError:
        return _TOKEN.sub(_spell_out, sql.decode(errors="surrogateescape"))


def _spell_out(token: re.Match[str]) -> str:
    if token[0][0] != "'" or not _UNDECODED.search(token[0]):
        return _UNDECODED.sub("\ufffd", token[0])
    return f"(CAST(X'{_unquoted(token[0]).encode(errors='surrogateescape').hex()}' AS TEXT))"


def columns(table_sql: str) -> dict[str, list[str]]:
    """Each column's definition in words, by its name in lower case. Brackets make one word."""
    return {
        _name(words[0]): words
        for words in _clauses(table_sql)[1]
        if words[0].lower() not in _CONSTRAINTS
    }


def without_not_null(table_sql: str, column: str) -> str | None:
    """None if there is no such column with that rule."""
    head, clauses, tail = _clauses(table_sql)
    for words in clauses:
        spelt = [word.lower() for word in words]
        for at in range(len(words)):
            if _name(words[0]) == column.lower() and spelt[at : at + 2] == ["not", "null"]:
                del words[at : at + (5 if spelt[at + 2 : at + 3] == ["on"] else 2)]  # ON CONFLICT
                return f"{head}({', '.join(map(' '.join, clauses))}){tail}"
    return None


def created_name(sql: str) -> str:
    """Of the table, index, view or trigger."""
    opening = {"create", "unique", "table", "index", "view", "trigger", "if", "not", "exists"}
    return _unquoted(next((w for w in _tokens(sql) if w.strip() and w.lower() not in opening), ""))


class Porter:
    """Rewrites one schema's statements, tables first, until plain SQLite accepts them."""

    def __init__(self, keeps_stored_values: bool = False) -> None:
        self.left_out: list[str] = []
        self.collations: dict[str, set[str]] = {}  # the application's, by table or index
        self._keeps_stored_values = keeps_stored_values
        self._trial = sqlite3.connect(":memory:", isolation_level=None)
        # CREATE TABLE … AS SELECT would run a stranger's query.
        self._trial.set_authorizer(
            lambda action, *_: (
                sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_SELECT else sqlite3.SQLITE_OK
            )
        )

    def close(self) -> None:
        self._trial.close()

    def port(self, sql: str) -> str:
        """Empty for an index that cannot be made. Other faults are for the caller to meet."""
        if not (create := _CREATE.match(sql)):
            return sql
        for _ in range(_MOST_ADDITIONS):
            if not (lacking := self._lacking(sql)):
                break
            name, before = created_name(sql), sql
            if collation := lacking["collation"]:
                self.collations.setdefault(name, set()).add(collation)
                sql, loss = _without_collation(sql, collation), f"the collation {collation} in"
            elif create[1].upper() == "INDEX":
                sql, loss = "", "the index"
            else:
                sql = self._without_function(sql, lacking["function"].lower())
                loss = f"the calls of {lacking['function']}() in"
            if sql == before:
                break
            self.left_out.append(f"{loss} {name}")
        return sql

    def _lacking(self, sql: str) -> re.Match[str] | None:
        try:
            self._trial.execute(sql)
        except sqlite3.Error as error:
            return _LACKING.match(str(error))
        return None

    def _without_function(self, sql: str, function: str) -> str:
        head, clauses, tail = _clauses(sql)
        ported = (" ".join(self._without_calls(words, function)) for words in clauses)
        return f"{head}({', '.join(ported)}){tail}"

    def _without_calls(self, words: list[str], function: str) -> list[str]:
        spelt = [word.lower() for word in words]
        for at, word in enumerate(words):
            if word[0] != "(" or not _calls(word, function):
                continue
            if spelt[at - 1] != "as":
                return [*words[:at], "(NULL)", *words[at + 1 :]]  # as a CHECK, it passes
            if self._keeps_stored_values and spelt[at + 1 : at + 2] == ["stored"]:
                start = at - 3 if spelt[at - 2] == "always" else at - 1
                return words[:start] + words[at + 2 :]
            return [words[0], "AS (NULL)"]
        return words


def _calls(expression: str, function: str) -> bool:
    words = [_name(token) for token in _tokens(expression) if token.strip()]
    return any(
        word == function and (words[at + 1] == "(" or function in _OPERATORS)
        for at, word in enumerate(words[:-1])
    )


def _without_collation(sql: str, collation: str) -> str:
    kept, previous = [], ""
    for token in _tokens(sql):
        is_it = previous == "collate" and _name(token) == collation.lower()
        kept.append("BINARY" if is_it else token)
        previous = token.lower().strip() or previous
    return "".join(kept)


def _clauses(table_sql: str) -> tuple[str, list[list[str]], str]:
    """What stands before the brackets, each column or constraint in them, and what follows."""
    pieces = list(_grouped(table_sql))
    at = next(at for at, piece in enumerate(pieces) if piece[0] == "(")
    clauses: list[list[str]] = [[]]
    is_attached = False
    for piece in _grouped(pieces[at][1:-1]):
        if piece == ",":
            clauses.append([])
        elif is_attached and piece[0] != "(" and piece.strip():  # as in -1.5 or x'00'
            clauses[-1][-1] += piece
        elif piece.strip():
            clauses[-1].append(piece)
        is_attached = piece[0] not in ',("`[' and bool(piece.strip())
    return "".join(pieces[:at]), clauses, "".join(pieces[at + 1 :])


def _grouped(sql: str) -> Iterator[str]:
    depth, group = 0, []
    for token in _tokens(sql):
        group.append(token)
        depth += (token == "(") - (token == ")")
        if not depth:
            yield "".join(group)
            group = []


def _tokens(sql: str) -> Iterator[str]:
    """With a space for each comment."""
    return (" " if m[0][:2] in ("--", "/*") else m[0] for m in _TOKEN.finditer(sql))


def _name(token: str) -> str:
    return _unquoted(token).lower()


def _unquoted(token: str) -> str:
    if token[:1] not in ("'", '"', "`", "["):
        return token
    return token[1:-1].replace(token[0] * 2, token[0])
