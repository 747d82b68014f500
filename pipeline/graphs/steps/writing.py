"""The steps that write a graph's own files. `side` is the stem of one direction's."""

import numpy as np

from netstrata.pipeline.core.work import Work
from netstrata.pipeline.graphs import swhids
from netstrata.pipeline.graphs.adjacency import Adjacency, arc_keys, inverse
from netstrata.pipeline.graphs.folder import BACKWARD
from netstrata.pipeline.graphs.formats import bv_writer, codes, elias_fano, front_coding, labels
from netstrata.pipeline.graphs.formats.bv_reader import BvGraph
from netstrata.pipeline.graphs.formats.perfect_hash import PerfectHash
from netstrata.pipeline.graphs.job import Job
from netstrata.pipeline.graphs.steps.extracting import read_labels
from netstrata.pipeline.graphs.steps.ordering import read_order
from netstrata.pipeline.graphs.texts import Texts


def graph(work: Work, job: Job, side: str) -> None:
    final = Adjacency.load(work.inputs["base"]).renumbered(read_order(work), side == BACKWARD)
    paths = work.draft(f"{side}.graph"), work.draft(f"{side}.properties")
    bv_writer.write(final, *paths, job.beam, job.threads)


def offsets(work: Work, job: Job, side: str) -> None:
    written = BvGraph.open(work.inputs[f"{side}.graph"], work.inputs[f"{side}.properties"])
    _, positions = written.decode()
    codes.save_offsets(work.draft(f"{side}.offsets"), positions)
    elias_fano.write(work.draft(f"{side}.ef"), positions, 8 * len(written.data), job.ef)


def perfect_hash(work: Work) -> None:
    PerfectHash.build(Texts.load(work.inputs["names"])).save(work.draft("graph.cmph"))


def node_maps(work: Work, job: Job) -> None:
    """From the hash of a name to its node, and from a node to its name."""
    names = Texts.load(work.inputs["names"]).take(inverse(read_order(work)))
    hashes = PerfectHash.open(work.inputs["graph.cmph"]).look_up(names)
    inverse(hashes).astype(">i8").tofile(work.draft("graph.order"))
    if job.export:
        records = swhids.to_records(names)
        records.tofile(work.draft("graph.node2swhid.bin"))
        work.draft("graph.node2type.bin").write_bytes(swhids.type_bits(records))
    else:
        content, bounds = names.packed()
        content.tofile(work.draft("graph.node2name.bin"))
        elias_fano.write(work.draft("graph.node2name.ef"), bounds, len(content))


def label_names(work: Work) -> None:
    paths = (
        work.draft(f"graph.labels.fcl.{end}") for end in ("bytearray", "pointers", "properties")
    )
    front_coding.write(Texts.load(work.inputs["label-names"]).as_bytes(), *paths)


def edge_labels(work: Work, job: Job, side: str) -> None:
    order, keys = read_order(work), np.fromfile(work.inputs["arcs"], np.int64)
    ends = order[keys >> 32], order[keys & 0xFFFFFFFF]
    keys = arc_keys(*(reversed(ends) if side == BACKWARD else ends))
    del ends
    stream, stem = work.draft(f"{side}-labelled.labels"), f"{side}-labelled"
    values = read_labels(work.inputs["arc-labels"])
    positions = labels.write(
        keys, values, len(order), stream, work.draft(f"{stem}.properties"), side
    )
    codes.save_offsets(work.draft(f"{stem}.labeloffsets"), positions)
    elias_fano.write(work.draft(f"{stem}.ef"), positions, 8 * stream.stat().st_size, job.ef)
