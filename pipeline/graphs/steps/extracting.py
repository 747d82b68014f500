"""The first steps: from the inputs to sorted names and a graph of their ranks, and its counts."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from netstrata.pipeline.core import files
from netstrata.pipeline.core.manifest import Books
from netstrata.pipeline.core.work import Work
from netstrata.pipeline.graphs import arrow, memory, swhids
from netstrata.pipeline.graphs.adjacency import Adjacency, arc_keys, inverse
from netstrata.pipeline.graphs.compiled import Array
from netstrata.pipeline.graphs.formats import properties
from netstrata.pipeline.graphs.inputs.input import TYPES, Input
from netstrata.pipeline.graphs.inputs.reading import labels_from, numbered
from netstrata.pipeline.graphs.job import Job
from netstrata.pipeline.graphs.name_table import NameTable
from netstrata.pipeline.graphs.texts import Texts

_ENOUGH_TO_TELL = 1_000_000  # arcs, after which their number in all the inputs is estimated


class _Tally(msgspec.Struct):
    books: Books
    arcs: int  # with repeats


def extract(work: Work, job: Job) -> None:
    """`arcs` has each arc that was read as its key, and `arc-labels` its label."""
    job.refuse_loss()
    nodes, label_names, tallies = NameTable(), NameTable(), []
    sizes = [max(each.size, 1) for each in job.digests]
    with work.draft("arcs").open("wb") as arcs, work.draft("arc-labels").open("wb") as labels:
        for place, source in enumerate(job.inputs):
            tallies.append(tally := _Tally(Books(), 0))
            for rows in numbered(source, nodes, label_names):
                is_arc = rows.targets >= 0
                arcs.write(arc_keys(rows.sources, rows.targets)[is_arc].data)
                if job.is_labelled:
                    labels.write(np.column_stack([rows.label_names, rows.marks])[is_arc].tobytes())
                tally.arcs += int(is_arc.sum())
                tally.books.read += rows.batch.read
                tally.books.stored += len(is_arc)
                tally.books.skipped = dict(
                    Counter(tally.books.skipped) + Counter(rows.batch.skipped)
                )
                done = (sum(sizes[:place]) + rows.batch.done * sizes[place]) / sum(sizes)
                _require_room(job, nodes, arcs.tell() // 8, done)
                work.progress(0.8 * done)

    ranks = _save_sorted(nodes, work.draft("names"), numbers_by_value=True)
    for keys in _rewritten(work.draft("arcs")):
        keys[:] = arc_keys(ranks[keys >> 32], ranks[keys & 0xFFFFFFFF])
    ranks = np.append(_save_sorted(label_names, work.draft("label-names")), -1)
    for pairs in _rewritten(work.draft("arc-labels")):
        pairs[::2] = ranks[pairs[::2]]
    work.draft("tallies").write_bytes(msgspec.json.encode(tallies))
    work.remarks += list(dict.fromkeys(filter(None, map(_how_it_was_read, job.inputs))))[:3]


def _require_room(job: Job, nodes: NameTable, arcs: int, done: float) -> None:
    if arcs >= _ENOUGH_TO_TELL and done:
        arcs = round(arcs / done)
    needed = memory.to_compress(nodes.size, arcs, nodes.bytes, job.bytes_per_arc)
    memory.require_memory(needed, f"A graph of some {arcs:,} arcs", job.memory)
    files.require_space(job.folder.stages, 16 * arcs)


def _save_sorted(table: NameTable, path: Path, numbers_by_value: bool = False) -> Array:
    """Returns each name's rank. Sorting makes the graph the same for any order of rows."""
    places = arrow.sorted_places(table.names, numbers_by_value)
    table.names.take(places).save(path)
    return inverse(places)


def _rewritten(path: Path) -> Iterator[Array]:
    """A file's words a stretch at a time, each written back after the caller has changed it."""
    file: IO[bytes]
    with path.open("r+b") as file:
        while content := bytearray(file.read(1 << 22)):
            yield np.frombuffer(content, np.int64)
            file.seek(-len(content), 1)
            file.write(content)


def _how_it_was_read(source: Input) -> str:
    layout = source.layout
    if layout.is_caida or not layout.first_row:
        return ""
    first, second = (repr(layout.first_row[place][:40]) for place in layout.columns[:2])
    unread = " Its other columns were not read." * (layout.fields > len(layout.columns))
    if layout.has_header:
        return f"{source.path}: arcs lead from the column {first} to {second}.{unread}"
    return f"{source.path}: no header, and the first arc leads from {first} to {second}.{unread}"


def read_labels(path: Path) -> Array:
    return labels_from(*np.fromfile(path, np.int64).reshape(-1, 2).T)


def base_graph(work: Work) -> None:
    nodes = Texts.load(work.inputs["names"]).size
    Adjacency.from_keys(np.fromfile(work.inputs["arcs"], np.int64), nodes).save(work.draft("base"))


def count(work: Work, job: Job) -> None:
    graph = Adjacency.load(work.inputs["base"])
    nodes, arcs = graph.nodes, len(graph.targets)
    sources = np.repeat(np.arange(nodes, dtype=np.int32), graph.degrees)
    incoming = np.zeros(nodes, np.int64)
    np.add.at(incoming, graph.targets, 1)
    stats: dict[str, object] = {"nodes": nodes, "arcs": arcs}
    stats["loops"] = np.count_nonzero(sources == graph.targets)
    stats["isolated"] = np.count_nonzero(incoming + graph.degrees == 0)
    for name, degrees in {"outdegree": graph.degrees, "indegree": incoming}.items():
        stats[f"min{name}"] = degrees.min(initial=arcs)
        stats[f"max{name}"] = degrees.max(initial=0)
        stats[f"avg{name}"] = arcs / max(nodes, 1)
    properties.write(work.draft("graph.stats"), stats)
    labels = Texts.load(work.inputs["label-names"]).size
    for name, number in {"nodes": nodes, "edges": arcs, "labels": labels}.items():
        work.draft(f"graph.{name}.count.txt").write_text(f"{number}\n")
    if job.export:
        types = swhids.to_records(Texts.load(work.inputs["names"]))[:, 1]
        pairs = [f"{source}:{target}" for source in TYPES for target in TYPES]
        arc_types = types[sources] * len(TYPES) + types[graph.targets]
        _write_counts(work.draft("graph.nodes.stats.txt"), list(TYPES), types)
        _write_counts(work.draft("graph.edges.stats.txt"), pairs, arc_types)
    work.draft("books").write_bytes(msgspec.json.encode(list(_books(work, arcs))))


def _write_counts(path: Path, names: list[str], kinds: Array) -> None:
    counts = zip(names, np.bincount(kinds, minlength=len(names)), strict=True)
    path.write_text("".join(f"{name} {number}\n" for name, number in counts if number))


def _books(work: Work, distinct: int) -> Iterator[Books]:
    """Each input's, with the arcs that it repeats."""
    tallies, start = msgspec.json.decode(work.inputs["tallies"].read_bytes(), type=list[_Tally]), 0
    for tally in tallies:
        if len(tallies) > 1:
            keys = np.fromfile(work.inputs["arcs"], np.int64, tally.arcs, offset=8 * start)
            keys.sort()
            distinct = len(keys) - int(np.count_nonzero(keys[1:] == keys[:-1]))
        tally.books.repeats = tally.arcs - distinct
        tally.books.stored -= tally.books.repeats
        start += tally.arcs
        yield tally.books
