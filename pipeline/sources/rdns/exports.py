"""The tables of reverse DNS scans. Ranges of two scans would overlap, so each is a dataset."""

from netstrata.pipeline.export.exports import Exports, Format
from netstrata.pipeline.sources.rdns.mmdb import write_mmdb

EXPORTS = Exports(
    are_snapshots=True,
    # Ranges do not overlap, so the last one that starts at or before an address is the only
    # candidate. With the other columns in the index, PostgreSQL answers from it alone.
    postgres_indexes={
        "ip_ranges": ('CREATE UNIQUE INDEX ON {} (start) INCLUDE ("end", domain_stub)',),
        "unobserved": ('CREATE UNIQUE INDEX ON {} (start) INCLUDE ("end", basis)',),
    },
    formats={"mmdb": Format(write_mmdb, table="ip_ranges")},
)
