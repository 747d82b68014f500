"""Software Heritage's example, against what swh.graph made of it."""

import base64
import shutil
import tarfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyorc
import pytest
from webgraph_swh import SwhGraph

import netstrata
from netstrata.pipeline.graphs import swhids
from netstrata.pipeline.graphs.stored import Files, Side

OURS = "data/graphs/g/compressed/graph"


@pytest.fixture
def example(graphs):
    return graphs / "swh-example"


def names_at(base):
    return swhids.to_names(np.fromfile(f"{base}.node2swhid.bin", np.uint8).reshape(-1, 22)).as_str()


def labels_at(base, ending):
    base, names = Path(base), names_at(base)
    side = Side(Files({path.name: path for path in base.parent.iterdir()}), base.name + ending)
    nodes = np.arange(len(names))
    degrees, targets = side.lists(nodes)
    starts, values = side.labels.of(nodes, degrees)
    arcs = zip(np.repeat(nodes, degrees), targets, starts, starts[1:], strict=False)
    return {(names[x], names[y]): sorted(values[a:b]) for x, y, a, b in arcs}


def properties_at(base):
    names = names_at(base)
    forms = {
        "content.length": ">i8",
        "author_timestamp_offset": ">i2",
        "committer_timestamp_offset": ">i2",
    }
    columns = [
        np.fromfile(f"{base}.property.{name}.bin", form).tolist() for name, form in forms.items()
    ]
    (bits,) = np.fromfile(f"{base}.property.content.is_skipped.bits", ">i8").tolist()
    return {
        name: (*(each[node] for each in columns), bits >> node & 1)
        for node, name in enumerate(names)
    }


def test_the_same_graph_as_swh_graphs_own(example, compress):
    compress(example)
    ours, theirs = SwhGraph(OURS), example / "compressed/example"
    names = [ours.swhid(node) for node in range(ours.num_nodes())]
    assert sorted(names) == sorted(names_at(theirs))
    arcs = labels_at(theirs, "")
    assert {(names[x], names[y]) for x in range(24) for y in ours.successors(x)} == arcs.keys()
    assert {(names[y], names[x]) for x in range(24) for y in ours.predecessors(x)} == arcs.keys()
    assert all(str(ours.node_type(x)).lower().count(type_word(names[x])) for x in range(24))
    for ending in ("", "-transposed"):
        assert labels_at(OURS, ending) == labels_at(theirs, ending)
    assert properties_at(OURS) == properties_at(theirs)
    for ending in (
        "nodes.stats.txt",
        "edges.stats.txt",
        "persons.count.txt",
        "labels.count.txt",
        "labels.fcl.bytearray",
        "labels.fcl.pointers",
    ):
        assert Path(f"{OURS}.{ending}").read_bytes() == Path(f"{theirs}.{ending}").read_bytes()

    people = set()
    for place, name in enumerate(names_at(theirs)):
        node = names.index(name)
        for text in ("message", "tag_name"):
            start = np.fromfile(f"{theirs}.property.{text}.offset.bin", ">i8")[place]
            line = Path(f"{theirs}.property.{text}.bin").read_bytes()[start:].split(b"\n")[0]
            assert getattr(ours, text)(node) == (
                base64.b64decode(line).decode() if start >= 0 else None
            )
        for role in ("author", "committer"):
            time = np.fromfile(f"{theirs}.property.{role}_timestamp.bin", ">i8")[place]
            assert getattr(ours, f"{role}_timestamp")(node) == (time if time != -(2**63) else None)
            people.add(
                (
                    getattr(ours, f"{role}_id")(node),
                    np.fromfile(f"{theirs}.property.{role}_id.bin", ">i4")[place],
                )
            )
    assert len(people) == len(dict(people)) == len({theirs for _, theirs in people}) == 4
    assert (
        Path("data/graphs/g/meta/export.json").read_bytes()
        == (example / "meta/export.json").read_bytes()
    )
    assert not Path("data/stages/graphs/g").exists()  # which had the persons' names


def type_word(name):
    return {"cnt": "content", "dir": "directory", "snp": "snapshot"}.get(name[6:9], name[6:9])


def test_parquet_gives_the_same_bytes_as_orc(example, compress):
    with tarfile.open(example / "parquet.tar.xz") as archive:
        archive.extractall("export", filter="data")
    shutil.copytree(example / "meta", "export/meta")
    compress(example, "--data", "orc")
    compress(Path("export"))
    for path in Path("orc/graphs/g/compressed").iterdir():
        assert path.read_bytes() == Path("data/graphs/g/compressed", path.name).read_bytes(), (
            path.name
        )


def test_object_types_narrow_it(example, compress, ask):
    compress(example, "--object-types", "ori,snp,revision")
    edges = ask("edges", "--labels")[1:]
    assert (
        sorted((x[6:9], y[6:9]) for x, y, _ in edges)
        == [("ori", "snp")] * 2 + [("rev", "rev")] * 3 + [("snp", "rev")] * 2
    )
    assert {"2013-05-07T04:20:41Z full", "refs/heads/master", ""} <= {label for *_, label in edges}
    assert {SwhGraph(OURS).tag_name(node) for node in range(8)} == {None}
    compress(example)
    assert len(netstrata.Graph("g")) == 24
    assert "--replace" in compress(example, "--object-types", "rev", status=1).stderr
    assert "no object type" in compress(example, "--object-types", "blob", status=2).stderr


def test_far_dates_missing_tables_and_cut_files(example, compress):
    shutil.copytree(example / "orc", "export/orc", copy_function=shutil.copyfile)
    shutil.copytree(example / "meta", "export/meta")
    schema = "struct<id:string,name:binary,message:binary,target:string,target_type:string,author:binary,date:timestamp,date_offset:smallint>"
    more, date = Path("export/orc/release/more.orc"), datetime(3000, 1, 1, tzinfo=UTC)
    with more.open("wb") as file, pyorc.Writer(file, schema) as writer:
        writer.write(("a" * 40, b"v9", None, "b" * 40, "directory", None, date, None))
    compress(Path("export"))
    names = names_at(OURS)
    assert f"swh:1:dir:{'b' * 40}" in names
    assert SwhGraph(OURS).author_timestamp(names.index(f"swh:1:rel:{'a' * 40}")) == date.timestamp()
    more.write_bytes(more.read_bytes()[:-20])
    assert "more.orc cannot be used" in compress(Path("export"), "--replace", status=1).stderr
    shutil.rmtree("export/orc/release")
    assert "no files of the table release" in compress(Path("export"), "--replace", status=1).stderr
    compress(Path("export"), "--replace", "--object-types", "rev,dir")
