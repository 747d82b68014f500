"""A source that gains, changes and loses rows, during a run and between runs."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from netstrata.pipeline.carving import making
from tests.carving.support import FIRST, OUT, SOURCE, ask, books, change, dump
from tests.helpers.support import ROOT, content, query

POSTS = """
    CREATE TABLE users (did TEXT PRIMARY KEY, handle UNIQUE);
    CREATE TABLE posts (id INTEGER PRIMARY KEY, at, author REFERENCES users, text);
    CREATE TABLE likes (post REFERENCES posts, kind);
    INSERT INTO users VALUES ('a', 'ann'), ('b', 'bo');
    INSERT INTO posts VALUES (1, '2024-10-01 01:00', 'a', 'one'), (2, '2024-10-01 02:00', 'b', 'two'),
        (3, '2024-10-02', 'b', 'three'), (4, '2024-10-02', 'c', 'four');
    INSERT INTO likes VALUES (1, 'up'), (1, 'up'), (2, 'up');
"""
BOTH = ("--days", "2024-10-01..2024-10-02")
LATE = "INSERT INTO posts VALUES (9, '2024-10-01 23:00', 'b', 'late');"
PRUNE = "DELETE FROM posts WHERE id = 1; DELETE FROM likes WHERE post = 1; DELETE FROM users WHERE did = 'a';"


def ids(file):
    return [row[0] for row in ask(file, "SELECT id FROM posts")]


def set_aside():
    return sorted(Path("dumps/replaced").rglob("*.zst"))


@pytest.mark.parametrize("key", ["uri TEXT PRIMARY KEY", "uri UNIQUE, id INTEGER PRIMARY KEY"])
def test_rows_that_a_live_writer_saves_again_after_the_scan_are_carved(carve, monkeypatch, key):
    with closing(sqlite3.connect(SOURCE, isolation_level=None)) as writer:
        writer.executescript(f"PRAGMA journal_mode = WAL; CREATE TABLE posts (at, {key})")
        save = "INSERT OR REPLACE INTO posts (at, uri) VALUES (?, ?)"
        rows = [(f"2024-10-0{1 + number % 2}", str(number)) for number in range(6)]
        writer.executemany(save, rows)
        make = making.carve
        monkeypatch.setattr(
            making, "carve", lambda *given: (writer.executemany(save, rows[:3]), make(*given))
        )
        carve(*BOTH)
    found = [ask(dump(day), "SELECT at, uri FROM posts ORDER BY uri") for day in (1, 2)]
    assert found == [rows[::2], rows[1::2]]


def test_late_rows_join_their_day_and_pruned_ones_stay(cli, carve):
    change(POSTS), carve(*BOTH)
    assert books(1)[0] | {"rows": None} == {
        "read": 9,
        "stored": 7,
        "repeats": 0,
        "conflicts": 0,
        "skipped": {"of another day": 2},
        "rejected": 0,
        "rows": None,
    }
    change(PRUNE + LATE)
    assert "1 processed, 1 skipped" in carve(*BOTH).stderr
    assert ids(dump(1)) == [1, 2, 9]
    assert ask(dump(1), "SELECT count(*) FROM likes UNION ALL SELECT count(*) FROM users") == [
        (3,),
        (2,),
    ]
    assert [(each["stored"], each["repeats"]) for each in books(1)] == [(4, 0), (4, 3), (0, 7)]
    assert set_aside() == []
    cli("verify", "dumps")


@pytest.mark.parametrize(
    ("late", "day", "table", "count"),
    [
        ("INSERT INTO likes VALUES (1, 'up')", 1, "likes", 4),
        ("INSERT INTO users VALUES ('c', 'cy')", 2, "users", 2),
    ],
)
def test_a_linked_row_can_be_late_too(carve, late, day, table, count):
    change(POSTS), carve(*BOTH), change(late)
    assert "1 processed, 1 skipped" in carve(*BOTH).stderr
    assert ask(dump(day), f"SELECT count(*) FROM {table}") == [(count,)]


@pytest.mark.parametrize(
    "script",
    [
        PRUNE,
        "DELETE FROM posts",
        "UPDATE posts SET text = 'x'",
        "UPDATE likes SET kind = 'down'",
        "VACUUM",
    ],
)
def test_without_late_rows_a_dump_stays_as_it_is(carve, script):
    change(POSTS), carve(*BOTH), change(script)
    before = dump(1).read_bytes()
    assert "0 processed, 2 skipped" in carve(*BOTH).stderr
    assert dump(1).read_bytes() == before


def test_the_earlier_version_of_a_row_is_set_aside_when_late_rows_come(carve):
    change(POSTS), carve(*FIRST)
    change(
        f"{LATE} UPDATE posts SET text = 'edited' WHERE id = 1; UPDATE likes SET kind = 'down' WHERE post = 2"
    )
    assert "is kept in dumps/replaced" in carve(*FIRST).stderr
    assert ask(dump(1), "SELECT text FROM posts") == [("edited",), ("two",), ("late",)]
    assert ask(dump(1), "SELECT kind FROM likes") == [("up",), ("up",), ("down",)]
    assert (books(1)[1]["conflicts"], books(1)[1]["skipped"]) == (1, {"superseded": 1})
    assert ask(*set_aside(), "SELECT text FROM posts") == [("one",), ("two",)]


def test_rows_without_a_key_survive_their_numbers_being_given_out_again(carve):
    change(
        "CREATE TABLE posts (at, id); INSERT INTO posts VALUES ('2024-10-01', 1), ('2024-10-01', 2)"
    )
    carve(*FIRST)
    change("DELETE FROM posts; INSERT INTO posts VALUES ('2024-10-01', 3)")
    carve(*FIRST)
    assert sorted(ids(dump(1))) == [1, 2, 3]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "DELETE FROM posts; INSERT INTO posts (at) VALUES ('2024-10-01 23:00')",
            "given id 1 of posts",
        ),
        (f"{PRUNE} {LATE} UPDATE users SET handle = 'ann'", "a unique value"),
    ],
)
def test_rows_that_cannot_stand_together_are_refused_and_replace_keeps_the_old(
    carve, script, message
):
    change(POSTS), carve(*FIRST), change(script)
    assert message in carve(*FIRST, status=1).stderr
    assert ids(dump(1)) == [1, 2]
    carve(*FIRST, "--replace")
    assert ids(*set_aside()) == [1, 2] != ids(dump(1))


def test_replace_drops_what_a_rerun_kept_and_mends_a_damaged_dump(cli, carve):
    change(POSTS), carve(*FIRST), change(PRUNE + LATE), carve(*FIRST)
    carve(*FIRST, "--replace")
    assert (ids(dump(1)), ids(*set_aside())) == ([2, 9], [1, 2, 9])
    cli("merge", OUT, "dumps")
    assert query(OUT, "SELECT id FROM posts") == [(2,), (9,)]
    dump(1).write_bytes(dump(1).read_bytes()[:-1])
    assert "--replace" in carve(*FIRST, status=1).stderr
    carve(*FIRST, "--replace")
    cli("verify", "dumps")
    cli("clean", "--replaced", "--data", "dumps")
    assert set_aside() == []


def test_a_nightly_run_catches_up_on_the_days_before(carve):
    days = [datetime.now(UTC).date() - timedelta(back) for back in (5, 4, 3, 2, 1)]

    def post(*numbers):
        change("CREATE TABLE IF NOT EXISTS posts (id INTEGER PRIMARY KEY, at)")
        for number in numbers:
            query(SOURCE, "INSERT INTO posts (at) VALUES (?)", str(days[number]))

    post(0, 1, 2), carve("--days", f"{days[1]}..{days[3]}"), post(0, 1, 3, 4)
    lines = carve().stdout.splitlines()[1:]
    assert [line.split()[:3] for line in lines] == [
        [str(days[number]), "processed", rows] for number, rows in ((1, "2"), (3, "1"), (4, "1"))
    ]


def test_a_nightly_run_publishes_no_day_from_before_the_first_upload(carve):
    days = [datetime.now(UTC).date() - timedelta(back) for back in (3, 2, 1)]
    change("CREATE TABLE posts (at);" + "".join(f"INSERT INTO posts VALUES ('{d}');" for d in days))
    carve("--days", days[0]), carve("--days", days[1], "--upload", "store")
    change("INSERT INTO posts SELECT * FROM posts"), carve("--upload", "store")
    published = sorted(Path("store").glob("*/*.zst"))
    assert [ask(each, "SELECT * FROM posts") for each in published] == [
        [(str(day),)] * 2 for day in days[1:]
    ]


def test_late_rows_join_a_day_that_the_first_release_carved_and_merged(cli, carve):
    stored = ROOT / "tests/stored/0.1.0"
    shutil.copytree(stored / "dumps", "dumps"), shutil.copy(stored / "merged.sqlite3", OUT)
    change("CREATE TABLE posts (id INTEGER PRIMARY KEY, at, score)")
    carve(*FIRST, "--upload", "store")
    change("INSERT INTO posts VALUES (2, '2024-10-01', 0)")
    carve(*FIRST, "--upload", "store"), cli("merge", OUT, "dumps")
    assert ids(*Path("store").glob("*/*.zst")) == [1, 2]
    assert query(OUT, "SELECT id FROM posts") == [(1,), (2,)]


def test_published_rows_are_kept_and_can_be_pulled(cli, carve):
    change(POSTS), carve(*FIRST, "--upload", "store")
    shutil.rmtree("dumps"), change(PRUNE + LATE)
    carve(*FIRST, "--upload", "store")
    cli("pull", "store", "--data", "pulled")
    assert ids(Path("pulled", *dump(1).parts[1:])) == [1, 2, 9]
    change("INSERT INTO posts (at) VALUES ('2024-10-01')")
    carve(*FIRST, "--upload", "store")
    assert ids(*Path("store").glob("*/*.zst")) == [1, 2, 9, 10]


def test_work_files_are_for_their_owner_alone(carve, monkeypatch):
    change(POSTS), carve(*FIRST), change(LATE)
    modes, verify = [], making.verify

    def look(*given, **named):
        paths = Path("dumps/.scratch").iterdir()
        modes.extend(path.stat().st_mode & 0o777 for path in paths)
        return verify(*given, **named)

    monkeypatch.setattr(making, "verify", look)
    carve(*FIRST)
    assert modes == [0o600] * 6


@pytest.mark.parametrize("named", ["dumps", dump(1)])
@pytest.mark.parametrize("words", [[], ["--replace"]])
def test_merging_a_day_again_gives_what_a_fresh_merge_does(cli, carve, named, words):
    change(POSTS), carve(*BOTH), cli("merge", OUT, "dumps")
    change(f"{PRUNE} {LATE} UPDATE users SET handle = 'new'"), carve(*FIRST, *words)
    said = cli("merge", OUT, named).stderr
    cli("merge", "fresh.db", "dumps")
    assert content(OUT) == content(Path("fresh.db"))
    if words:
        assert f"{OUT}.dropped-1" in said
        assert query(Path(f"{OUT}.dropped-1"), "SELECT id FROM posts") == [(1,)]


def test_a_day_carved_anew_is_not_merged_without_the_others(cli, carve):
    change(POSTS), carve(*BOTH), cli("merge", OUT, "dumps")
    change(PRUNE), carve(*FIRST, "--replace"), dump(2).rename(moved := "2024-10-02.sql.zst")
    assert "takes the dump of 2024-10-02 too" in cli("merge", OUT, "dumps", status=1).stderr
    cli("merge", OUT, "dumps", moved)
    assert query(OUT, "SELECT id FROM posts") == [(2,), (3,), (4,)]


def test_another_collectors_dump_of_the_same_day_only_adds(cli, carve):
    change(POSTS), carve(*FIRST), cli("merge", OUT, "dumps")
    change(PRUNE + LATE), carve(*FIRST, "--out", "others"), cli("merge", OUT, "others")
    assert query(OUT, "SELECT id FROM posts") == [(1,), (2,), (9,)]


LONG_LIVED = """
import luigi, sqlite3
from netstrata.tasks import Carve
task = Carve(source="source.db", table="posts", column="at", out="dumps", days="2024-10-01")
source = sqlite3.connect("source.db", isolation_level=None)
for workers in (1, 1, 2):
    source.execute("INSERT INTO posts (at) VALUES ('2024-10-01')")
    assert luigi.build([task], local_scheduler=True, workers=workers)
assert task.complete()
source.execute("INSERT INTO posts (at) VALUES ('2024-10-01')")
assert not task.complete()
"""


def test_each_build_of_one_program_finds_the_late_rows():
    change(POSTS)
    subprocess.run([sys.executable, "-c", LONG_LIVED], check=True)
    assert ids(dump(1)) == [1, 2, 5, 6, 7]
