"""The tasks under Luigi's own launcher, under luigid, and in someone else's pipeline."""

import json
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import luigi
import pytest
from luigi.rpc import RemoteScheduler

from netstrata import tasks
from tests.helpers.samples import BRIDGES, BROKER, FINGERPRINT, archive, descriptor, loose, window
from tests.helpers.support import ROOT, call, file_of, manifest, outputs

CHAIN = [
    "ParseDescriptors",
    "FactorIntervals",
    "BuildDatabase",
    "DumpDatabase",
    "VerifyDump",
    "UploadDump",
]


@pytest.fixture
def inputs():
    archive(f"in/{BRIDGES}.tar.xz", descriptor()), archive(f"in/{BROKER}.tar.xz", window())
    return ["in"]


def launch(task, *words, status=0):
    return call(
        "luigi", "--module", "netstrata.tasks", task, "--local-scheduler", *words, status=status
    )


def test_each_task_makes_its_declared_outputs_from_the_one_before(inputs):
    before = None
    for name in CHAIN:
        task = getattr(tasks, name)(partition=BRIDGES, inputs=inputs)
        assert not before or before in task.requires()
        assert not task.complete()
        assert task.resources
        assert task.priority > (before.priority if before else 0)
        task.run()
        assert task.complete()
        assert task.output()
        assert all(target.exists() for target in task.output().values())
        before = task
    assert len(outputs("data/store")) == 3


@pytest.mark.parametrize("has_example_configuration", [False, True])
def test_the_launcher_runs_everything(inputs, has_example_configuration):
    if has_example_configuration:
        shutil.copy(ROOT / "luigi.cfg", ".")
    launch("Run", "--inputs", json.dumps(inputs), "--to", "store", "--workers", 2)
    assert len(outputs("store")) == 5
    assert "Did not run any tasks" in launch("Run", "--to", "store").stderr


def test_the_launcher_exits_1_with_a_message(inputs):
    Path(f"in/{BRIDGES}.tar.xz").write_text("<html>")
    assert "web page" in launch("Build", "--inputs", json.dumps(inputs), status=1).stderr
    assert file_of(BROKER).exists()
    assert "does not exist" in launch("Build", "--inputs", '["nothing"]', status=1).stderr
    assert "not a partition" in launch("VerifyDump", "--partition", "2022-10", status=1).stderr


def test_another_pipeline_can_require_a_task(inputs):
    class Count(luigi.Task):
        def requires(self):
            return tasks.BuildDatabase(partition=BROKER, inputs=inputs)

        def output(self):
            return luigi.LocalTarget("size")

        def run(self):
            Path("size").write_text(str(Path(self.input()["database"].path).stat().st_size))

    assert luigi.build([Count()], local_scheduler=True, log_level="ERROR")
    assert int(Path("size").read_text()) == manifest(BROKER)["history"]["database"]["size"]


def test_workers_that_are_spawned_get_all_they_need(inputs):
    Path("spawning.py").write_text(
        "import multiprocessing\nfrom netstrata.tasks.cli import main\n"
        "if __name__ == '__main__':\n    multiprocessing.set_start_method('spawn')\n    main()\n"
    )
    result = call(Path(sys.executable).name, "spawning.py", "build", "in", "--workers", 2)
    assert "2 done" in result.stderr
    assert "INFO" not in result.stderr


def test_resources_keep_tasks_within_the_cores(inputs):
    Path("luigi.cfg").write_text("[resources]\nnetstrata_cores = 1\n")
    call("netstrata", "run", "in", "--workers", 4)
    steps = sorted(
        (s["start"], s["end"]) for p in (BRIDGES, BROKER) for s in manifest(p)["history"]["steps"]
    )
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(steps))


def test_groups_of_bridges_come_from_the_configuration(inputs):
    Path("luigi.cfg").write_text(f"[bridge_groups]\nMine = {'a' * 40},\n  {'B' * 40}\n")
    call("netstrata", "build", "in", "--bridges", "mine")
    assert manifest(BRIDGES)["identity"]["options"] == {"bridges": f"{'A' * 40},{'B' * 40}"}


def test_luigid_shows_the_tasks_and_their_status(cli, inputs, luigid):
    call("netstrata", "run", "in", "--scheduler", luigid)
    done = RemoteScheduler(luigid).task_list("DONE", "").values()
    assert {task["name"] for task in done} == {f"netstrata.{name}" for name in CHAIN[:-1]}
    assert f"verify {BRIDGES}" in {task["status_message"] for task in done}


def test_a_program_that_has_used_polars_can_still_fork_workers(cli, inputs):
    cli("build", *inputs)
    script = """
import luigi, netstrata
from netstrata import tasks
netstrata.series("proxy-type")
wanted = [tasks.Series(name=name) for name in ("proxy-country", "client-match", "nonesuch")]
luigi.build(wanted, workers=2, local_scheduler=True)
"""
    assert "There is no series 'nonesuch'" in call("python", "-c", script).stderr
    assert Path("data/figures/proxy-country.csv").read_text().startswith("date,country")


@pytest.mark.parametrize(
    ("start", "status", "message"),
    [
        ("[Bridge_Groups]", 0, "1 done"),
        ("\ufeff[bridge_groups]", 1, "byte-order mark"),
        ("oops", 1, "line: 1"),
    ],
)
def test_a_configuration_as_people_save_it(start, status, message):
    Path("luigi.cfg").write_bytes(f"{start}\r\n\r\nMine = {FINGERPRINT}\r\n".encode())
    result = call(
        "netstrata", "build", loose("in", descriptor()), "--bridges", "mine", status=status
    )
    assert message in result.stderr
