"""Days whose rows share a key, or whose columns differ."""

import shlex
from pathlib import Path

import pytest

from tests.carving.support import FIRST, OUT, change, dump
from tests.helpers.support import query

SECOND = ("--days", "2024-10-02")
MEDIA = """
    CREATE TABLE posts (uri TEXT PRIMARY KEY, at);
    CREATE TABLE media (id INTEGER PRIMARY KEY, post REFERENCES posts);
    INSERT INTO posts VALUES ('a', '2024-10-01'); INSERT INTO media (post) VALUES ('a');
"""
REFILL = """
    DELETE FROM posts; DELETE FROM media;
    INSERT INTO posts VALUES ('b', '{}'); INSERT INTO media (post) VALUES ('b');
"""


def test_an_id_that_was_given_out_again_is_refused_and_both_remedies_work(cli, carve):
    change("CREATE TABLE posts (id INTEGER PRIMARY KEY, at)")
    for day in ("2024-10-01", "2024-10-02"):
        change(f"DELETE FROM posts; INSERT INTO posts (at) VALUES ('{day}')"), carve("--days", day)
    assert "Merge 2024-10-02 and the days after" in cli("merge", OUT, "dumps", status=1).stderr
    cli("merge", OUT, dump(1)), cli("merge", "later.db", dump(2))
    assert "--keep-latest" in cli("merge", OUT, "dumps", status=1).stderr
    assert query(OUT, "SELECT * FROM posts") == [(1, "2024-10-01")]
    cli("merge", OUT, "dumps", "--keep-latest")
    assert query(OUT, "SELECT * FROM posts") == [(1, "2024-10-02")]


@pytest.mark.parametrize("key", ["INTEGER PRIMARY KEY AUTOINCREMENT", "TEXT PRIMARY KEY"])
def test_a_key_that_is_never_given_out_again_is_one_row(cli, carve, key):
    change(f"CREATE TABLE posts (id {key}, at); INSERT INTO posts VALUES (1, '2024-10-01')")
    carve(*FIRST), change("UPDATE posts SET at = '2024-10-02'"), carve(*SECOND)
    assert "1 row moved" in cli("merge", OUT, "dumps").stderr
    assert query(OUT, "SELECT at FROM posts") == [("2024-10-02",)]


def test_a_linked_rows_id_that_was_given_out_again_loses_no_row(cli, carve):
    change(MEDIA), carve(*FIRST), change(REFILL.format("2024-10-01"))
    assert "given id 1 of media to another row" in carve(*FIRST, status=1).stderr
    change(REFILL.format("2024-10-02")), carve(*SECOND)
    assert "ids in media came twice" in cli("merge", OUT, "dumps", status=1).stderr


@pytest.mark.parametrize(
    ("of_column", "of_key", "expected"),
    [("NOCASE", "BINARY", [("a",), ("A",)]), ("BINARY", "NOCASE", [("A",)])],
)
def test_keys_are_compared_by_the_keys_collation(cli, carve, of_column, of_key, expected):
    change(f"CREATE TABLE posts (k COLLATE {of_column}, at, PRIMARY KEY (k COLLATE {of_key}))")
    for key, day in (("a", "2024-10-01"), ("A", "2024-10-02")):
        change(f"REPLACE INTO posts VALUES ('{key}', '{day}')"), carve("--days", day)
    cli("merge", OUT, "dumps")
    assert query(OUT, "SELECT k FROM posts ORDER BY at") == expected


@pytest.mark.parametrize("steps", [["dumps"], [dump(1), dump(2)], [dump(2), dump(1)]])
def test_days_merge_across_a_renamed_column_that_had_to_have_a_value(cli, carve, steps):
    change("CREATE TABLE posts (at NOT NULL, old NOT NULL ON CONFLICT FAIL DEFAULT NULL UNIQUE)")
    change("INSERT INTO posts VALUES ('2024-10-01', 1)"), carve(*FIRST)
    change("ALTER TABLE posts RENAME old TO new; INSERT INTO posts VALUES ('2024-10-02', 2)")
    carve(*SECOND)
    assert "NOT NULL on posts." in [cli("merge", OUT, step).stderr for step in steps][-1]
    assert query(OUT, "SELECT old, new FROM posts ORDER BY at") == [(1, None), (None, 2)]
    assert query(OUT, "SELECT name FROM pragma_table_info('posts') WHERE \"notnull\"") == [("at",)]
    assert query(OUT, "PRAGMA integrity_check") == [("ok",)]


def test_a_virtual_table_is_not_taken_for_a_missing_one(carve):
    change("CREATE VIRTUAL TABLE posts USING fts5(at)")
    assert "posts is a virtual table" in carve(*FIRST, status=2).stderr
    assert not list(Path("dumps").glob("*/*"))


def test_a_renamed_key_is_refused_and_the_remedy_works(cli, carve):
    change(MEDIA), carve(*FIRST)
    change("ALTER TABLE posts RENAME uri TO url; INSERT INTO posts VALUES ('b', '2024-10-02')")
    carve(*SECOND)
    assert "key of posts has changed" in cli("merge", OUT, "dumps", status=1).stderr
    carve(*FIRST, "--replace"), cli("merge", OUT, "dumps")
    assert query(OUT, "SELECT url FROM posts ORDER BY 1") == [("a",), ("b",)]


def test_a_columns_new_type_alters_no_value(cli, carve):
    change("CREATE TABLE posts (at, code INTEGER); INSERT INTO posts VALUES ('2024-10-01', 1)")
    carve(*FIRST), change("DROP TABLE posts; CREATE TABLE posts (at, code TEXT)")
    change("INSERT INTO posts VALUES ('2024-10-02', '007')"), carve(*SECOND)
    assert "type of posts.code has changed" in cli("merge", OUT, "dumps", status=1).stderr
    cli("merge", OUT, dump(2)), cli("merge", OUT, dump(1))
    assert query(OUT, "SELECT code FROM posts ORDER BY at") == [("1",), ("007",)]


def test_the_advised_options_work_for_a_name_with_a_space(carve):
    change("""CREATE TABLE "my users" (id); CREATE TABLE posts AS SELECT '2024-10-01' at, 1 user""")
    carve(*FIRST, "--link", 'posts.user="my users".id')
    advised = carve(*FIRST, status=1).stderr.partition("options (")[2].partition(")")[0]
    assert "1 skipped" in carve(*FIRST, *shlex.split(advised)).stderr
