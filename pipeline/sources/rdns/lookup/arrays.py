"""Scans in memory, searched for many addresses at once."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from netstrata.pipeline.analysis.series import frames
from netstrata.pipeline.sources.rdns.columns import address_numbers
from netstrata.pipeline.sources.rdns.lookup.owners import WRAPPINGS, Owner
from netstrata.pipeline.sources.rdns.lookup.scans import Scan
from netstrata.pipeline.sources.rdns.terms import Basis

_BATCH_ROWS = 1 << 20


def as_column(addresses: Iterable[Any]) -> pl.Series:
    values = addresses if hasattr(addresses, "__len__") else list(addresses)
    if hasattr(values, "to_numpy") and not isinstance(values, pl.Series):
        values = values.to_numpy()  # Polars would need pyarrow for a pandas column
    if isinstance(values, np.ndarray) and values.dtype == object:
        values = values.tolist()
    column = pl.Series("address", values, strict=False)
    if column.dtype == pl.Object:  # as from the module `ipaddress`
        return pl.Series("address", [str(each) for each in column])
    return column


def numbers_of(addresses: pl.Series) -> pl.Series:
    if addresses.dtype.is_numeric():
        return addresses.cast(pl.UInt32, strict=False)
    texts = addresses.cast(pl.String)
    numbers = address_numbers(texts)
    if len(odd := numbers.is_null().arg_true()):  # few need tidying, so only they pay for it
        tidy = texts.gather(odd).str.strip_chars()
        for wrapping in WRAPPINGS:
            tidy = tidy.str.replace(wrapping, "$1")
        numbers.scatter(odd, address_numbers(tidy))
    return numbers


def as_frame(owners: Sequence[Owner | None], details: bool) -> pl.DataFrame:
    names = Owner._fields if details else Owner._fields[:1]
    columns = {name: [owner and getattr(owner, name) for owner in owners] for name in names}
    return pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String))


class _Table:
    def __init__(self, path: Path, table: str, label: str) -> None:
        # The first row covers nothing. It gives the driver its types, and every address a range
        # that starts at or before it.
        sql = (
            f"SELECT '' AS label, 0 AS start, 0 AS size UNION ALL"
            f" SELECT {label}, start, end - start + 1 FROM {table}"
        )
        with frames.stream(path, sql, _BATCH_ROWS) as stream:
            rows = pl.DataFrame(stream)
        self._starts = rows["start"].cast(pl.UInt32).to_numpy()
        self._sizes = rows["size"].to_numpy()
        self._labels = rows["label"].rechunk().scatter(0, None)

    def labels(self, numbers: NDArray[np.uint32]) -> pl.Series:
        # In order, each search follows the path of the one before through the processor's cache.
        packed = np.sort(numbers.astype(np.uint64) << 32 | np.arange(len(numbers), dtype=np.uint64))
        ordered = (packed >> 32).astype(np.uint32)
        found = np.searchsorted(self._starts, ordered, "right") - 1
        rows = np.empty(len(numbers), np.uint32)
        rows[packed.astype(np.uint32)] = found * (
            ordered - self._starts[found] < self._sizes[found]
        )
        return self._labels.gather(rows)


class _Loaded:
    """Each table is read when it is first needed."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan

    @cached_property
    def _ranges(self) -> _Table:
        return _Table(self._scan.path, "ip_ranges", "domain_stub")

    @cached_property
    def _unobserved(self) -> _Table:
        return _Table(self._scan.path, "unobserved", "basis")

    def owners(self, numbers: pl.Series, details: bool) -> pl.DataFrame:
        plain = numbers.fill_null(0).to_numpy()
        found = self._ranges.labels(plain).to_frame("stub")
        if details:
            basis = self._unobserved.labels(plain).fill_null(Basis.OBSERVED.value)
            found = found.with_columns(basis=basis, scan=pl.lit(self._scan.period))
        is_hit = numbers.is_not_null() & found["stub"].is_not_null()
        return found.select(pl.when(is_hit).then(pl.col(name)) for name in found.columns)


class Arrays:
    def __init__(self, scans: Sequence[Scan]) -> None:
        self._scans = [_Loaded(scan) for scan in scans]

    def owners(self, numbers: pl.Series, details: bool) -> pl.DataFrame:
        found = self._scans[0].owners(numbers, details)
        for older in self._scans[1:]:
            if not found["stub"].has_nulls():
                break
            more = older.owners(numbers, details)
            found = found.select(column.fill_null(more[column.name]) for column in found)
        return found
