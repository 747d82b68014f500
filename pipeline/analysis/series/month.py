"""One calendar month: its intervals, each counted once, and their pieces of each day."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import polars as pl

from netstrata.pipeline.analysis.series import frames
from netstrata.pipeline.analysis.series.catalog import Catalog, Database
from netstrata.pipeline.analysis.series.days import MEMORY, Days
from netstrata.pipeline.analysis.series.filters import Filter
from netstrata.pipeline.analysis.series.frames import Schema
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.repeats import losers
from netstrata.pipeline.core.times import DAY

T = TypeVar("T")

_INTERVAL: Schema = {"id": pl.Int64, "begin": pl.Int64, "end": pl.Int64}


@dataclass
class Month:
    query: Query
    days: Days
    _results: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def surroundings(self) -> Days:
        """All the days that the month's figures may depend on."""
        return self.days.widened(MEMORY, MEMORY)

    def databases(self, source: str) -> list[Database]:
        return self.query.catalog.of(source, self.surroundings)

    def once(self, step: Callable[..., T], *arguments: Any) -> T:
        """`step(self, *arguments)`, for what several views need."""
        if (step, arguments) not in self._results:
            self._results[step, arguments] = step(self, *arguments)
        result: T = self._results[step, arguments]
        return result

    def rows(self, source: str, sql: Callable[[Database], str], schema: Schema) -> pl.DataFrame:
        """A query's rows from each database, with the index of that `database`."""
        found = [
            frames.read(each.path, sql(each), schema).with_columns(database=pl.lit(index, pl.Int32))
            for index, each in enumerate(self.databases(source))
        ]
        return pl.concat([pl.DataFrame(schema={**schema, "database": pl.Int32}), *found])

    def intervals(self, source: str, sql: Callable[[Database], str], more: Schema) -> pl.DataFrame:
        """`sql` selects the id, the begin and the end in seconds, and `more`."""
        return self.distinct(source, self.rows(source, sql, {**_INTERVAL, **more}), ["id"])

    def distinct(self, source: str, copies: pl.DataFrame, same: Sequence[str]) -> pl.DataFrame:
        """The intervals that count, numbered as `interval`. See `losers`."""
        lost = losers(copies, self.databases(source), same)
        return (
            copies.drop("rank", strict=False)
            .join(lost, on=["database", "id"], how="anti", maintain_order="left")
            .with_row_index("interval")
            .with_columns(length=pl.col("end") - pl.col("begin"))
        )

    def parts(
        self, source: str, intervals: pl.DataFrame, table: str, schema: Schema
    ) -> pl.DataFrame:
        """The rows of a table that belong to the intervals."""
        found = [pl.DataFrame(schema={"interval": pl.UInt32, **schema})]
        columns = ", ".join(f"part.{name}" for name in schema)
        for (index,), some in intervals.select("database", "id", "interval").group_by("database"):
            rows = frames.read(
                self.databases(source)[index].path,
                f"SELECT wanted.key, {columns} FROM {frames.listed(some['id'])} AS wanted"
                f" CROSS JOIN {table} AS part ON part.interval = wanted.value",
                {"interval": pl.UInt32, **schema},
            )
            found.append(rows.with_columns(some["interval"].gather(rows["interval"])))
        return pl.concat(found)

    def pieces(self, intervals: pl.DataFrame) -> pl.DataFrame:
        """A row for each day of the month that each interval touches, cut to that day."""
        begin, end, day = pl.col("begin"), pl.col("end"), pl.col("day")
        return (
            intervals.lazy()
            .with_columns(begin.clip(self.days.begin), end.clip(None, self.days.end))
            .filter(begin < end)
            .with_columns(day=pl.int_ranges(begin // DAY, (end - 1) // DAY + 1))
            .explode("day")
            .with_columns(begin.clip(day * DAY), end.clip(None, (day + 1) * DAY))
            .with_columns(date=day.cast(pl.Date), seconds=end - begin)
            .drop("day")
            .collect()
        )


def spread(value: str) -> pl.Expr:
    """A piece's part of its interval's value."""
    return (pl.col(value).cast(pl.Float64) * pl.col("seconds") / pl.col("length")).alias(value)


@dataclass(frozen=True)
class View:
    """Figures by `date` that can be worked out a month at a time."""

    name: str
    sources: tuple[str, ...]
    compute: Callable[[Month], pl.DataFrame]
    filters: tuple[Filter, ...] = ()  # all that `compute` reads: each choice is kept apart
    needs_all: bool = True  # of its sources. If not, any one will do
    # Where a partition need not have all its months: those that there are figures of.
    months: Callable[[Catalog], Collection[str]] | None = None
    may_be_provisional: bool = False  # its rows then have a `provisional` column
    is_large: Callable[[Query], bool] = lambda _: False  # memory holds one month of it at a time
    # Where it is large, a series takes it from this, some days at a time, and none of it is kept.
    portions: Callable[[Month], Iterator[pl.DataFrame]] | None = None
    check: Callable[[Query, Days], None] = lambda *_: None  # raises if the days cannot be answered
