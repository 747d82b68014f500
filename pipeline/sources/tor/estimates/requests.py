"""Directory requests, added up by country, transport or IP version."""

from collections.abc import Sequence

import polars as pl

from netstrata.pipeline.analysis.series.frames import LABEL, Schema
from netstrata.pipeline.analysis.series.month import Month
from netstrata.pipeline.sources.tor.estimates.reporters import INSTANCE, Reporters

_STORED = ["database", "id"]
_PIECES_AT_ONCE = 40_000  # each becomes some dozens of rows


class _Shares:
    """One table's rows of the intervals asked for so far, which a month's views share."""

    def __init__(self, month: Month, source: str, key: str | None) -> None:
        schema: Schema = {**({key: LABEL} if key else {}), "reqs": pl.Float64}
        self._table = source, f"{key or 'dir'}_reqs", schema
        self._read = pl.DataFrame(
            schema={"interval": pl.UInt32, "database": pl.Int32, "id": pl.Int64}
        )
        self.rows = pl.DataFrame(schema={"interval": pl.UInt32, **schema})

    def numbers(self, month: Month, pieces: pl.DataFrame) -> pl.Series:
        """For each piece, the `interval` that `rows` knows it by."""
        source, table, schema = self._table
        wanted = pieces.select(_STORED)
        found = wanted.join(self._read, on=_STORED, how="left", maintain_order="left")["interval"]
        if not found.has_nulls():
            return found
        new = wanted.filter(found.is_null()).unique().sort(_STORED)
        new = new.with_row_index("interval", len(self._read))
        self.rows = pl.concat([self.rows, month.parts(source, new, table, schema)])
        self._read = pl.concat([self._read, new])
        return self.numbers(month, pieces)


class Requests:
    """Sums of requests over pieces of intervals, by any of the pieces' columns."""

    def __init__(self, month: Month, who: Reporters, pieces: pl.DataFrame) -> None:
        self._month, self._source = month, who.source
        self._pieces = pieces.with_columns(share=pl.col("seconds") / pl.col("length"))

    def of(self, key: str | None, by: Sequence[str]) -> pl.DataFrame:
        """`reqs` for each country, transport or version or, with no key, in all."""
        return (
            self._sum(self._numbered(key), key, by).with_columns(pl.col("reqs").round(6)).collect()
        )

    def bounds(self, by: Sequence[str]) -> pl.DataFrame:
        """`low` and `high` requests for each date, country and transport together."""
        cell = list(dict.fromkeys([*by, "date", *INSTANCE]))
        pieces = self._numbered("country", "transport").with_row_index("cell")
        pieces = pieces.with_columns(pl.col("cell").min().over(cell))
        batch = pl.col("date").cast(pl.Int32) % (1 + len(pieces) // _PIECES_AT_ONCE)
        batches = [some for _, some in pieces.group_by(batch.alias("batch"))] or [pieces]
        return pl.concat(self._bounds(some, by) for some in batches)

    def _bounds(self, pieces: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
        """A cell is an instance's day. With one transport, as most have, both bounds are exact."""
        country, transport = pl.col("reqs"), pl.col("by_transport")
        cells = (
            self._sum(pieces, "transport", ["cell", *by])
            .rename({"reqs": "by_transport"})
            .with_columns(all=transport.sum().over("cell"), is_mixed=pl.len().over("cell") > 1)
            .collect()
        )
        mixed, plain = cells.filter("is_mixed"), cells.filter(~pl.col("is_mixed"))
        exact = self._sum(
            pieces.join(plain.select("cell", "transport"), on="cell"), "country", [*by, "transport"]
        ).select(*by, "country", "transport", low=country, high=country)
        bounded = (
            self._sum(pieces.join(mixed, on="cell", how="semi"), "country", ["cell"])
            .join(mixed.lazy(), on="cell")
            .select(
                *(*by, "country", "transport"),
                low=(country + transport - pl.col("all")).clip(0),
                high=pl.min_horizontal(country, transport),
            )
        )
        sums = pl.concat([exact, bounded]).group_by(*by, "country", "transport").sum()
        return sums.with_columns(pl.col("low", "high").round(6)).collect()

    def _shares(self, key: str | None) -> _Shares:
        return self._month.once(_Shares, self._source, key)

    def _numbered(self, *keys: str | None) -> pl.DataFrame:
        """The pieces, with a column that leads to their shares by each key."""
        for key in keys:
            if _link(key) not in self._pieces.columns:
                numbers = self._shares(key).numbers(self._month, self._pieces)
                self._pieces = self._pieces.with_columns(numbers.alias(_link(key)))
        return self._pieces

    def _sum(self, pieces: pl.DataFrame, key: str | None, by: Sequence[str]) -> pl.LazyFrame:
        keys = [*by, key] if key else by
        return (
            self._shares(key)
            .rows.lazy()
            .join(pieces.lazy(), left_on="interval", right_on=_link(key))
            .select(*keys, pl.col("reqs") * pl.col("share"))
            .group_by(keys)
            .sum()
        )


def _link(key: str | None) -> str:
    return f"interval of {key}"
