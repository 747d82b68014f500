"""From the stage file to rows, one bucket of addresses at a time."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.threads import ahead
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.sources.rdns.filling import range_rows, rows_of
from netstrata.pipeline.sources.rdns.stage import observed, unpacked
from netstrata.pipeline.sources.rdns.terms import gap_size


def factor(parsed: Path, progress: Progress) -> Iterator[Rows]:
    with sqlite.reading(parsed) as stage:
        max_gap, content = stage.execute("SELECT max_gap, blocks FROM filling").fetchone()
        blocks = unpacked(content).rechunk()
        with closing(ahead(observed(stage, progress), depth=1)) as flat:
            yield from range_rows(flat, gap_size(max_gap), blocks)
        yield from rows_of("listed_blocks", blocks)
        yield "rejects", stage.execute("SELECT * FROM rejects").fetchall()
