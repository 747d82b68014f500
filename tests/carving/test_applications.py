"""Schemas and text as applications make them."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.carving.support import FIRST, OUT, SOURCE, ask, change, dump
from tests.helpers.support import program, query

APPLICATION = """
    CREATE TABLE users (name TEXT COLLATE backwards PRIMARY KEY, v CHECK (v REGEXP 'x')) WITHOUT ROWID;
    CREATE TABLE posts (
        id TEXT PRIMARY KEY DEFAULT (hex(randomblob(8))), at TEXT, -- a comment, with a ' and a (
        author REFERENCES users, text COLLATE "Backwards" UNIQUE CHECK (slug(text) != '') CHECK (text != zeroblob(2)),
        kept TEXT GENERATED ALWAYS AS (slug(text)) STORED, computed NOT NULL AS (slug(text)), token DEFAULT (slug('T')));
    CREATE INDEX by_slug ON posts (slug(text));
    CREATE INDEX by_author ON posts (author COLLATE backwards);
    CREATE VIEW counts AS SELECT author, count(*) FROM posts GROUP BY 1;
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) INSERT INTO users SELECT 'u' || i, 'x' FROM n;
    INSERT INTO posts (at, author, text) SELECT '2024-10-01', name, 'Text ' || name FROM users;
"""


def as_application(script):
    with closing(sqlite3.connect(SOURCE)) as connection:
        connection.create_collation("backwards", lambda a, b: (a < b) - (a > b))
        connection.create_function("slug", 1, str.lower, deterministic=True)
        connection.create_function("regexp", 2, lambda *_: True, deterministic=True)
        connection.executescript(script)


def shell_dump():
    steps = f"{program('sqlite3')} {SOURCE} .dump | {program('zstd')} > plain.sql.zst"
    subprocess.run(steps, shell=True, check=True)
    return "plain.sql.zst"


def test_what_only_the_application_has_is_left_out_and_named(cli, carve):
    as_application(APPLICATION)
    said = carve(*FIRST).stderr
    for loss in ("the collation backwards in users", "slug() in posts", "the index by_slug"):
        assert loss in said
    cli("merge", OUT, "dumps")
    assert query(OUT, "PRAGMA integrity_check") == [("ok",)]
    assert query(OUT, "SELECT count(*) FROM users JOIN counts ON author = name") == [(500,)]
    assert ask(dump(1), "SELECT kept, token FROM posts WHERE author = 'u7'") == [("text u7", "t")]


def test_another_tools_dump_of_it_merges(cli):
    as_application(
        "CREATE TABLE t (id DEFAULT (randomblob(8)), a COLLATE backwards CHECK (slug(a) = a)); CREATE INDEX i ON t (slug(a));"
        "CREATE TRIGGER noisy AFTER INSERT ON t BEGIN SELECT 1; END; INSERT INTO t (a) VALUES ('x')"
    )
    assert "the index i; the trigger noisy." in cli("merge", OUT, shell_dump()).stderr
    assert query(OUT, "SELECT length(id), a FROM t") == [(8, "x")]


def test_text_that_is_not_utf8_keeps_its_bytes(cli, carve):
    script = b"""CREATE TABLE posts ("it's" TEXT PRIMARY KEY, at, b DEFAULT '\xe9'); -- \xe9
        INSERT INTO posts VALUES ('caf\xe9''s', '2024-10-01', 1), ('\xff', '\xff', 2);"""
    subprocess.run([program("sqlite3"), SOURCE], input=script, check=True)
    carve(*FIRST)
    for number, dumps in enumerate(["dumps", shell_dump()]):
        cli("merge", merged := Path(f"{number}.db"), dumps)
        sql = """SELECT typeof("it's"), hex("it's") FROM posts WHERE b = 1"""
        assert query(merged, sql) == [("text", b"caf\xe9's".hex().upper())]
    cli("export", "posts", "--data", merged, "-o", "posts.csv")
    assert "636166E92773" in Path("posts.csv").read_text()


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_database_in_utf16_is_carved(carve, journal):
    with closing(sqlite3.connect(SOURCE)) as connection:
        connection.executescript(
            f"PRAGMA encoding = 'UTF-16le'; PRAGMA journal_mode = {journal}; CREATE TABLE posts (at, text);"
            "INSERT INTO posts VALUES ('2024-10-01', 'é😀'), ('never', x'00')"
        )
        carve(*FIRST)
    assert ask(dump(1), "SELECT text FROM posts") == [("é😀",)]


@pytest.mark.parametrize("key", ["", "PRIMARY KEY", "INTEGER PRIMARY KEY"])
def test_a_table_may_have_2000_columns(cli, carve, key):
    change(f"CREATE TABLE posts (id {key}, at, {', '.join(f'c{n}' for n in range(1998))})")
    for number in (1, 2):
        change(f"INSERT INTO posts (id, at, c1997) VALUES ({number}, '2024-10-01', {number}.5)")
        carve(*FIRST), cli("merge", OUT, "dumps")
    assert query(OUT, "SELECT c1997 FROM posts") == [(1.5,), (2.5,)]


@pytest.mark.parametrize("calls", [[[1, 2]], [[1], [2]], [[2], [1]]])
def test_an_added_column_keeps_its_default_and_a_view_its_latest_form(cli, carve, calls):
    change(
        "CREATE TABLE posts (at); INSERT INTO posts VALUES ('2024-10-01'); CREATE VIEW shown AS SELECT 1"
    )
    carve(*FIRST)
    change(
        "ALTER TABLE posts ADD deleted INTEGER NOT NULL DEFAULT -1 CHECK (deleted < 2); ALTER TABLE posts ADD day AS (at || '!');"
        "INSERT INTO posts VALUES ('2024-10-02', 1); DROP VIEW shown; CREATE VIEW shown AS SELECT day, deleted FROM posts ORDER BY 1"
    )
    carve("--days", "2024-10-02")
    for days in calls:
        cli("merge", OUT, *map(dump, days))
    assert query(OUT, "SELECT * FROM shown") == [("2024-10-01!", -1), ("2024-10-02!", 1)]


def test_a_rule_that_earlier_rows_cannot_keep_is_named(cli, carve):
    change("CREATE TABLE posts (at); INSERT INTO posts VALUES ('2024-10-01')"), carve(*FIRST)
    change(
        "DROP TABLE posts; CREATE TABLE posts (at, n INT NOT NULL); INSERT INTO posts VALUES ('2024-10-02', 5)"
    )
    carve("--days", "2024-10-02")
    assert "part of `n INT NOT NULL` in posts" in cli("merge", OUT, "dumps").stderr
    assert query(OUT, "SELECT n FROM posts ORDER BY at") == [(None,), (5,)]
