"""What a Software Heritage export says of each node, in the files that swh.graph maps."""

import base64
from collections.abc import Iterator

import numpy as np

from netstrata.pipeline.core.work import Work
from netstrata.pipeline.graphs import swhids
from netstrata.pipeline.graphs.adjacency import inverse
from netstrata.pipeline.graphs.arrow import Column, pc, sorted_places, to_texts
from netstrata.pipeline.graphs.compiled import Array
from netstrata.pipeline.graphs.inputs import export
from netstrata.pipeline.graphs.inputs.input import Input
from netstrata.pipeline.graphs.name_table import NameTable
from netstrata.pipeline.graphs.steps.ordering import read_order
from netstrata.pipeline.graphs.texts import Texts

_AUTHORED = ("release", "revision")
# For each property: its tables, its column there, its form, and what stands for none.
_PERSONS = {"author_id": (_AUTHORED, "author"), "committer_id": (("revision",), "committer")}
_NUMBERS = {
    "author_timestamp": (_AUTHORED, "date", ">i8", -(2**63)),
    "author_timestamp_offset": (_AUTHORED, "date_offset", ">i2", -(2**15)),
    "committer_timestamp": (("revision",), "committer_date", ">i8", -(2**63)),
    "committer_timestamp_offset": (("revision",), "committer_offset", ">i2", -(2**15)),
    "content.length": (("content", "skipped_content"), "length", ">i8", -1),
}
_TEXTS = {
    "message": {"release": "message", "revision": "message", "origin": "url"},
    "tag_name": {"release": "name"},
}


def persons(work: Work, source: Input) -> None:
    """Their names stay between the steps. The graph has only a number for each."""
    table = NameTable()
    for tables, column in _PERSONS.values():
        for name in tables:
            for _, rows in export.nodes_of(source, name, column):
                table.number(to_texts(rows[column]))
    table.names.take(sorted_places(table.names)).save(work.draft("persons"))
    work.draft("graph.persons.count.txt").write_text(f"{table.size}\n")


def node_properties(work: Work, source: Input) -> None:
    nodes = NameTable.of(Texts.load(work.inputs["names"]).take(inverse(read_order(work))))
    people = NameTable.of(Texts.load(work.inputs["persons"]))

    def values_of(column: str, *tables: str) -> Iterator[tuple[Array, Column]]:
        for table in tables:
            for names, rows in export.nodes_of(source, table, column):
                is_known = (names.lengths >= 0) & rows[column].is_valid().to_numpy(False)
                yield nodes.number(names)[is_known], rows[column].filter(is_known)

    for name, (tables, column) in _PERSONS.items():
        ids = np.full(nodes.size, -1, ">i4")
        for places, values in values_of(column, *tables):
            ids[places] = people.number(to_texts(values))
        ids.tofile(work.draft(f"graph.property.{name}.bin"))

    for name, (tables, column, form, none) in _NUMBERS.items():
        numbers = np.full(nodes.size, none, form)
        for places, values in values_of(column, *tables):
            numbers[places] = pc.cast(values, "int64").to_numpy()
        numbers.tofile(work.draft(f"graph.property.{name}.bin"))

    is_skipped = np.zeros(nodes.size, np.bool_)
    for table in ("skipped_content", "content"):  # one that was archived later is in both
        for places, _ in values_of("sha1_git", table):
            is_skipped[places] = table == "skipped_content"
    bits = swhids.as_words(is_skipped, ">i8")
    work.draft("graph.property.content.is_skipped.bits").write_bytes(bits)

    for name, columns in _TEXTS.items():
        starts = np.full(nodes.size, -1, ">i8")
        with work.draft(f"graph.property.{name}.bin").open("wb") as file:
            for table, column in columns.items():
                for places, values in values_of(column, table):
                    lines = [base64.b64encode(text) + b"\n" for text in to_texts(values).as_bytes()]
                    starts[places] = np.cumsum([file.tell(), *map(len, lines)])[:-1]
                    file.writelines(lines)
            if not file.tell():
                file.write(b"\n")  # swh.graph cannot map an empty file
        starts.tofile(work.draft(f"graph.property.{name}.offset.bin"))
