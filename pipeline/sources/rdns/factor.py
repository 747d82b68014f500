"""From the stage file to rows, one bucket of addresses at a time."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from pipeline import sqlite
from pipeline.progress import Progress
from pipeline.sources.rdns import ranges
from pipeline.sources.rdns.filling import range_rows, rows_of
from pipeline.sources.rdns.stage import buckets, runs_in, unpacked
from pipeline.sources.rdns.terms import gap_size
from pipeline.sqlite import Rows


def factor(parsed: Path, progress: Progress) -> Iterator[Rows]:
    with sqlite.reading(parsed) as stage:
        max_gap, content = stage.execute("SELECT max_gap, blocks FROM filling").fetchone()
        blocks = unpacked(content).rechunk()
        yield from range_rows(_observed(stage, progress), gap_size(max_gap), blocks)
        yield from rows_of("listed_blocks", blocks)
        yield "rejects", stage.execute("SELECT * FROM rejects").fetchall()


def _observed(stage: sqlite3.Connection, progress: Progress) -> Iterator[pl.DataFrame]:
    for done, bucket in enumerate(filled := buckets(stage)):
        progress(done / len(filled))
        flat = ranges.RANGES.to_frame()
        for runs in runs_in(stage, bucket):
            flat = ranges.first_by_name(pl.concat([flat, runs]))
        yield flat
