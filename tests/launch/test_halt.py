"""`run --halt`, with a command that only leaves a file in the place of the one that powers off."""

from pathlib import Path

import pytest

from netstrata.tasks.cli.unattended import HALT_VARIABLE
from tests.helpers.samples import loose, window


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setenv(HALT_VARIABLE, "cp run.log halted")


@pytest.mark.parametrize(("content", "status"), [(window(), 0), ("no source's", 1)])
def test_it_halts_after_success_and_failure_once_the_log_is_whole(cli, content, status):
    cli("run", loose("a.log", content), "--halt", "--log", "run.log", status=status)
    assert '"command":"run"' in Path("halted").read_text().splitlines()[-1]
    assert Path("halted").read_text() == Path("run.log").read_text()


@pytest.mark.parametrize(
    ("words", "status"), [((), 0), (("--halt", "--dry-run"), 0), (("--halt", "--months", "x"), 2)]
)
def test_it_stays_on_unless_asked_and_after_a_wrong_call(cli, words, status):
    cli("run", loose("a.log", window()), "--log", "run.log", *words, status=status)
    assert not Path("halted").exists()


def test_a_command_that_is_missing_or_fails_is_told(cli, monkeypatch):
    monkeypatch.setenv(HALT_VARIABLE, "no-such-command")
    assert HALT_VARIABLE in cli("run", loose("a.log", window()), "--halt", status=2).stderr
    assert not Path("data").exists()
    monkeypatch.setenv(HALT_VARIABLE, "false")
    assert "still on" in cli("run", "a.log", "--halt", status=1).stderr
