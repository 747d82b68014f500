"""Lookups in a million ranges against the C reader of maxminddb, and one in 18 million."""

import filecmp
import sys
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from statistics import median

import maxminddb
import numpy as np
import polars as pl

from benchmarks.harness import REPEATS, WORK, scratch, shell, show, timed
from benchmarks.scans import domains, dotted
from netstrata.pipeline.core.files import replacing, size_text
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.sources.rdns.filling import rows_of
from netstrata.pipeline.sources.rdns.lookup.owners import Owners
from netstrata.pipeline.sources.rdns.lookup.scans import RDNS

RANGES, MANY_RANGES, ADDRESSES = 1_000_000, 18_000_000, 5_000_000


def database(count: int) -> Path:
    """Ranges that cover about half of all addresses."""
    path = WORK / f"ranges-{count}.sqlite3"
    if not path.exists():
        random, step = np.random.default_rng(4), 2**32 // count
        start = np.arange(count) * step + random.integers(0, step // 4, count)
        stubs = domains().str.split(".").list.first()
        ranges = pl.DataFrame(
            {
                "stub": stubs.gather(random.integers(0, len(stubs) // 10, count)),
                "start": start,
                "end": start + random.integers(step // 4, 3 * step // 4, count),
            }
        )
        with replacing(path) as draft, sqlite.writing(draft) as connection:
            RDNS.create_tables(connection)
            connection.execute("INSERT INTO partitions VALUES ('rdns-undated', '{}')")
            sqlite.insert(connection, rows_of("ip_ranges", ranges))
    return path


def _seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median(once() for _ in range(REPEATS))


def _from_python(data: Path, mmdb: Path, addresses: list[str]) -> None:
    def opening() -> None:
        with Owners(data) as fresh:
            fresh.many(addresses)

    with maxminddb.open_database(mmdb, maxminddb.MODE_MMAP_EXT) as reader, Owners(data) as owners:
        baseline = _seconds(lambda: deque(map(reader.get, addresses), maxlen=0))
        owners.many(addresses)
        for what, seconds in {
            "maxminddb, C reader (baseline)": baseline,
            "Owners.many, with loading the ranges": _seconds(opening),
            "Owners.many, once they are loaded": _seconds(lambda: owners.many(addresses)),
        }.items():
            rate = f"{len(addresses) / seconds / 1e6:.1f} million a second"
            print(f"{what:50} {seconds:7.2f} s  {rate}, {baseline / seconds:.1f} times as fast")


def main() -> None:
    data, folder = database(RANGES), scratch()
    mmdb, asked, ours, theirs = (folder / name for name in ("a.mmdb", "asked", "ours", "theirs"))
    export = timed(shell("netstrata", "export", "--data", data, "-o", mmdb))
    show(f"{RANGES:,} ranges to MMDB", export, note=size_text(mmdb.stat().st_size))

    numbers = pl.Series(np.random.default_rng(5).integers(0, 2**32, ADDRESSES))
    addresses = pl.select(dotted(pl.lit(numbers)))
    addresses.write_csv(asked, include_header=False)
    print(f"{ADDRESSES:,} random addresses as text; target: 2 times as fast")
    _from_python(data, mmdb, addresses.to_series().to_list())

    script = shell(sys.executable, Path(__file__).with_name("with_maxminddb.py"), mmdb)
    baseline = timed(f"{script} < {shell(asked)} > {shell(theirs)}")
    show("file to CSV: maxminddb, C reader (baseline)", baseline)
    command = shell("netstrata", "lookup", "--data", data)
    streamed = timed(f"{command} < {shell(asked)} > {shell(ours)}")
    show("file to CSV: netstrata lookup", streamed, baseline, "target: 0.5")
    if not filecmp.cmp(ours, theirs, shallow=False):
        sys.exit("netstrata's answers are not those of maxminddb.")

    cold = timed(shell("netstrata", "lookup", "104.197.172.33", "--data", database(MANY_RANGES)))
    show(f"one address in {MANY_RANGES:,} ranges, new process", cold, note="target: 0.5 s")
