"""From the stage file to rows, one bucket of addresses at a time."""

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import polars as pl

from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.threads import ahead
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.sources.rdns import ranges
from netstrata.pipeline.sources.rdns.filling import range_rows, rows_of
from netstrata.pipeline.sources.rdns.stage import filed_runs, unpacked
from netstrata.pipeline.sources.rdns.terms import gap_size


def factor(parsed: Path, progress: Progress) -> Iterator[Rows]:
    with sqlite.reading(parsed) as stage:
        max_gap, content = stage.execute("SELECT max_gap, blocks FROM filling").fetchone()
        blocks = unpacked(content).rechunk()
        with closing(ahead(filed_runs(stage, progress), depth=1)) as filed:
            yield from range_rows(_observed(filed), gap_size(max_gap), blocks)
        yield from rows_of("listed_blocks", blocks)
        yield "rejects", stage.execute("SELECT * FROM rejects").fetchall()


def _observed(filed: Iterator[tuple[int, pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    for _, parts in groupby(filed, itemgetter(0)):
        flat = ranges.RANGES.to_frame()
        for _, runs in parts:
            flat = ranges.first_by_name(pl.concat([flat, runs]))
        yield flat
