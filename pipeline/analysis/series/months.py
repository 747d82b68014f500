"""Views over any range of days. A month's result is kept while its databases are unchanged."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress

import polars as pl

from netstrata.pipeline.analysis.series.catalog import BRIDGES
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.month import Month, View
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.version import method_version
from netstrata.pipeline.core import files
from netstrata.pipeline.core.threads import in_order


def by_month(query: Query, views: Sequence[View], days: Days) -> Iterator[list[pl.DataFrame]]:
    """For each month in order, each view's rows of the days."""
    for source in {source for view in views for source in view.sources}:
        months = Days(Days.of_month(days.months[0]).begin, Days.of_month(days.months[-1]).end)
        around = Month(query.catalog, months, query.selection, False).databases(source)
        query.catalog.require_present(around)

    def work(name: str) -> list[pl.DataFrame]:
        month = Month(query.catalog, Days.of_month(name), query.selection, query.by_instance)
        return [within(_recall(view, month), days) for view in views]

    yield from in_order(work, days.months)  # a month of all bridges takes some 200 MB


def whole(query: Query, views: Sequence[View], days: Days) -> list[pl.DataFrame]:
    return [pl.concat(each) for each in zip(*by_month(query, views, days), strict=True)]


def within(frame: pl.DataFrame, days: Days) -> pl.DataFrame:
    return frame.filter(pl.col("date").is_between(days.first, days.last))


def _recall(view: View, month: Month) -> pl.DataFrame:
    if not (folder := month.catalog.cache):
        return view.compute(month)
    asked = (month.bridges, month.by_instance) if BRIDGES in view.sources else ()
    stamps = [
        (each.path.name, each.stamp) for name in view.sources for each in month.databases(name)
    ]
    stem = f"{view.name}.{month.days.months[0]}.{_key(asked)}"
    path = folder / f"{stem}.{_key((method_version(), stamps))}.parquet"
    with suppress(OSError, pl.exceptions.PolarsError):
        return pl.read_parquet(path.read_bytes())
    result = view.compute(month)
    with suppress(OSError, pl.exceptions.PolarsError):  # a read-only data folder is only slower
        for outdated in folder.glob(f"{stem}.*"):
            outdated.unlink()
        with files.replacing_alone(path) as draft:
            result.write_parquet(draft, compression="lz4", statistics=False)
    return result


def _key(what: object) -> str:
    return hashlib.sha256(repr(what).encode()).hexdigest()[:16]
