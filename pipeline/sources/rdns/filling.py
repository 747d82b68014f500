"""From observed ranges to a scan's rows: gaps are joined first, and a list fills what is left."""

from collections.abc import Iterable, Iterator

import polars as pl

from netstrata.pipeline.database.sqlite import Rows
from netstrata.pipeline.sources.rdns import ranges
from netstrata.pipeline.sources.rdns.ranges import RANGES
from netstrata.pipeline.sources.rdns.terms import LAST_ADDRESS, Basis

_ROWS_AT_ONCE = 1 << 16


def range_rows(
    observed: Iterable[pl.DataFrame], max_gap: int, blocks: pl.DataFrame
) -> Iterator[Rows]:
    """`observed` is flat ranges in parts, of which only one is held at a time."""
    unobserved: list[pl.DataFrame] = []

    def filled() -> Iterator[pl.DataFrame]:
        previous, first = RANGES.to_frame(), 0
        for part in (part for part in observed if len(part)):
            inferred = _gaps(pl.concat([previous, part]), max_gap)
            known, last = pl.concat([part, inferred]).sort("start"), part["end"][-1]
            listed = ranges.within(blocks, ranges.holes(known, first, last))
            unobserved.extend([_marked(inferred, Basis.INFERRED), _marked(listed, Basis.LISTED)])
            yield pl.concat([known, listed]).sort("start")
            previous, first = part.tail(1), last + 1
        listed = ranges.within(blocks, ranges.holes(RANGES.to_frame(), first, LAST_ADDRESS))
        unobserved.append(_marked(listed, Basis.LISTED))
        yield listed

    for part in ranges.joined(filled()):
        yield from rows_of("ip_ranges", part)
        if unobserved:
            yield from rows_of("unobserved", pl.concat(unobserved).sort("start"))
            unobserved.clear()


def rows_of(table: str, frame: pl.DataFrame) -> Iterator[Rows]:
    for some in frame.iter_slices(_ROWS_AT_ONCE):
        yield table, zip(*(column.to_list() for column in some), strict=True)


def _gaps(flat: pl.DataFrame, max_gap: int) -> pl.DataFrame:
    stub, start, end = pl.col("stub"), pl.col("start"), pl.col("end")
    return flat.with_columns(start=end.shift() + 1, end=start - 1).filter(
        stub == stub.shift(), (end - start + 1).is_between(1, max_gap)
    )


def _marked(flat: pl.DataFrame, basis: Basis) -> pl.DataFrame:
    return flat.select("start", "end").with_columns(basis=pl.lit(basis.value))
