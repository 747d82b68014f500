"""The file between parsing and factoring: runs of addresses, filed by bucket."""

import sqlite3
from collections.abc import Iterator
from functools import reduce

import polars as pl

from netstrata.pipeline.core.manifest import Books
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.sources.rdns import ranges
from netstrata.pipeline.sources.rdns.columns import distinct_and_places
from netstrata.pipeline.sources.rdns.ranges import BUCKET_SIZE

RUNS_HELD = 1 << 21


def packed(frame: pl.DataFrame) -> bytes:
    return frame.write_ipc_stream(None, compression="lz4").getvalue()


def unpacked(content: bytes) -> pl.DataFrame:
    return pl.read_ipc_stream(content)


class Spill:
    """Gathers runs, so that even shuffled input gives each bucket few and large pieces."""

    def __init__(self, stage: sqlite3.Connection) -> None:
        self._stage = stage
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
        rows = ((bucket, packed(piece)) for (bucket,), piece in pieces.items())
        self._stage.executemany("INSERT INTO runs VALUES (?, ?)", rows)

    def settle(self, books: Books) -> None:
        """Turn the runs of one input into flat ranges, and count what became of its names."""
        self.flush()
        for (bucket,) in self._stage.execute("SELECT DISTINCT bucket FROM runs").fetchall():
            flat, named, parts = ranges.RANGES.to_frame(), 0, 0
            for runs in self._runs_in(bucket):
                parts += 1
                flat = ranges.first_by_name(pl.concat([flat, runs]))
                named += ranges.size(runs)
            books.stored += ranges.size(flat)
            if repeats := named - ranges.size(flat):
                books.repeats += repeats
                again = self._runs_in(bucket) if parts > 1 else [runs]
                books.conflicts += sum(ranges.disagreeing(each, flat) for each in again)
            self._stage.execute("INSERT INTO ranges VALUES (?, ?)", (bucket, packed(flat)))
        self._stage.execute("DELETE FROM runs")

    def _runs_in(self, bucket: int) -> Iterator[pl.DataFrame]:
        """In parts of bounded size, however often a scan repeats its addresses."""
        held, count = list[pl.DataFrame](), 0
        for (content,) in self._stage.execute(
            "SELECT content FROM runs WHERE bucket = ?", (bucket,)
        ):
            if count >= RUNS_HELD:
                yield _as_ranges(held)
                held, count = [], 0
            held.append(unpacked(content))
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
