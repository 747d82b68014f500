"""Adding more of a scan to its database, with the same rows as one build of everything."""

import json
import sqlite3
from collections.abc import Iterable, Iterator

import polars as pl

from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.database.sqlite import Row
from netstrata.pipeline.sources.rdns import ranges
from netstrata.pipeline.sources.rdns.filling import range_rows
from netstrata.pipeline.sources.rdns.ranges import BUCKET_SIZE, RANGES
from netstrata.pipeline.sources.rdns.terms import LAST_ADDRESS, gap_size

_SCHEMAS = ("main", "other")
_REWRITTEN = ("ip_ranges", "unobserved")


def add_scan(connection: sqlite3.Connection) -> None:
    """From the attached database `other`."""
    max_gap = gap_size(_shared_options(connection).get("max-gap", ""))
    blocks = _frame(connection.execute("SELECT * FROM main.listed_blocks ORDER BY start"))
    for table in _REWRITTEN:
        connection.execute(f"CREATE TEMP TABLE new_{table} AS SELECT * FROM main.{table} WHERE 0")
    for table, rows in range_rows(_observed_by_either(connection), max_gap, blocks):
        connection.executemany(f"INSERT INTO new_{table} VALUES (?, ?, ?)", rows)
    for table in _REWRITTEN:
        connection.execute(f"DELETE FROM main.{table}")
        connection.execute(f"INSERT INTO main.{table} SELECT * FROM new_{table}")
        connection.execute(f"DROP TABLE new_{table}")
    connection.execute("INSERT OR IGNORE INTO main.rejects SELECT * FROM other.rejects")


def _shared_options(connection: sqlite3.Connection) -> dict[str, str]:
    (ours, our_options), (theirs, their_options) = (
        connection.execute(f"SELECT * FROM {schema}.partitions").fetchone() for schema in _SCHEMAS
    )
    if ours != theirs:
        raise NetstrataError(
            f"{ours} and {theirs} are different scans, and an address may have changed hands "
            "between them. Keep both in one data folder: `netstrata lookup` asks the newest first."
        )
    if our_options != their_options:
        raise NetstrataError(
            f"The copies of {ours} were built with different options, {our_options} and "
            f"{their_options}. Build them with the same --max-gap and --fill."
        )
    options: dict[str, str] = json.loads(our_options)
    return options


def _observed_by_either(connection: sqlite3.Connection) -> Iterator[pl.DataFrame]:
    for first in range(0, LAST_ADDRESS, BUCKET_SIZE):
        last, observed = first + BUCKET_SIZE - 1, []
        for schema in _SCHEMAS:
            if rows := _meeting(connection, "domain_stub", f"{schema}.ip_ranges", first, last):
                unobserved = _meeting(connection, "basis", f"{schema}.unobserved", first, last)
                windows = ranges.holes(_frame(unobserved), first, last)
                observed.append(ranges.within(_frame(rows), windows))
        if observed:
            yield ranges.first_by_name(pl.concat(observed))


def _meeting(
    connection: sqlite3.Connection, label: str, table: str, first: int, last: int
) -> list[Row]:
    return connection.execute(
        f"SELECT {label}, start, end FROM {table} WHERE end >= :first AND start BETWEEN"
        f" coalesce((SELECT max(start) FROM {table} WHERE start <= :first), 0) AND :last"
        " ORDER BY start",
        {"first": first, "last": last},
    ).fetchall()


def _frame(rows: Iterable[Row]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), RANGES, orient="row")
