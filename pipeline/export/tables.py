"""A table's rows from many databases, with what several of them hold given once."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from netstrata.pipeline.analysis.series import frames
from netstrata.pipeline.analysis.series.catalog import Database
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.repeats import losers
from netstrata.pipeline.core.errors import UsageError, explained
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.sqlite import quoted


class Tables:
    def __init__(self, databases: list[Database]) -> None:
        self._databases, self.source = databases, databases[0].source
        with explained(databases[0].path), sqlite.reading(databases[0].path) as connection:
            self._keys = {table.name: table.primary_key for table in sqlite.tables(connection)}
            self.names = list(self._keys)
            units = self.source.rules.units
            self._links = {units: "id", **sqlite.parts_of(connection, units)}
            columns = "SELECT name, type FROM pragma_table_info(?)"
            self._types = {name: dict(connection.execute(columns, (name,))) for name in self.names}

    @classmethod
    def of(cls, query: Query, source: str) -> "Tables | None":
        """Those of the partitions that the query's range names."""
        databases = query.catalog.of(source)
        if days := query.days:
            asked = {
                each: [_is_within(held.period, days) for held in each.holdings]
                for each in databases
            }
            databases = [each for each in databases if any(asked[each])]
            for merged in (each.path for each in databases if not all(asked[each])):
                raise UsageError(
                    f"{merged} also holds other months or days, and a table is exported whole. "
                    "Leave out the range."
                )
        query.catalog.require_present(databases)
        return cls(databases) if databases else None

    def rows(self, table: str) -> Iterator[pl.DataFrame]:
        for index, database in enumerate(self._databases):
            if link := self._links.get(table):
                unwanted = [self._losers[index].rename({"id": link})]
            else:
                earlier = (each for each in self._databases[:index] if each.days & database.days)
                unwanted = [pl.concat(self._stored(each, table)) for each in earlier]
            for batch in self._stored(database, table):
                for rows in unwanted:
                    batch = batch.join(
                        rows, rows.columns, "anti", nulls_equal=True, maintain_order="left"
                    )
                yield batch

    def key(self, table: str) -> tuple[str, ...]:
        return (self._links[table],) if table in self._links else self._keys[table]

    def is_part(self, table: str) -> bool:
        return table in self._links and table != self.source.rules.units

    def unit_ids(self) -> Iterator[pl.DataFrame]:
        return (self._ids(index).select("id") for index in range(len(self._databases)))

    def _stored(self, database: Database, table: str) -> Iterator[pl.DataFrame]:
        return frames.batches(database.path, f"SELECT * FROM {quoted(table)}", self._types[table])

    @cached_property
    def _losers(self) -> list[pl.DataFrame]:
        """For each database, the ids of the units whose copy in another one counts."""
        found = []
        for index, database in enumerate(self._databases):
            ours = self._ids(index)
            shared = [
                self._ids(other).join(ours, on="id", how="semi")
                for other, each in enumerate(self._databases)
                if other != index and each.days & database.days
            ]
            lost = losers(pl.concat([ours, *shared]), self._databases)
            found.append(lost.filter(database=index).select("id"))
        return found

    def _ids(self, index: int) -> pl.DataFrame:
        sql = f"SELECT id FROM {quoted(self.source.rules.units)}"
        ids = frames.read(self._databases[index].path, sql, {"id": pl.Int64})
        return ids.with_columns(database=pl.lit(index, pl.Int32))


def _is_within(period: str, days: Days) -> bool:
    if not (whole := Days.parse("", period) if period[0].isdigit() else None):
        return False
    if (shared := whole & days) and shared != whole:
        raise UsageError("Tables are exported by whole partitions. Use --months.")
    return bool(shared)
