"""The steps that choose each node's number. An order gives a new number for each old one."""

import numpy as np

from netstrata.pipeline.core.work import Work
from netstrata.pipeline.graphs import arrow, orders
from netstrata.pipeline.graphs.adjacency import Adjacency, load_arrays, save_arrays
from netstrata.pipeline.graphs.compiled import Array
from netstrata.pipeline.graphs.inputs import export
from netstrata.pipeline.graphs.inputs.input import Input
from netstrata.pipeline.graphs.job import Job
from netstrata.pipeline.graphs.name_table import NameTable
from netstrata.pipeline.graphs.texts import Texts


def read_order(work: Work, name: str = "order") -> Array:
    return load_arrays(work.inputs[name])[0]


def breadth_first(work: Work, job: Job) -> None:
    graph = Adjacency.load(work.inputs["base"])
    roots = np.arange(graph.nodes)
    if job.export:
        roots = np.append(_origins(job.export, Texts.load(work.inputs["names"])), roots)
    save_arrays(work.draft("bfs"), orders.breadth_first(graph, roots))


def _origins(source: Input, names: Texts) -> Array:
    """Sorted by the parts of their URLs in reverse, which puts forks together."""
    table, origins = NameTable.of(names), list[tuple[list[bytes], int]]()
    for swhids, rows in export.nodes_of(source, "origin"):
        parts = (
            url.rstrip(b"/").split(b"/")[::-1] for url in arrow.to_texts(rows["url"]).as_bytes()
        )
        origins += zip(parts, table.number(swhids).tolist(), strict=True)
    return np.array([node for _, node in sorted(origins) if node >= 0], np.int64)


def symmetric(work: Work) -> None:
    graph = Adjacency.load(work.inputs["base"])
    graph.symmetric(read_order(work, "bfs")).save(work.draft("symmetric"))


def layered_labels(work: Work, job: Job) -> None:
    order = orders.layered_labels(Adjacency.load(work.inputs["symmetric"]), job.passes, job.threads)
    save_arrays(work.draft("llp"), order)


def compose(work: Work) -> None:
    if "llp" in work.inputs:
        order = read_order(work, "llp")[read_order(work, "bfs")]
    else:
        order = np.arange(Texts.load(work.inputs["names"]).size, dtype=np.int32)
    save_arrays(work.draft("order"), order)
