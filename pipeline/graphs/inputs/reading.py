"""Any input as numbers: the one way in which both compressing and verifying read it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from netstrata.pipeline.core.errors import damaged_input
from netstrata.pipeline.core.threads import ahead
from netstrata.pipeline.graphs.compiled import Array
from netstrata.pipeline.graphs.formats.labels import NO_LABEL
from netstrata.pipeline.graphs.formats.spooky import signatures
from netstrata.pipeline.graphs.inputs import export, tables, text
from netstrata.pipeline.graphs.inputs.batch import Batch
from netstrata.pipeline.graphs.inputs.input import Input
from netstrata.pipeline.graphs.name_table import NameTable

_READERS = {
    "text": text.batches,
    "parquet": tables.edge_list_batches,
    "bv": tables.bv_batches,
    "export": export.batches,
}


@dataclass
class Numbered:
    batch: Batch
    sources: Array
    targets: Array  # -1 for none
    label_names: Array  # likewise
    marks: Array


def numbered(source: Input, nodes: NameTable, label_names: NameTable) -> Iterator[Numbered]:
    """The tables gain the names that are new to them."""
    hashed = (
        (batch, signatures(batch.sources), signatures(batch.targets))
        for batch in _READERS[source.kind](source)
    )
    with damaged_input(source.path):
        for batch, source_hashes, target_hashes in ahead(hashed):
            sources = nodes.number(batch.sources, source_hashes)
            targets = nodes.number(batch.targets, target_hashes)
            names = np.full(len(sources), -1, np.int32)
            if batch.label_names:
                names = label_names.number(batch.label_names)
            marks = np.where(names < 0, NO_LABEL, 0) if batch.marks is None else batch.marks
            yield Numbered(batch, sources, targets, names, marks)


def labels_from(ranks: Array, marks: Array) -> Array:
    return np.where(ranks < 0, marks, 8 * ranks.astype(np.int64) + marks)
