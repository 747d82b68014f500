"""Between Arrow's columns and `Texts`, without copying the bytes."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netstrata.pipeline.graphs.compiled import Array
from netstrata.pipeline.graphs.texts import Texts

__all__ = ["Column", "pa", "pc", "sorted_places", "to_texts"]

Column = Any


def to_texts(column: Column) -> Texts:
    """Numbers become their digits."""
    if "binary" not in str(column.type):
        column = column.cast(pa.large_string())
    column = column.cast(pa.large_binary())
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, np.int64)[column.offset : column.offset + len(column) + 1]
    texts = Texts.between(
        np.require(np.frombuffer(data or b"", np.uint8), None, "W"), bounds.copy()
    )
    texts.lengths[column.is_null().to_numpy(zero_copy_only=False)] = -1
    return texts


def to_column(texts: Texts) -> Column:
    data, offsets = texts.packed()
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), texts.size, buffers)


def sorted_places(texts: Texts, numbers_by_value: bool = False) -> Array:
    """The places of distinct texts, in the order of their bytes."""
    column = to_column(texts)
    keys = {"text": column}
    if numbers_by_value and pc.all(pc.match_substring_regex(column, "^[0-9]+$")).as_py():
        keys = {"length": texts.lengths} | keys
    places: Array = pc.sort_indices(pa.table(keys), [(key, "ascending") for key in keys]).to_numpy()
    return places.astype(np.int32)
