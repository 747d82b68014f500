"""Alerts, as cron gets them one morning at a time."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from netstrata.pipeline.demo.stories import SURGE_AND_BLOCK
from netstrata.pipeline.sources.tor.bridge_extra_infos.demo import descriptors
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE_02
from tests.helpers.changes import during, published, reports
from tests.helpers.figures import build, date
from tests.helpers.samples import FINGERPRINT, loose
from tests.helpers.servers import Server, running
from tests.helpers.support import call


class Hook(Server):
    def __init__(self):
        super().__init__()
        self.bodies = []

    def answer(self, _request, body):
        self.bodies.append(json.loads(body))
        return 200, {}, b""


@pytest.fixture
def hook():
    with running(Hook()) as server:
        yield server


@pytest.fixture
def told(cli):
    def run(day, *words, **options):
        result = cli("alerts", "--json", "--today", date(day), *words, **options)
        alerts = map(json.loads, result.stdout.splitlines())
        return [(each["subject"], each["kind"], each["status"]) for each in alerts]

    return run


def test_the_demos_block_and_outage_are_each_told_once_and_again_when_they_end(cli):
    """China is blocked from 10-17 to 10-22, and a bridge is silent from 10-06 to 10-09."""
    mornings = defaultdict(list)
    for _, content in descriptors("2022-10", bridges=0, instances=2, story=SURGE_AND_BLOCK):
        day, hour = map(int, re.search(rb"published 2022-10-(\d\d) (\d\d)", content).groups())
        mornings[max(6, day + (hour >= 6))].append(content.decode())  # cron runs at 06:00
    printed = {}
    for day in range(6, 30):
        build(loose(f"morning-{day}", *mornings[day]))
        result = cli("alerts", "--today", date(day))
        assert bool(result.stderr) == (day == 6)  # at first, too little history to judge
        printed |= {day: result.stdout} if result.stdout else {}
    assert list(printed) == [8, 10, 18, 27]
    assert printed[8] == f"Stopped: nothing has come from bridge {SNOWFLAKE_02} since 2022-10-05.\n"
    assert printed[10].startswith(f"Ended: bridge {SNOWFLAKE_02} is reporting again")
    assert re.fullmatch(r"cn: snowflake users fell \d\d% since 2022-10-1[67], .*\n", printed[18])
    assert re.fullmatch(
        r"Ended: cn: snowflake users fell \d\d% from .* to 2022-10-22, \d days.\n", printed[27]
    )


def test_one_instance_of_an_operators_own_bridge_stops(told):
    both = [
        *reports(days=range(1, 12), of=FINGERPRINT),
        *reports(days=range(1, 9), of=FINGERPRINT, by="second"),
    ]
    build(loose("in", *both), bridges=FINGERPRINT)
    assert told(12) == [(f"instance second of bridge {FINGERPRINT}", "silence", "began")]
    assert told(13) == []


def test_data_that_stops_arriving_is_told_once_and_again_when_it_is_back(told):
    build(published("relay", during(0, 0, 1), days=range(1, 21)))
    source = "the source tor-metrics"
    assert [told(day) for day in (24, 25, 26)] == [[], [(source, "silence", "began")], []]
    build(published("relay", during(0, 0, 1), days=range(1, 26)))
    assert told(27) == [(source, "silence", "ended")]


def test_each_choice_of_filters_is_told_on_its_own_whatever_the_range(told):
    build(published("relay", during(20, 25, 0.1)))
    block = [("ir: direct users", "drop", "ended")]
    assert told(51, "--country", "ru") == []
    assert told(51, "--country", "ir,ru", "--months", "2022-11") == []
    assert told(51, "--country", "RU,ir", "--months", "2022-10") == block
    assert told(51, "--country", "ir,ru") == []
    assert told(51, "--country", "ir,ru", "--name", "second") == block
    assert told(51, "--months", "2022-10..2022-12", status=1) == block


def test_an_event_that_a_correction_undoes_is_withdrawn(told):
    build(published("relay", during(28, 30, 0.1), days=range(1, 31)))
    assert told(31) == [("ir: direct users", "drop", "began")]
    build(published("relay", during(0, 0, 1), days=range(1, 32)))
    assert [told(32), told(33)] == [[("ir: direct users", "drop", "withdrawn")], []]


@pytest.mark.parametrize("fault", [503, 302])
def test_a_webhook_that_failed_gets_its_alerts_later_and_its_url_stays_secret(
    cli, told, hook, fault
):
    build(published("relay", during(20, 25, 0.1, ["ir", "ru"]), ["ir", "ru", "us", "de", "fr"]))
    url = f"{hook.url}/secret-token"
    hook.faults = [("POST", lambda: None), ("POST", fault)]
    failed = cli("alerts", "--today", date(51), "--webhook", url, status=1)
    assert len(failed.stdout.splitlines()) == 2
    assert f"HTTP status {fault}" in failed.stderr
    assert len(hook.bodies) == 1

    assert told(52, "--webhook", url) == told(52, "--webhook", url) == []
    assert [each["text"] for each in hook.bodies] == failed.stdout.splitlines()
    kept = b"".join(path.read_bytes() for path in Path("data").rglob("*") if path.is_file())
    assert "secret-token" not in failed.output
    assert b"secret-token" not in kept


def test_the_luigi_task_posts_to_the_configured_webhook(hook):
    build(published("relay", during(20, 25, 0.1)))
    Path("luigi.cfg").write_text(f"[webhook]\nurl = {hook.url}/secret-token\n")
    words = f"--module netstrata.tasks Alerts --today {date(51)} --local-scheduler --workers 2"
    assert "secret-token" not in call("luigi", *words.split()).stderr
    assert [each["event"]["date"] for each in hook.bodies] == [date(20)]
    assert json.loads(Path("data/alerts/all/alerts.jsonl").read_text()) == hook.bodies[0]


def test_wrong_calls_and_a_damaged_journal_are_explained(cli, told):
    build(published("relay", during(20, 25, 0.1)))
    for wrong in (
        ["--webhook", "hooks.example/secret"],
        ["--today", "soon"],
        ["--name", "../up"],
        ["--test", "tor"],
    ):
        assert "secret" not in cli("alerts", *wrong, status=2).output
    assert len(told(51)) == 1
    Path("data/alerts/all/alerts.jsonl").write_text("{")
    assert "Remove its folder" in cli("alerts", status=1).stderr
    Path("data/alerts/all").rename("gone")
    assert len(told(51)) == 1
