"""A Parquet file as frames of names."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from netstrata.pipeline.core.errors import DamagedError, Unrecognised
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.sources.rdns import formats
from netstrata.pipeline.sources.rdns.blocks import Reading
from netstrata.pipeline.sources.rdns.columns import because
from netstrata.pipeline.sources.rdns.sheets import places_in
from netstrata.pipeline.sources.rdns.terms import is_address

_ROWS_AT_ONCE, _ROWS_JUDGED = 1 << 19, 100
_TITLES = (formats.ADDRESS_TITLES, formats.HOSTNAME_TITLES)
_NO_COLUMNS = "it is a Parquet file with no columns named `ip` and `hostname`"


@contextmanager
def _scanning(path: Path) -> Iterator[pl.LazyFrame]:
    try:
        yield pl.scan_parquet(path, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).splitlines()[0]
        raise DamagedError(f"its Parquet data is cut short or corrupt ({cause})") from error


def require_addresses(path: Path) -> None:
    """Whether the file may be a scan, whatever its columns are called."""
    with _scanning(path) as rows:
        if places_in(rows.collect_schema().names(), _TITLES):
            return
        start = rows.select(pl.col(pl.String)).head(_ROWS_JUDGED).collect()
    if not any(2 * sum(map(is_address, each.drop_nulls())) > len(each) for each in start):
        raise Unrecognised(_NO_COLUMNS)


def _scan_columns(path: Path, named: Sequence[str]) -> list[str]:
    with _scanning(path) as rows:
        names = rows.collect_schema().names()
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if places := places_in(names, [[numbered.get(each, each)] for each in named] or _TITLES):
        return [names[place] for place in places]
    if named:
        raise Unrecognised(f"its columns are {', '.join(names)}. Give --scan-columns two of those")
    raise Unrecognised(f"{_NO_COLUMNS}. If it has hostnames, {formats.NAME_THEM}")


def readings(path: Path, columns: Sequence[str], progress: Progress) -> Iterator[Reading]:
    address, hostname = _scan_columns(path, columns)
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
