"""Merging the dumps of one source, by `netstrata merge` and by the plain recipe."""

import shutil
from itertools import permutations
from pathlib import Path

import pytest

from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import descriptors
from tests.helpers.samples import BRIDGES, BROKER, FINGERPRINT, archive, descriptor, window
from tests.helpers.support import content, file_of, plain_recipe, query

OUT = Path("out.sqlite3")
RESTATED = descriptor(published="2022-10-11 00:00:00", dirreq_v3_reqs="cn=8")


@pytest.fixture
def dump_of(cli):
    def make(partition, *records):
        cli("run", archive(f"{partition}.tar", *records))
        return file_of(partition, ".sql.zst")

    return make


def test_any_order_and_any_batches_give_what_one_build_gives(cli, dump_of):
    months = {
        "2022-09": [*descriptors("2022-09", 2, instances=0), descriptor()],
        "2022-10": [*descriptors("2022-10", 2, instances=0), RESTATED],
        "2024-05": [descriptor(published="2022-10-11 00:00:00", dirreq_v3_reqs="us=8"), "junk\n"],
    }
    dumps = [dump_of(f"bridge-extra-infos-{month}", *records) for month, records in months.items()]
    cli(
        "build",
        archive(f"all/{BRIDGES}.tar", *(r for records in months.values() for r in records)),
        "--data",
        "whole",
    )
    expected = content(file_of(BRIDGES, data="whole"), without=["partitions", "rejects"])
    for first, *rest in permutations(dumps):
        OUT.unlink(missing_ok=True)
        cli("merge", OUT, first), cli("merge", OUT, *rest), cli("merge", OUT, "data")
        assert content(OUT, without=["partitions", "rejects"]) == expected
    assert query(OUT, "SELECT count(*) FROM partitions") == [(3,)]
    assert query(OUT, "PRAGMA foreign_key_check") == []
    schema = "SELECT name, sql FROM sqlite_schema ORDER BY 1"
    assert query(OUT, schema) == query(BRIDGES, schema)


def test_the_plain_recipe_keeps_the_first_copy_whole(dump_of):
    first, second = dump_of(BRIDGES, descriptor()), dump_of("bridge-extra-infos-2022-11", RESTATED)
    plain_recipe(OUT, first, second, first)
    assert query(OUT, "SELECT country, reqs FROM country_reqs") == [("ru", 75), ("us", 25)]
    assert content(OUT, without=["partitions", "descriptors", "samples"]) == content(
        BRIDGES, without=["partitions", "descriptors", "samples"]
    )


def test_the_plain_recipe_counts_no_null_type_twice(dump_of):
    other = window(snowflake_stats_end="2022-11-01 12:00:00 (86400 s)")
    plain_recipe(
        OUT,
        dump_of(BROKER, window()),
        dump_of("snowflakes-2022-11", window(snowflake_ips="DE=1"), other),
    )
    assert (
        query(OUT, "SELECT sum(unique_ips) FROM proxy_type")
        == query(OUT, "SELECT sum(unique_ips) FROM proxy_country")
        == [(200,)]
    )


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("fault", ["cut", "stray and cut", "other source", "after"])
def test_it_is_all_or_nothing(cli, dump_of, exists, fault):
    if exists:
        cli(
            "merge",
            OUT,
            dump_of("bridge-extra-infos-2022-09", descriptor(extra_info=f"old {FINGERPRINT}")),
        )
    before = exists and content(OUT)
    words = [
        dump_of(BRIDGES, descriptor()),
        last := dump_of("bridge-extra-infos-2022-11", RESTATED),
    ]
    if fault == "other source":
        words.append(dump_of(BROKER, window()))
    elif fault == "after":
        Path("after.sql").write_text("DELETE FROM dir_reqs; COMMIT; SELECT nonsense;")
        words += ["--after", "after.sql"]
    else:
        words[1] = Path(shutil.copy(last, "z.sql.zst")) if "stray" in fault else last
        words[1].write_bytes(last.read_bytes()[:-3])
    cli("merge", OUT, *words, status=1)
    assert (OUT.exists() and content(OUT)) == before
    assert not list(Path().glob(".out*"))


def test_a_file_of_another_kind_is_told_what_it_seems(cli):
    Path("rows.csv").write_text("a,b\n")
    assert "starts with 'a,b" in cli("merge", OUT, "rows.csv", status=1).stderr
    Path("app.db").touch(), query(Path("app.db"), "CREATE TABLE t (a)")
    assert "is an SQLite database" in cli("merge", OUT, "app.db", status=1).stderr


def test_a_wrong_target_is_refused(cli, dump_of):
    dump = dump_of(BROKER, window())
    assert "comes first" in cli("merge", dump, dump, status=2).stderr
    assert "partition's own" in cli("merge", file_of(BROKER), dump, status=2).stderr
    OUT.write_text("notes, and no database")
    assert "not a database" in cli("merge", OUT, dump, status=1).stderr
    assert OUT.read_text() == "notes, and no database"


def test_a_folder_that_was_only_built_merges_like_its_dumps(cli, dump_of):
    dump_of(BRIDGES, descriptor())
    cli("build", archive(f"more/{BRIDGES}.tar", descriptor(extra_info=f"new {FINGERPRINT}")))
    cli("build", archive("bridge-extra-infos-2022-11.tar", RESTATED))
    cli("merge", OUT, "data")
    cli("run"), cli("merge", "dumped.db", *Path("data").glob("*/*.zst"))
    assert content(OUT) == content(Path("dumped.db"))
    assert "sqlite3 out.sqlite3 .dump" in cli("merge", "other.db", OUT, status=2).stderr
