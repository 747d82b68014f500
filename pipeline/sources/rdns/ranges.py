"""Arithmetic on ranges of addresses, held as frames of `stub`, `start` and `end`.

A range includes both ends. Flat ranges are in order, and do not overlap.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

RANGES = pl.Schema({"stub": pl.String, "start": pl.Int64, "end": pl.Int64})

# The addresses that are worked on at once. Memory depends on this, and not on a scan's size.
BUCKET_SIZE = 1 << 22

Numbers = NDArray[np.int64]
_START, _END, _STUB = pl.col("start"), pl.col("end"), pl.col("stub")


def runs(addresses: NDArray[np.uint32], rows: NDArray[np.uint32], stubs: pl.Series) -> pl.DataFrame:
    """Consecutive addresses with the same row of `stubs`, each run within one bucket.

    A repeated address starts a new run, so that the runs' sizes add up to the addresses given.
    """
    keys = np.sort(rows.astype(np.int64) << 32 | addresses)
    is_first = (np.diff(keys, prepend=-2) != 1) | (keys & (BUCKET_SIZE - 1) == 0)
    first, last = keys[is_first], keys[np.roll(is_first, -1)]
    return _frame(stubs.gather(first >> 32), first & 0xFFFFFFFF, last & 0xFFFFFFFF)


def size(ranges: pl.DataFrame) -> int:
    return int((ranges["end"] - ranges["start"]).sum()) + len(ranges)


def disagreeing(ranges: pl.DataFrame, flat: pl.DataFrame) -> int:
    """How many of the ranges' addresses the flat ranges, which cover them, give another stub."""
    met, window = _meeting(flat, ranges)
    return size(met.filter(met["stub"] != ranges["stub"].gather(window)))


def first_by_name(ranges: pl.DataFrame) -> pl.DataFrame:
    """Flat ranges, where the stub that sorts first wins each address."""
    stubs = ranges["stub"].unique().sort()
    ranks = ranges["stub"].cast(pl.Enum(stubs)).to_physical().to_numpy()
    return _flattened(ranges, ranks.astype(np.int64), stubs)


def narrowest(ranges: pl.DataFrame) -> pl.DataFrame:
    """Flat ranges, where the smallest range wins each address."""
    ranges = ranges.sort(_END - _START, _STUB)
    return _joined(_flattened(ranges, np.arange(len(ranges)), ranges["stub"]))


def _flattened(ranges: pl.DataFrame, ranks: Numbers, stubs: pl.Series) -> pl.DataFrame:
    """Each address goes to the lowest rank that covers it. A rank is a place in `stubs`."""
    edges, places = _distinct(np.concatenate([ranges["start"], ranges["end"].to_numpy() + 1]))
    first, past = np.split(places, 2)
    # A range is two overlapping stretches of 2**level pieces. Each level passes its lowest ranks
    # on to both halves in the level below, so no work depends on how deeply ranges are piled up.
    levels = np.frexp(past - first)[1] - 1
    lowest = np.full(len(edges), len(stubs))
    for level in range(levels.max(initial=0), -1, -1):
        width, chosen = 1 << level, np.flatnonzero(levels == level)
        lowest[width:] = np.minimum(lowest[width:], lowest[:-width])
        np.minimum.at(lowest, first[chosen], ranks[chosen])
        np.minimum.at(lowest, past[chosen] - width, ranks[chosen])
    changes = np.flatnonzero(np.diff(lowest, prepend=len(stubs)))
    edges, lowest = edges[changes], lowest[changes]
    covered = np.flatnonzero(lowest < len(stubs))
    return _frame(stubs.gather(lowest[covered]), edges[covered], edges[covered + 1] - 1)


def _distinct(edges: Numbers) -> tuple[Numbers, Numbers]:
    """`np.unique` with its inverse, several times as fast: each edge carries its own place."""
    packed = np.sort(edges << 30 | np.arange(len(edges)))
    is_new = np.diff(ordered := packed >> 30, prepend=-1) > 0
    places = np.empty_like(edges)
    places[packed & (2**30 - 1)] = np.cumsum(is_new) - 1
    return ordered[is_new], places


def holes(flat: pl.DataFrame, first: int, last: int) -> pl.DataFrame:
    """What the ranges leave of the addresses from `first` to `last`."""
    start, end = np.append(first, flat["end"] + 1), np.append(flat["start"] - 1, last)
    return pl.DataFrame({"start": start, "end": end}).filter(_START <= _END)


def within(flat: pl.DataFrame, windows: pl.DataFrame) -> pl.DataFrame:
    """The parts of the ranges that lie in the windows, which are flat too."""
    return _meeting(flat, windows)[0]


def _meeting(flat: pl.DataFrame, windows: pl.DataFrame) -> tuple[pl.DataFrame, Numbers]:
    """The parts of the ranges in each window, and each part's window."""
    low, high = windows["start"].to_numpy(), windows["end"].to_numpy()
    first = np.searchsorted(flat["end"].to_numpy(), low)
    counts = np.searchsorted(flat["start"].to_numpy(), high, "right") - first
    window = np.repeat(np.arange(len(windows)), counts)
    met = flat[np.arange(len(window)) + (first + counts - np.cumsum(counts))[window]]
    start = np.maximum(met["start"].to_numpy(), low[window])
    return _frame(met["stub"], start, np.minimum(met["end"].to_numpy(), high[window])), window


def joined(parts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Flat ranges that come in parts, with touching ranges of one stub made one."""
    last = RANGES.to_frame()
    for part in parts:
        whole = _joined(pl.concat([last, part.select(RANGES.names())]))
        last = whole.tail(1)
        yield whole.head(-1)
    yield last


def _joined(flat: pl.DataFrame) -> pl.DataFrame:
    is_first = ((_END.shift() + 1 != _START) | (_STUB.shift() != _STUB)).fill_null(True)
    is_last = is_first.shift(-1, fill_value=True)
    return flat.select(_STUB.filter(is_first), _START.filter(is_first), _END.filter(is_last))


def _frame(stubs: pl.Series, start: Numbers, end: Numbers) -> pl.DataFrame:
    return pl.DataFrame({"stub": stubs, "start": start, "end": end}, schema=RANGES)
