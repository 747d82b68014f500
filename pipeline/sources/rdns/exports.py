"""The tables of reverse DNS scans. Ranges of two scans would overlap, so each is a dataset."""

from pathlib import Path
from typing import IO, TYPE_CHECKING

from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.export.exports import Exports, Format
from netstrata.pipeline.export.tables import Tables
from netstrata.pipeline.sources.rdns.lookup.scans import RDNS

if TYPE_CHECKING:
    from netstrata.pipeline.export.datasets import Dataset

# Ranges do not overlap, so the last one that starts at or before an address is the only candidate.
# With the other columns in the index, PostgreSQL answers from it alone.
RANGE_INDEXES = {
    (RDNS.name, "ip_ranges"): ('CREATE UNIQUE INDEX ON {} (start) INCLUDE ("end", domain_stub)',),
    (RDNS.name, "unobserved"): ('CREATE UNIQUE INDEX ON {} (start) INCLUDE ("end", basis)',),
}


def _write_mmdb(dataset: "Dataset", file: IO[bytes]) -> int:
    from netstrata.pipeline.sources.rdns.mmdb import write_mmdb

    return write_mmdb(dataset, file)


EXPORTS = Exports(
    are_snapshots=True,
    postgres_indexes={table: indexes for (_, table), indexes in RANGE_INDEXES.items()},
    formats={"mmdb": Format(_write_mmdb, table="ip_ranges")},
)


def tables_of(query: Query, source: str) -> dict[str, Tables]:
    """By what their datasets' names start with: the source, or one of several scans."""
    if source != RDNS.name:
        return {source: tables} if (tables := Tables.of(query, source)) else {}
    scans = query.catalog.of(source, query.days)
    query.catalog.require_present(scans)
    return {source if len(scans) == 1 else s.holdings[0].name: Tables([s]) for s in scans}


def implied_names(place: str, format: str) -> tuple[str, ...]:
    """Only one table can become an MMDB file, so it need not be named."""
    is_mmdb = "mmdb" in (format.lower(), Path(place).suffix[1:].lower())
    return ("ip_ranges",) if is_mmdb else ()
