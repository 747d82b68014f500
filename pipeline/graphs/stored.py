"""A compressed graph's files, mapped into memory. Nodes are numbers here."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.graphs import swhids
from netstrata.pipeline.graphs.compiled import Array, kernel, mapped
from netstrata.pipeline.graphs.folder import BACKWARD, FORWARD
from netstrata.pipeline.graphs.formats import properties
from netstrata.pipeline.graphs.formats.bv_reader import BvGraph, read_list
from netstrata.pipeline.graphs.formats.codes import read_gamma
from netstrata.pipeline.graphs.formats.elias_fano import EliasFano, value_at
from netstrata.pipeline.graphs.formats.front_coding import FrontCoded
from netstrata.pipeline.graphs.formats.labels import Labels, has_name
from netstrata.pipeline.graphs.formats.perfect_hash import PerfectHash
from netstrata.pipeline.graphs.memory import require_memory
from netstrata.pipeline.graphs.texts import Texts


class Files(dict[str, Path]):
    def __missing__(self, name: str) -> Path:
        raise DamagedError(f"it lacks {name}")


class Side:
    """The arcs in one direction."""

    def __init__(self, files: Files, stem: str) -> None:
        self.graph = BvGraph.open(files[f"{stem}.graph"], files[f"{stem}.properties"])
        self.offsets = EliasFano.open(files[f"{stem}.ef"], self.graph.nodes + 1)
        self.labels = None
        if f"{stem}-labelled.labels" in files:
            paths = (files[f"{stem}-labelled.{end}"] for end in ("labels", "ef", "properties"))
            self.labels = Labels.open(self.graph.nodes, *paths)

    def lists(self, nodes: Array) -> tuple[Array, Array]:
        """The degree of each node, and their neighbours one list after another."""
        degrees = self.offsets.take(nodes)
        _read_degrees(self.graph, degrees)
        require_memory(40 * int(degrees.sum()), f"Listing {degrees.sum():,} arcs")
        neighbours = np.empty(degrees.sum(), np.int32)
        _read_lists(self.graph, self.offsets, nodes, self.graph.scratch(), neighbours)
        return degrees, neighbours

    def reach(self, roots: Array, ranks: Array | None, depth: int) -> tuple[Array, Array]:
        """Nodes and their distances. With `ranks`, only arcs with one of those labels count."""
        visits, queue = np.zeros(self.graph.nodes, np.int32), np.empty(self.graph.nodes, np.int32)
        roots = np.unique(roots)
        visits[roots], queue[: len(roots)] = 1, roots
        labels = self.labels or Labels(self.graph.data, self.offsets, 0)
        wanted = np.empty(0, np.int64) if ranks is None else ranks
        scratch = self.graph.scratch()
        found = _reach(
            self.graph, self.offsets, labels, wanted, depth, scratch, visits, queue, len(roots)
        )
        return queue[:found], visits[queue[:found]] - 1


class StoredGraph:
    def __init__(self, paths: Mapping[str, Path]) -> None:
        files = Files(paths)
        self.forward, self.backward = Side(files, FORWARD), Side(files, BACKWARD)
        self.nodes = self.forward.graph.nodes
        self._hash, order = PerfectHash.open(files["graph.cmph"]), mapped(files["graph.order"])
        self.is_export = "graph.node2swhid.bin" in files
        self._names = mapped(files[f"graph.node2{'swhid' if self.is_export else 'name'}.bin"])
        if (
            self.backward.graph.nodes != self.nodes
            or (self.forward.labels is None) != (self.backward.labels is None)
            or len(order) != 8 * self.nodes
            or (self.is_export and len(self._names) != swhids.SIZE * self.nodes)
        ):
            raise DamagedError("its files are not those of one graph")
        self._order = order.view(">u8")
        if not self.is_export:
            self._bounds = EliasFano.open(files["graph.node2name.ef"], self.nodes + 1)
        self.label_names = None
        if self.forward.labels:
            ends = ("bytearray", "pointers", "properties")
            self.label_names = FrontCoded(*(files[f"graph.labels.fcl.{end}"] for end in ends))
        self.stats = properties.read(files["graph.stats"])

    def names(self, nodes: Array) -> Texts:
        if self.is_export:
            return swhids.to_names(self._names.reshape(-1, swhids.SIZE)[nodes])
        starts, ends = self._bounds.take(nodes), self._bounds.take(nodes + 1)
        if (starts > ends).any() or (ends > len(self._names)).any():
            raise DamagedError("the name of a node is outside graph.node2name.bin")
        return Texts(self._names, starts, ends - starts)

    def are_origins(self, nodes: Array) -> Array:
        if not self.is_export:
            return np.zeros(len(nodes), np.bool_)
        found: Array = self._names[1 :: swhids.SIZE][nodes] == swhids.ORIGIN
        return found

    def hashed(self, names: Texts) -> Array:
        """The node of each known name, and some node for any other. There must be one."""
        nodes = self._order.take(self._hash.look_up(names), mode="clip")
        if (nodes >= self.nodes).any():
            raise DamagedError("graph.order has a node that the graph does not")
        return nodes.astype(np.int64)

    def find(self, names: list[bytes]) -> Array:
        """-1 for a name that no node has."""
        if not self.nodes:
            return np.full(len(names), -1)
        nodes = self.hashed(Texts.of(names))
        pairs = zip(names, self.names(nodes).as_bytes(), strict=True)
        return np.where([asked == found for asked, found in pairs], nodes, -1)


@kernel
def _read_degrees(graph: BvGraph, positions: Array) -> None:
    for i in range(len(positions)):
        positions[i] = min(read_gamma(graph.data, positions[i])[0], graph.nodes)


@kernel
def _read_lists(
    graph: BvGraph, offsets: EliasFano, nodes: Array, scratch: Array, neighbours: Array
) -> None:
    filled = 0
    for node in nodes:
        for neighbour in scratch[0, : read_list(graph, offsets, node, scratch)]:
            neighbours[filled] = neighbour
            filled += 1


@kernel
def _reach(
    graph: BvGraph,
    offsets: EliasFano,
    labels: Labels,
    ranks: Array,
    depth: int,
    scratch: Array,
    visits: Array,
    queue: Array,
    tail: int,
) -> int:
    """`visits` holds distances plus 1, so that its untouched pages mean "not seen"."""
    head = 0
    while head < tail and visits[queue[head]] <= depth:
        node, head = queue[head] + 0, head + 1
        position = value_at(labels.offsets, node)
        for neighbour in scratch[0, : read_list(graph, offsets, node, scratch)]:
            is_followed = True
            if len(ranks):
                is_followed, position = has_name(labels, position, ranks)
            if is_followed and not visits[neighbour]:
                visits[neighbour], queue[tail], tail = visits[node] + 1, neighbour, tail + 1
    return tail
