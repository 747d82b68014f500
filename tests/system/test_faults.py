"""Kills, full disks and runs at the same time."""

import os
import shutil
import signal
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import descriptors
from tests.helpers.samples import BRIDGES, archive, descriptor, loose
from tests.helpers.support import call, file_of, outputs, program, query

NAME = f"{BRIDGES}.tar.xz"

# Every output appears by a rename, so dying before and after each one covers every state.
KILLED_AT_RENAME = """
import os, signal, sys
from tasks.cli import main
left, rename = int(sys.argv.pop(1)), os.replace
def count():
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
def replace(*paths):
    count(), rename(*paths), count()
os.replace = replace
main()
"""


def dumps(*folders):
    return [path.read_bytes() for folder in folders for path in Path(folder).glob("*/*.sql.zst")]


def test_a_rerun_after_a_kill_at_any_rename_gives_the_same_files(cli):
    first = loose("first", descriptor())
    run = ["run", archive(NAME, *descriptors("2022-10", 1, instances=0)), "--to", "store"]
    cli("run", first, "--to", "store")
    shutil.copytree("data", "start/data"), shutil.copytree("store", "start/store")
    cli(*run)
    expected = outputs("data"), outputs("store"), dumps("data", "store")

    for moment in range(100):
        shutil.rmtree("data"), shutil.rmtree("store")
        shutil.copytree("start", ".", dirs_exist_ok=True)
        killed = subprocess.run(
            [sys.executable, "-c", KILLED_AT_RENAME, str(moment), *run], capture_output=True
        )
        if killed.returncode == 0:
            break
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        cli("verify", "store")  # readers get the old version or the new
        cli(*run)
        assert (outputs("data"), outputs("store"), dumps("data", "store")) == expected, moment
    assert 20 < moment < 99


def test_a_pull_that_was_killed_at_any_rename_ends_with_the_same_files(cli):
    cli("run", loose("first", descriptor()), "--to", "store")
    for moment in range(100):
        shutil.rmtree("pulled", ignore_errors=True)
        pull = ["pull", "store", "--data", "pulled"]
        killed = subprocess.run(
            [sys.executable, "-c", KILLED_AT_RENAME, str(moment), *pull], capture_output=True
        )
        cli(*pull)
        assert (outputs("pulled"), dumps("pulled")) == (outputs("data"), dumps("data")), moment
        if killed.returncode == 0:
            break
    assert 5 < moment < 99


def test_too_little_space_is_refused_before_the_work(cli, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("usage", "free")(100))
    assert "free space is needed" in cli("run", archive(NAME, descriptor()), status=1).stderr
    assert outputs() == []


@pytest.fixture
def small_disk(tmp_path):
    """Mounts ./disk in memory, and returns a function that sets its size."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        [program("mount"), "-t", "tmpfs", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk takes root")
    yield lambda kilobytes: call("mount", "-o", f"remount,size={kilobytes}k", disk)
    call("umount", "--lazy", disk)


def test_a_disk_that_fills_up_at_any_step_loses_nothing(cli, small_disk, monkeypatch):
    path = archive(NAME, *descriptors("2022-10", 6, instances=0))
    cli("run", path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("usage", "free")(10**12))
    run = ("run", path, "--data", "disk/data", "--to", "disk/store")
    for kilobytes in (16, 64, 200, 400, 600):
        small_disk(kilobytes)
        assert "the disk is full" in cli(*run, status=1).stderr
        assert not list(Path("disk").rglob("*.draft"))
    small_disk(10_000)
    cli(*run)
    assert dumps("disk/store") == dumps("data")


def test_a_read_only_folder_can_be_read_and_says_so_when_written(cli, small_disk):
    data = ("--data", "disk/data")
    cli("run", archive(NAME, descriptor()), *data)
    call("mount", "-o", "remount,ro", "disk")
    for words in (["status"], ["run", NAME], ["series", "bandwidth-multi", "--bridges", "all"]):
        cli(*words, *data)
    cli("verify", "disk/data")
    for words in (
        ["build", loose("more", descriptor())],
        ["run", "--to", "disk/store"],
        ["export", "-o", "disk/tables"],
    ):
        assert "Read-only" in cli(*words, *data, status=1).stderr


def test_runs_at_the_same_time_all_add_their_rows():
    inputs = [loose(f"input-{n}", descriptor(extra_info=f"n{n % 3} {n % 3:040}")) for n in range(5)]
    commands = [[program("netstrata"), "run", path, "--to", "store"] for path in inputs]
    runs = [
        subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL)
        for command in commands
    ]
    for run in runs:
        errors = run.communicate()[1]
        assert run.returncode == 0, errors
    assert query(BRIDGES, "SELECT count(*) FROM descriptors") == [(3,)]
    assert dumps("store") == [file_of(BRIDGES, ".sql.zst").read_bytes()]
    assert len(outputs()) == 4


def test_a_file_in_place_of_a_folder_gets_a_message(cli):
    loose("data/bridge-extra-infos")
    assert "bridge-extra-infos" in cli("build", archive(NAME, descriptor()), status=1).stderr


def test_time_zone_and_locale_change_nothing(cli):
    cli("run", archive(NAME, descriptor()))
    environment = os.environ | {"TZ": "Pacific/Kiritimati", "LC_ALL": "C", "PYTHONUTF8": "0"}
    call("netstrata", "run", NAME, "--data", "other", env=environment)
    assert dumps("other") == dumps("data")
