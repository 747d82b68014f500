"""Writing a graph as WebGraph's `.graph` and `.properties`."""

from pathlib import Path

from netstrata.pipeline.graphs.adjacency import Adjacency
from netstrata.pipeline.graphs.compiled import Array, kernel
from netstrata.pipeline.graphs.formats import bv_record, codes, properties, references
from netstrata.pipeline.graphs.formats.bv_record import write_record


def write(
    graph: Adjacency, graph_file: Path, properties_file: Path, beam: int, threads: int = 1
) -> None:
    distances, bits = references.choose(graph, beam, threads)
    words = codes.blank(bits)
    _write_records(words, *graph, distances, references.scratch_for(graph))
    codes.save(graph_file, words, bits)
    properties.write(
        properties_file,
        {
            "graphclass": "it.unimi.dsi.webgraph.BVGraph",
            "version": 0,
            "endianness": "big",
            "nodes": graph.nodes,
            "arcs": len(graph.targets),
            "windowsize": bv_record.WINDOW,
            "maxrefcount": bv_record.LONGEST_CHAIN,
            "minintervallength": bv_record.SHORTEST_INTERVAL,
            "zetak": 3,
            "compressionflags": "",
            "length": bits,
            "bitsperlink": f"{bits / max(len(graph.targets), 1):.3f}",
        },
    )


@kernel
def _write_records(
    words: Array, starts: Array, targets: Array, distances: Array, scratch: Array
) -> None:
    position = 0
    for node in range(len(distances)):
        distance = distances[node] + 0  # as a signed number
        position = write_record(words, position, starts, targets, node, distance, scratch)
