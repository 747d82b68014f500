"""Address ranges as a MaxMind DB file, in which each address has `{"domain_stub": ...}`.

The file is a binary tree over the bits of an address. A block of addresses needs a node exactly
when the answer changes somewhere inside it, so a whole level follows from the sorted places of
change, and no tree is ever held.
"""

import time
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.export.datasets import Dataset
from netstrata.pipeline.sources.rdns.terms import LAST_ADDRESS

Words = NDArray[np.uint32]

_BITS = 32
_NODES_AT_ONCE = 1 << 20
_SEPARATOR = bytes(16)
_METADATA_MARK = b"\xab\xcd\xefMaxMind.com"
_STRING, _UINT16, _UINT32, _MAP, _UINT64, _ARRAY = 2, 5, 6, 7, 9, 11


def write_mmdb(dataset: Dataset, file: IO[bytes]) -> int:
    if not dataset.name.endswith(".ip_ranges"):
        raise UsageError(f"Only ip_ranges can be written as MMDB, and not {dataset.name}.")
    ranges = pl.concat(_compact(dataset.rows()))
    stubs = ranges["domain_stub"].unique().sort()
    head = _control(_MAP, 1) + _string("domain_stub")
    records = [head + _string(stub) for stub in stubs]
    changes, answers = _changes(ranges, stubs)
    count = len(ranges)
    del ranges

    nodes = sum(len(level) for level in _levels(changes))
    offsets = accumulate(map(len, records), initial=nodes + len(_SEPARATOR))
    *pointers, end = offsets
    if end > LAST_ADDRESS:
        raise UsageError(f"{dataset.name} has too many ranges for an MMDB file. Use Parquet.")
    width = 3 if end < 1 << 24 else 4
    leaves = np.array([*pointers, nodes], np.uint32)[answers]  # `nodes` itself means no answer
    for links in _links(changes, leaves):
        file.write(links.astype(">u4").view(np.uint8).reshape(-1, 4)[:, -width:].tobytes())
    file.writelines([_SEPARATOR, *records, _METADATA_MARK, _metadata(dataset.name, nodes, width)])
    return count


def _compact(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    return (frame.cast({"start": pl.UInt32, "end": pl.UInt32}) for frame in frames)


def _changes(ranges: pl.DataFrame, stubs: pl.Series) -> tuple[Words, Words]:
    """The addresses from which on an answer holds, and its place in `stubs` or one past them."""
    changes = np.zeros(2 * len(ranges) + 1, np.uint32)
    answers = np.full(len(changes), len(stubs), np.uint32)
    changes[1::2], changes[2::2] = ranges["start"].to_numpy(), ranges["end"].to_numpy() + 1
    answers[1::2] = ranges["domain_stub"].cast(pl.Enum(stubs)).to_physical().to_numpy()
    # A hole between touching ranges is empty, as is one after the last address, which wraps to 0.
    holds = np.append(changes[1:] != changes[:-1], changes[-1] > 0 or not len(ranges))
    holds[1::2] = True
    return changes[holds], answers[holds]


def _levels(changes: Words) -> Iterator[Words]:
    """For each depth, the prefixes of its nodes in order. The one below the last is empty."""
    yield np.zeros(1, np.uint32)
    for depth in range(1, _BITS + 1):
        changes = changes[changes & (LAST_ADDRESS >> depth) != 0]
        prefixes = changes >> (_BITS - depth)
        yield prefixes[np.diff(prefixes, prepend=~prefixes[:1]) != 0]


def _links(changes: Words, leaves: Words) -> Iterator[Words]:
    """Each node's left and right link: to a node of the next level, or else to an answer."""
    numbered = 0
    for depth, (level, below) in enumerate(pairwise(_levels(changes)), start=1):
        numbered += len(level)
        for first in range(0, len(level), _NODES_AT_ONCE):
            children = np.repeat(level[first : first + _NODES_AT_ONCE] << 1, 2)
            children[1::2] += 1
            links = leaves[np.searchsorted(changes, children << (_BITS - depth), "right") - 1]
            low = int(np.searchsorted(below, children[0]))
            high = int(np.searchsorted(below, children[-1], "right"))
            links[np.searchsorted(children, below[low:high])] = numbered + np.arange(low, high)
            yield links


def _metadata(name: str, nodes: int, width: int) -> bytes:
    description = f"The owners of IPv4 addresses by reverse DNS: {name}"
    fields = {
        "binary_format_major_version": _number(_UINT16, 2),
        "binary_format_minor_version": _number(_UINT16, 0),
        "build_epoch": _number(_UINT64, int(time.time())),
        "database_type": _string("netstrata-rdns"),
        "description": _control(_MAP, 1) + _string("en") + _string(description),
        "ip_version": _number(_UINT16, 4),
        "languages": _control(_ARRAY, 1) + _string("en"),
        "node_count": _number(_UINT32, nodes),
        "record_size": _number(_UINT16, 8 * width),
    }
    return _control(_MAP, len(fields)) + b"".join(_string(k) + v for k, v in fields.items())


def _string(text: str) -> bytes:
    return _control(_STRING, len(content := text.encode())) + content


def _number(kind: int, value: int) -> bytes:
    return _control(kind, size := (value.bit_length() + 7) // 8) + value.to_bytes(size)


def _control(kind: int, size: int) -> bytes:
    """A value's type and size. Types over 7 and sizes over 28 go on in further bytes."""
    small, more = size, b""
    for length, least in enumerate((29, 285, 65_821), start=1):
        if least <= size < least + 256**length:
            small, more = 28 + length, (size - least).to_bytes(length)
    return bytes([kind << 5 | small] if kind <= _MAP else [small, kind - _MAP]) + more
