"""What the commands print, and their exit statuses."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import pytest

from netstrata.tasks.cli import main
from tests.helpers.samples import BRIDGES, BROKER, archive, descriptor, loose, window
from tests.helpers.support import ROOT, call, content, file_of, finish, outputs, program

NAME = f"{BROKER}.tar.xz"


def test_the_demo_says_that_it_is_made_up_and_has_no_log_noise():
    result = call("netstrata", "demo")
    assert "made up" in result.stderr
    assert "uploaded" in result.stdout
    for noise in ("INFO", "DEBUG", "Luigi", "Warning", "\x1b"):
        assert noise not in result.stdout + result.stderr
    call("netstrata", "verify", "netstrata-demo/store")


def test_a_terminal_gets_progress_bars():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    shown = b""
    with subprocess.Popen(
        [program("netstrata"), "demo"], stderr=theirs, stdout=subprocess.DEVNULL, env=environment
    ):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 1 << 16):
                shown += chunk
    os.close(ours)
    assert "━" in shown.decode()
    assert b"%" in shown


def test_help_loads_nothing_heavy():
    script = (
        "import sys, tasks.cli; print({'luigi', 'boto3', 'stem', 'msgspec'} & sys.modules.keys())"
    )
    assert call(Path(sys.executable).name, "-c", script).stdout == "set()\n"


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_command_and_option_is_documented(name):
    assert f"netstrata {name}" in (ROOT / "docs" / "commands.md").read_text()
    pages = [path.read_text() for path in ROOT.glob("docs/*.md")]
    about_it = "".join(page for page in pages if f"netstrata {name}" in page)
    if "series.md#choosing-rows" in about_it and name not in ("build", "run", "pull"):
        about_it += (ROOT / "docs" / "series.md").read_text()
    for option in main.get_command(None, name).get_params(click.Context(main))[:-1]:
        assert all(word in about_it for word in option.opts if word.startswith("--")), option


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["build", "nothing"], "nothing does not exist"),
        (["build", NAME, "--months", "2022-11..2022-10"], "run backwards"),
        (["build", NAME, "--months", "10/2022"], "Write 2022-10"),
        (["build", NAME, "--months", "2021-01"], "nothing of 2021-01"),
        (["build", NAME, "--source", "tor"], "The sources are"),
        (["build", NAME, "--bridges", "no-such-group"], "The groups are: all, snowflake"),
        (["build", "--replace"], "needs the inputs"),
        (["build"], "Name the archives"),
        (["run", NAME, "--to", "data"], "is the data folder"),
        (["run", NAME, "--to", "s3://key:hunter2@bucket"], "Credentials go in"),
        (["clean", "--databases", "--dumps"], "Choose"),
    ],
)
def test_a_wrong_call_exits_2_and_builds_nothing(cli, words, message):
    archive(NAME, window())
    result = cli(*words, status=2)
    assert message in result.stderr
    assert "hunter2" not in result.output
    assert outputs() == []


def test_source_selects_and_settles_doubt(cli):
    loose("in/descriptors", descriptor()), loose("in/metrics.log", window())
    cli("build", "in", "--source", "snowflake-stats")
    assert not file_of(BRIDGES).exists()
    doubtful = loose("doubtful", "# notes\n" * 10_000, descriptor())
    cli("build", doubtful, status=1)
    cli("build", doubtful, "--source", "bridge-extra-infos")
    assert file_of(BRIDGES).exists()


def test_status_follows_a_partition(cli):
    def state(*words, status=0):
        (found,) = json.loads(cli("status", "--json", *words, status=status).stdout)["partitions"]
        return found["state"]

    archive(NAME, window())
    assert "netstrata build" in cli("status", status=1).stderr
    assert state(NAME, status=1) == "missing"
    cli("build", NAME)
    assert state() == state(NAME) == "built"
    cli("run")
    assert state() == state("--to", "store", status=1) == "verified"
    cli("run", "--to", "store")
    assert state("--to", "store") == "uploaded"
    assert state(loose("metrics.log", window()), status=1) == "stale"
    assert (
        "Missing of snowflakes: 2022-08..2022-09"
        in cli("status", "--months", "2022-08..2022-10", status=1).stderr
    )
    file_of(BROKER).write_bytes(b"damaged")
    assert state(status=1) == "damaged"


def test_clean_never_removes_the_last_copy(cli):
    cli("build", archive(NAME, window()))
    rows = content(BROKER)
    assert "Kept" in cli("clean", "--databases").stderr
    cli("run")
    cli("clean", "--databases")
    assert not file_of(BROKER).exists()
    assert "Kept" in cli("clean", "--dumps").stderr
    cli("build")
    cli("clean", "--dumps")
    assert not file_of(BROKER, ".sql.zst").exists()
    assert content(BROKER) == rows


def test_clean_removes_the_stages_of_an_unfinished_run(cli):
    finish("FactorIntervals", BROKER, archive(NAME, window()))
    assert outputs()
    cli("clean")
    assert outputs() == []
