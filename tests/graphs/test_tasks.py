"""The DAG: resuming, repeating, replacing, verifying and publishing."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import netstrata
from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.graphs import extra, housekeeping
from netstrata.pipeline.graphs.folder import GraphFolder
from netstrata.pipeline.graphs.inputs.input import inputs_at
from netstrata.pipeline.graphs.inputs.layout import Choices
from netstrata.pipeline.graphs.verify import verify
from netstrata.pipeline.stores import open_store
from netstrata.tasks import settings
from netstrata.tasks.cli.engine import execute
from netstrata.tasks.graphs.steps import Bfs, Llp
from netstrata.tasks.graphs.transfers import LocalGraph
from tests.helpers.support import program

EDGES = "source,target,label\na,b,x\nb,c,y\nc,a,\n"


def content(data="data"):
    return {path.name: path.read_bytes() for path in Path(data, "graphs/g/compressed").iterdir()}


def test_bytes_depend_on_neither_cores_nor_the_order_of_rows(compress):
    rng = random.Random(0)
    rows = [f"n{x},n{x // 50 * 50 + rng.randrange(60)}\n" for x in range(70_000) for _ in range(2)]
    compress("".join(rows), "--workers", 1)
    compress("".join(reversed(rows)), "--workers", 3, "--data", "other")
    assert content() == content("other")


KILLED_AT_TRANSPOSE = """
import os, signal
from netstrata.tasks.cli import main
from netstrata.tasks.graphs.steps import TransposedGraph
def make(self, work):
    work.draft("graph-transposed.graph").write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
