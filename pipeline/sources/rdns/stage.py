"""The file between parsing and factoring: runs of addresses, filed by bucket."""

import sqlite3
from collections.abc import Iterator

import polars as pl

from netstrata.pipeline.core.progress import Progress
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


def filed_runs(stage: sqlite3.Connection, progress: Progress) -> Iterator[tuple[int, pl.DataFrame]]:
    """By bucket, and in parts of bounded size however often a scan repeats its addresses."""
    buckets = stage.execute("SELECT DISTINCT bucket FROM runs ORDER BY bucket").fetchall()
    for done, (bucket,) in enumerate(buckets):
        progress(done / len(buckets))
        held, count = list[pl.DataFrame](), 0
        for (content,) in stage.execute("SELECT content FROM runs WHERE bucket = ?", (bucket,)):
            if count >= RUNS_HELD:
                yield bucket, _as_ranges(held)
                held, count = [], 0
            held.append(unpacked(content))
            count += len(held[-1])
        yield bucket, _as_ranges(held)


def _as_ranges(pieces: list[pl.DataFrame]) -> pl.DataFrame:
    start = pl.col("start").cast(pl.Int64)
    return pl.concat(pieces).select("stub", start, end=start + pl.col("more"))
