"""Machines that share only a luigid and a bucket: here, processes with folders of their own."""

import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from luigi.rpc import RemoteScheduler

from netstrata import tasks
from netstrata.pipeline.core.times import month_range
from netstrata.pipeline.sources.tor.snowflakes.demo import windows
from tests.helpers.samples import BROKER, archive, loose, window
from tests.helpers.servers import write_index
from tests.helpers.support import outputs, program, query

MONTHS = "2022-05..2022-10"


@pytest.fixture
def collector(web):
    for month in month_range(MONTHS):
        archive(f"collector/archive/snowflakes-{month}.tar.xz", *windows(month))
    write_index("collector")
    return web("collector")


@pytest.fixture
def machine(collector, luigid, new_bucket):
    store, started = f"s3://{new_bucket('minio')}/tor", []

    def start(name):
        Path(name).mkdir()
        words = [
            "run",
            "--months",
            MONTHS,
            "--collector",
            collector.url,
            "--to",
            store,
            "--scheduler",
            luigid,
        ]
        command = [
            program("netstrata"),
            *words,
            "--data",
            Path(name, "data").absolute(),
            "--workers",
            "1",
            "--json",
        ]
        started.append(
            subprocess.Popen(command, cwd=name, stdout=subprocess.PIPE, start_new_session=True)
        )
        return started[-1]

    start.store = store
    yield start
    for process in started:
        process.kill()
        process.communicate()


def worked_on(process):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0, output
    results = json.loads(output)["partitions"]
    assert {result["state"] for result in results} == {"uploaded"}
    return [result["partition"] for result in results if result["steps_run"]]


def test_machines_divide_the_partitions(cli, collector, machine, luigid, tmp_path):
    both_have_begun = threading.Barrier(2, timeout=60)
    collector.faults = [("tar.xz", both_have_begun.wait)] * 2
    one, two = map(worked_on, [machine("one"), machine("two")])
    assert one
    assert two
    assert sorted(one + two) == [f"snowflakes-{month}" for month in month_range(MONTHS)]
    assert collector.count("tar.xz") == 6
    cli("verify", machine.store)

    shown = RemoteScheduler(luigid).task_list("", "")
    assert [task["name"] for task in shown.values()] == ["netstrata.PublishPartition"] * 6
    assert all(
        task["status_message"].startswith("upload") and task["progress_percentage"] is not None
        for task in shown.values()
    )
    assert str(tmp_path) not in json.dumps(shown)
    assert worked_on(machine("three")) == []
    assert outputs("three") == []


def test_a_killed_machines_partition_is_finished_by_another(cli, collector, machine):
    has_begun, is_killed = threading.Event(), threading.Event()
    collector.faults = [("tar.xz", lambda: (has_begun.set(), is_killed.wait(60)))]
    doomed = machine("doomed")
    assert has_begun.wait(60)
    survivor = machine("survivor")
    os.killpg(doomed.pid, signal.SIGKILL)
    is_killed.set()
    assert len(worked_on(survivor)) == 6
    cli("verify", machine.store)


def test_a_new_machine_adds_to_what_is_published(cli, collector):
    run = ("run", "--months", "2022-10", "--collector", collector.url, "--to", "store")
    cli(*run, "--data", "gone")
    loose(
        "collector/recent/2022-10-31-23-00-00-snowflake-stats",
        window(snowflake_stats_end="2022-10-31 23:00:00 (60 s)"),
    )
    write_index("collector")
    cli(*run)
    assert query(BROKER, "SELECT count(*) FROM intervals") == [(32,)]
    assert collector.count("tar.xz") == 1


def test_a_partition_is_named_by_its_content_and_not_its_paths(monkeypatch, tmp_path):
    def ids(folder, record):
        monkeypatch.chdir(archive(tmp_path / folder / f"{BROKER}.tar", record).parent)
        asked = {"partition": BROKER, "inputs": [os.getcwd()], "data": folder, "to": "s3://bucket"}
        return tasks.PublishPartition(**asked).task_id

    assert ids("a", window()) == ids("b", window()) != ids("c", window(snowflake_ips="DE=1"))


def test_an_absent_luigid_is_named(cli, web):
    url = web(".").url
    assert (
        "No luigid answers"
        in cli("build", archive(f"{BROKER}.tar", window()), "--scheduler", url, status=1).stderr
    )
