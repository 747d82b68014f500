"""A Parquet file as frames of names."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from netstrata.pipeline.core.errors import DamagedError, Unrecognised
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.sources.rdns.blocks import Reading
from netstrata.pipeline.sources.rdns.columns import because
from netstrata.pipeline.sources.rdns.formats import ADDRESS, HOSTNAME

_ROWS_AT_ONCE = 1 << 19


@contextmanager
def _scanning(path: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).splitlines()[0]
        raise DamagedError(f"its Parquet data is cut short or corrupt ({cause})") from error


def scan_columns(path: Path) -> tuple[str, str]:
    with _scanning(path) as rows:
        names = rows.collect_schema().names()
    address, hostname = ADDRESS.place_in(names), HOSTNAME.place_in(names)
    if address is None or hostname is None:
        raise Unrecognised("it is a Parquet file with no columns named `ip` and `hostname`")
    return names[address], names[hostname]


def readings(path: Path, progress: Progress) -> Iterator[Reading]:
    address, hostname = scan_columns(path)
    with _scanning(path) as rows:
        if others := [n for n in (address, hostname) if rows.collect_schema()[n].is_nested()]:
            raise DamagedError(f"its column `{others[0]}` is not text")
        count = rows.select(pl.len()).collect().item()
    for first in range(0, count, _ROWS_AT_ONCE):
        progress(first / count)
        yield partial(_read, path, address, hostname, first)


def _read(path: Path, address: str, hostname: str, first: int) -> tuple[pl.DataFrame, int]:
    with _scanning(path) as rows:
        some = rows.slice(first, _ROWS_AT_ONCE).select(address=address, hostname=hostname)
        names = some.cast(pl.String).with_columns(reason=because(None)).collect()
    return names.with_row_index("line"), len(names)
