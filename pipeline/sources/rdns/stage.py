"""The file between parsing and factoring: ranges of addresses, filed by bucket."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import reduce
from typing import IO

import polars as pl

from netstrata.pipeline.core.manifest import Books
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.threads import in_order
from netstrata.pipeline.sources.rdns import ranges
from netstrata.pipeline.sources.rdns.columns import distinct_and_places
from netstrata.pipeline.sources.rdns.ranges import BUCKET_SIZE

RUNS_HELD = 1 << 21


def packed(frame: pl.DataFrame) -> bytes:
    return frame.write_ipc_stream(None, compression="lz4").getvalue()


def unpacked(content: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(content)


class Spill:
    """Gathers one input's runs, so that even shuffled input gives each bucket few large pieces."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch = scratch
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)  # sizes and offsets
        self._held: list[pl.DataFrame] = []

    def add(self, runs: pl.DataFrame) -> None:
        self._held.append(runs)
        if sum(map(len, self._held)) >= RUNS_HELD:
            self.flush()

    def flush(self) -> None:
        if not self._held:
            return
        start, end = pl.col("start"), pl.col("end")
        runs = pl.concat(self._held).select(
            "stub",
            start.cast(pl.UInt32),
            more=(end - start).cast(pl.UInt32),  # mostly 0, which packs to nothing
            bucket=start // BUCKET_SIZE,
        )
        self._held.clear()
        pieces = runs.partition_by("bucket", as_dict=True, include_key=False)
        for (bucket,), piece in pieces.items():
            offset = self._scratch.tell()
            self._pieces[bucket].append((self._scratch.write(packed(piece)), offset))
        self._scratch.flush()

    def settle(self, stage: sqlite3.Connection, books: Books) -> None:
        """Put the runs into the stage as flat ranges, and count what became of their names."""
        self.flush()
        with closing(in_order(self._settled, self._pieces)) as settled:
            for bucket, (content, counts) in zip(self._pieces, settled, strict=True):
                stage.execute("INSERT INTO ranges VALUES (?, ?)", (bucket, content))
                books.stored += counts.stored
                books.repeats += counts.repeats
                books.conflicts += counts.conflicts

    def _settled(self, bucket: int) -> tuple[bytes, Books]:
        flat, named, parts = ranges.RANGES.to_frame(), 0, 0
        for runs in self._runs_in(bucket):
            flat = ranges.first_by_name(pl.concat([flat, runs]))
            named, parts = named + ranges.size(runs), parts + 1
        counts = Books(stored=ranges.size(flat), repeats=named - ranges.size(flat))
        if counts.repeats:
            again = self._runs_in(bucket) if parts > 1 else [runs]
            counts.conflicts = sum(ranges.disagreeing(each, flat) for each in again)
        return packed(flat), counts

    def _runs_in(self, bucket: int) -> Iterator[pl.DataFrame]:
        """In parts of bounded size, however often a scan repeats its addresses."""
        held, count = list[pl.DataFrame](), 0
        for size, offset in self._pieces[bucket]:
            if count >= RUNS_HELD:
                yield _as_ranges(held)
                held, count = [], 0
            held.append(unpacked(os.pread(self._scratch.fileno(), size, offset)))
            count += len(held[-1])
        yield _as_ranges(held)


def observed(stage: sqlite3.Connection, progress: Progress) -> Iterator[pl.DataFrame]:
    """The flat ranges of all inputs together, a bucket at a time."""
    buckets = stage.execute("SELECT DISTINCT bucket FROM ranges ORDER BY bucket").fetchall()
    for done, bucket in enumerate(buckets):
        progress(done / len(buckets))
        found = stage.execute("SELECT content FROM ranges WHERE bucket = ?", bucket)
        of_inputs = (unpacked(content) for (content,) in found)
        yield reduce(lambda *both: ranges.first_by_name(pl.concat(both)), of_inputs)


def _as_ranges(pieces: list[pl.DataFrame]) -> pl.DataFrame:
    """Shuffled input gives mostly single addresses, which can now be joined into runs."""
    runs, start = pl.concat(pieces), pl.col("start").cast(pl.Int64)
    longer = runs.filter(pl.col("more") > 0).select("stub", start, end=start + pl.col("more"))
    singles = runs.filter(pl.col("more") == 0)
    stubs, rows = distinct_and_places(singles["stub"])
    return pl.concat([longer, ranges.runs(singles["start"].to_numpy(), rows, stubs)])
