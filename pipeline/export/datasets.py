"""What a name stands for: a series, or a table of one source's databases."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from netstrata.pipeline.analysis.series.definitions import all_series, find_series, series_named
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import NetstrataError, UsageError
from netstrata.pipeline.export.choosing import tables_of
from netstrata.pipeline.export.exports import Exports
from netstrata.pipeline.export.tables import Tables
from netstrata.pipeline.sources import registry


@dataclass(frozen=True)
class Dataset:
    name: str
    sources: tuple[str, ...]
    rows: Callable[[], Iterator[pl.DataFrame]]  # at least one frame, all of one schema
    decimals: int | None = None  # none: as many as each number has
    # Loaded into a table that has rows, it replaces those that agree in these columns, or else all.
    key: tuple[str, ...] = ()
    owners: Callable[[], Iterator[pl.DataFrame]] | None = None  # its keys, also those with no row
    postgres_indexes: tuple[str, ...] = ()  # SQL, with {} for the table
    licence: str | None = None


def of_series(name: str, query: Query) -> Dataset:
    series = series_named(name)
    key = series.replacement_key(query)
    return Dataset(
        series.name, series.sources, partial(series.rows, query), 2, key, licence=series.licence
    )


def datasets(names: Sequence[str], query: Query, source: str = "") -> list[Dataset]:
    """With no names, every table. A table that several sources have is named `SOURCE.TABLE`."""
    series = [name for name in dict.fromkeys(names) if find_series(name)]
    chosen = [of_series(name, query) for name in series]
    if names and len(series) == len(set(names)):
        return chosen
    if query.filters:
        flags = ", ".join(f"--{name}" for name in query.filters)
        raise UsageError(f"A table is exported whole, and {flags} can choose a series' rows only.")
    tables = _tables(query, source)
    wanted = [_full_name(name, list(tables)) for name in names if name not in series]
    for name in wanted or tables:
        query.note_unbuilt(*tables[name].sources)
    return chosen + [tables[name] for name in dict.fromkeys(wanted or tables)]


def _tables(query: Query, source: str) -> dict[str, Dataset]:
    catalog = query.catalog
    sources = [registry.source_named(source).name] if source else catalog.sources
    if not (held := [each for name in sources for each in tables_of(query, name).items()]):
        raise NetstrataError(catalog.lacks((sources or [registry.SOURCES[0].name])[0], query.days))
    return {
        (name := f"{prefix}.{table}"): _of_table(name, tables, table)
        for prefix, tables in held
        for table in tables.types
    }


def _of_table(name: str, tables: Tables, table: str) -> Dataset:
    exports = Exports.of(tables.source)
    return Dataset(
        name,
        (tables.source.name,),
        partial(tables.rows, table),
        key=() if exports.are_snapshots else tables.key(table),
        owners=tables.unit_ids if tables.is_part(table) else None,
        postgres_indexes=exports.postgres_indexes.get(table, ()),
        licence=tables.source.licence,
    )


def _full_name(name: str, tables: list[str]) -> str:
    matches = [each for each in tables if name.lower() in (each, each.partition(".")[2])]
    if len(matches) > 1:
        raise UsageError(
            f"Several sources or scans have a table {name}. Write {' or '.join(matches)}."
        )
    if not matches:
        raise UsageError(
            f"There is no series or table {name!r} here.\nThe series are: "
            f"{', '.join(each.name for each in all_series())}.\n"
            f"The tables are: {', '.join(tables)}."
        )
    return matches[0]