TransposedGraph.make = make
main("graph compress edges.txt --name g".split())
"""


def test_a_killed_run_resumes_at_its_step(compress):
    compress(EDGES, "--data", "whole")
    assert subprocess.run([sys.executable, "-c", KILLED_AT_TRANSPOSE]).returncode == -9
    assert [each.state for each in housekeeping.statuses(Path("data"))] == ["unfinished"]
    steps = json.loads(compress(EDGES, "--json").stdout)["steps_run"]
    assert "transpose" in steps
    assert not {"extract", "base", "bfs", "llp"} & set(steps)
    assert content() == content("whole")
    assert not list(Path("data/stages/graphs").iterdir())
    recorded = json.loads(Path("data/graphs/g/meta/compression.json").read_text())["steps"]
    assert {"extract", "llp", "transposed-labels", "verify"} <= {each["step"] for each in recorded}
    assert all(
        each["peak_memory_bytes"] and each["options"]["order"] == "fast" for each in recorded
    )
    assert json.loads(compress(EDGES, "--json").stdout)["steps_run"] == []


def test_luigis_own_launcher_runs_it_on_several_workers(compress):
    compress(EDGES, "--data", "whole")
    words = [
        "CompressGraph",
        "--name",
        "g",
        "--inputs",
        '["edges.txt"]',
        "--workers",
        "2",
    ]
    launcher = [program("luigi"), "--module", "netstrata.tasks", "--local-scheduler"]
    subprocess.run([*launcher, *words], check=True, capture_output=True)
    assert content() == content("whole")


def test_a_step_claims_the_cores_that_it_uses():
    def claim(task):
        return task.process_resources()[settings.CORES]

    assert claim(Llp(name="g", cores_claimed=10_000)) == settings.cores()
    assert claim(Bfs(name="g", cores_claimed=10_000)) == 1
    assert claim(Llp(name="g", cores=8)) == 1  # a luigid may know of no more


def test_nothing_shrinks_unasked(compress):
    compress(EDGES)
    compress(EDGES + "c,d,\n", "--order", "keep")
    assert "--replace" in compress("x,y\n", status=1).stderr
    assert len(netstrata.Graph("g")) == 4
    compress("x,y\n", "--replace")
    assert not [name for name in content() if "labelled" in name]
    (kept,) = Path("data/replaced").iterdir()
    assert len(netstrata.Graph("g", kept)) == 4


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (EDGES + "a,c,\n", "lacks the arc from 'a' to 'c'"),
        (EDGES + "a,b,y\n", "lacks the arc from 'a' to 'b', or its label"),
        (EDGES + "d,,\n", "lacks a name"),
        (EDGES.replace("c,a,\n", ""), "1 of its arcs are not in the input"),
        (EDGES.replace("x", ""), "1 of its labels are not in the input"),
    ],
)
def test_verifying_notices_any_difference_from_the_input(compress, other, message):
    compress(EDGES)
    Path("other.csv").write_text(other)
    folder = GraphFolder(Path("data"), "g")
    with pytest.raises(DamagedError, match=message):
        verify(
            folder.places(folder.require_manifest().identity),
            inputs_at(Path("other.csv"), Choices(), ()),
        )


def test_verifying_notices_a_transpose_that_is_none(compress):
    compress("a,b\nb,c\nc,a\n")
    folder = GraphFolder(Path("data"), "g")
    places = folder.places(folder.require_manifest().identity)
    places |= {f"graph-transposed.{end}": places[f"graph.{end}"] for end in ("graph", "ef")}
    with pytest.raises(DamagedError, match="two directions"):
        verify(places)


def test_a_graph_that_cannot_fit_is_refused_with_the_figure(compress):
    assert (
        "needs about 500 MB of memory, and --memory allows 100 MB"
        in compress(EDGES, "--memory", "100MB", status=1).stderr
    )


def test_tasks_load_without_the_extra():
    check = "import sys, netstrata.tasks.catalogue; assert not {'numba', 'pyorc'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_without_the_extra_it_says_how_to_get_it(compress, monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda _: None)
    assert "pip install '.[graph]'" in compress(EDGES, status=1).stderr


@pytest.mark.parametrize("server", ["folder", "minio"])
def test_publishing_and_getting_it_back(compress, cli, new_bucket, server):
    store = "store" if server == "folder" else f"s3://{new_bucket(server)}/graphs"
    assert "uploaded" in compress(EDGES, "--to", store).stdout
    keys = open_store(store).sizes("graphs/")
    assert (
        [key for key in keys if ".bin" in key]
        == [key for key in keys if key.endswith("graph.node2name.bin.zst")]
        != []
    )
    assert "already complete" in cli("graph", "upload", "g", "--to", store).stderr
    assert [each.state for each in housekeeping.audits(store)] == ["verified"]

    Path("edges.txt").rename("gone.txt")
    outcome = execute([LocalGraph(name="g", data="pulled", store=store, inputs=["edges.txt"])])
    assert outcome.steps_run("g") == ["pull"]
    assert content("pulled") == content()
    assert [each.state for each in housekeeping.statuses(Path("pulled"), open_store(store))] == [
        "uploaded"
    ]
    outcome = execute([LocalGraph(name="absent", store=store, inputs=["gone.txt"])])
    assert outcome.failed
    assert not Path("data/stages/graphs/absent").exists()

    compress("x,y\n", "--data", "other")
    assert (
        "--replace"
        in cli("graph", "upload", "g", "--data", "other", "--to", store, status=1).stderr
    )
    assert "--replace" in execute([LocalGraph(name="g", data="other", store=store)]).problem("g")
    assert not execute([LocalGraph(name="g", data="other", store=store, replace=True)]).failed
    assert content("other") == content()


def test_a_damaged_copy_is_found_out(compress):
    compress(EDGES, "--to", "store")
    for path in (
        *Path("store").rglob("*.graph.order"),
        Path("data/graphs/g/compressed/graph.order"),
    ):
        path.write_bytes(path.read_bytes()[::-1])
    for place in ("store", "data", "data/graphs/g"):
        (result,) = housekeeping.audits(place)
        assert (result.state, "graph.order" in result.problem) == ("failed", True)
    assert [each.state for each in housekeeping.statuses(Path("data"))] == ["damaged"]
    shutil.rmtree("data")
    assert execute([LocalGraph(name="g", store="store")]).failed
    assert not list(Path("data").glob("graphs/g/*/*"))


def test_status_verify_pull_and_clean_know_graphs(compress, cli):
    compress(EDGES)
    assert cli("status").stdout.split()[5:9] == ["g", "verified", "3", "3"]
    Path("store").mkdir()
    cli("status", "--to", "store", status=1)
    cli("graph", "upload", "g", "--to", "store")
    assert "uploaded" in cli("status", "--to", "store").stdout
    cli("pull", "store", "--data", "pulled")
    assert content("pulled") == content()
    for place in ("data", "store", "pulled/graphs/g", "pulled/graphs/g/compressed/graph.graph"):
        (result,) = json.loads(cli("verify", place, "--json").stdout)["graphs"]
        assert (result["state"], result["arcs"]) == ("verified", 3)
    cli("clean")
    assert not list(Path("data/stages/graphs").iterdir())
    assert netstrata.Graph("g").successors("a") == ["b"]
    Path("pulled/graphs/g/compressed/graph.ef").unlink()
    cli("verify", "pulled", status=1)
    cli("pull", "store", "--data", "pulled")
    cli("verify", "pulled")


def test_two_runs_publish_one_identity_and_a_copy_has_the_record_of_the_steps(compress, cli):
    compress(EDGES, "--to", "one", "--workers", 1)
    compress(EDGES, "--to", "two", "--workers", 2, "--data", "other")
    one, two = (
        json.loads(Path(store, "graphs/g.manifest.json").read_text()) for store in ("one", "two")
    )
    assert one["identity"] == two["identity"]
    cli("pull", "one", "--data", "pulled")
    record = "graphs/g/meta/compression.json"
    assert Path("pulled", record).read_text() == Path("data", record).read_text()


def test_a_draft_of_the_summary_that_a_killed_run_left_is_removed(compress):
    left = Path("data/graphs/g/meta/.compression.json.0123abcd.draft")
    left.parent.mkdir(parents=True), left.touch()
    compress(EDGES)
    assert not left.exists()
