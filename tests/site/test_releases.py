"""A release stays as it was, whatever is published later."""

import json
from functools import partial
from pathlib import Path
from unittest import mock

import pytest

from netstrata.pipeline.stores import open_store, releases
from tests.helpers.samples import BROKER, loose, window
from tests.helpers.support import call, content, file_of


def publish(cli, store, *days, month=10):
    windows = (window(snowflake_stats_end=f"2022-{month}-{day} 12:00:00 (86400 s)") for day in days)
    return cli("run", loose(f"{month}-{days[-1]}.log", *windows), "--to", store)


def dumps(store):
    return [key for key in open_store(store).sizes("snowflakes/") if key.endswith(".zst")]


@pytest.mark.parametrize("store", ["folder", "minio"], indirect=True)
def test_its_dumps_are_kept_and_pull_gets_exactly_them(cli, store):
    publish(cli, store, 10)
    then = content(file_of(BROKER))
    cli("release", "paper-1.0", "--to", store)
    publish(cli, store, 11)
    publish(cli, store, 12)
    assert len(dumps(store)) == 2
    assert "upload" not in cli("run", "--to", store).output
    publish(cli, store, 10, month=11)

    cli("pull", store, "--release", "paper-1.0", "--data", "paper")
    assert content(file_of(BROKER, data="paper")) == then != content(file_of(BROKER))
    assert len(list(Path("paper/snowflakes").glob("*.sqlite3"))) == 1
    cli("verify", f"{store}/releases/paper-1.0.json")


def test_it_is_never_mixed_with_local_rows_and_never_changes(cli, web):
    publish(cli, "store", 10)
    publish(cli, "store", 10, month=11)
    then = content(file_of(BROKER))
    for _ in range(2):
        result = cli("release", "paper", "--to", "store", "--months", "2022-10", "--json")
        assert json.loads(result.stdout)["partitions"] == 1
    publish(cli, "store", 11)
    assert "never changes" in cli("release", "paper", "--to", "store", status=1).stderr

    cited = f"{web('store').url}/releases/paper.json"
    assert "the release lacks" in cli("pull", cited, status=1).output
    cli("pull", cited, "--replace")
    assert content(file_of(BROKER)) == then


def test_giving_it_up_frees_its_dumps_and_a_damaged_one_frees_none(cli):
    publish(cli, "store", 10)
    cli("release", "paper", "--to", "store")
    publish(cli, "store", 11)
    Path("store/releases/paper.json").write_text("{")
    assert "not a readable release" in cli("run", "--to", "store", status=1).output
    assert len(dumps("store")) == 2
    Path("store/releases/paper.json").unlink()
    cli("run", "--to", "store")
    assert len(dumps("store")) == 1


def test_a_partition_that_is_replaced_meanwhile_leaves_no_broken_release(cli):
    publish(cli, "store", 10)
    write = releases.write

    def overtaken(*arguments):
        publish(partial(call, "netstrata"), "store", 11)
        write(*arguments)

    with mock.patch.object(releases, "write", overtaken):
        assert "Run again" in cli("release", "paper", "--to", "store", status=1).stderr
    assert releases.names(open_store("store")) == []


def test_wrong_names_and_a_changed_copy_are_explained(cli):
    publish(cli, "store", 10)
    cli("release", "../paper", "--to", "store", status=2)
    assert (
        "nothing of 2021-01"
        in cli("release", "a", "--to", "store", "--months", "2021-01", status=1).stderr
    )
    assert "no release 'paper'" in cli("pull", "store", "--release", "paper", status=1).output
    cli("release", "paper", "--to", "store")
    next(Path("store/frozen").glob("*.json")).write_text("{}")
    result = cli("pull", "store", "--release", "paper", "--data", "paper", status=1)
    assert "is missing or has changed" in result.output
