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

    def numbered(self, month: Month, pieces: pl.DataFrame) -> pl.DataFrame:
        """The pieces with the `interval` that `rows` knows them by."""
        source, table, schema = self._table
        new = pieces.select(_STORED).join(self._read, on=_STORED, how="anti").unique().sort(_STORED)
        if len(new):
            new = new.with_row_index("interval", len(self._read))
            self.rows = pl.concat([self.rows, month.parts(source, new, table, schema)])
            self._read = pl.concat([self._read, new])
        return pieces.drop("interval").join(self._read, on=_STORED)


class Requests:
    """Sums of requests over pieces of intervals, by any of the pieces' columns."""

    def __init__(self, month: Month, who: Reporters, pieces: pl.DataFrame) -> None:
        self._month, self._source = month, who.source
        self.pieces = pieces.with_columns(share=pl.col("seconds") / pl.col("length"))

    def of(self, key: str | None, by: Sequence[str]) -> pl.DataFrame:
        """`reqs` for each country, transport or version or, with no key, in all."""
        return self._sum(self.pieces, key, by).with_columns(pl.col("reqs").round(6)).collect()

    def bounds(self, by: Sequence[str]) -> pl.DataFrame:
        """`low` and `high` requests for each date, country and transport together."""
        cell = list(dict.fromkeys([*by, "date", *INSTANCE]))
        pieces = self.pieces.with_row_index("cell").with_columns(pl.col("cell").min().over(cell))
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

    def _sum(self, pieces: pl.DataFrame, key: str | None, by: Sequence[str]) -> pl.LazyFrame:
        shares = self._month.once(_Shares, self._source, key)
        pieces, keys = shares.numbered(self._month, pieces), [*by, key] if key else by
        return (
            shares.rows.lazy()
            .join(pieces.lazy(), on="interval")
            .select(*keys, pl.col("reqs") * pl.col("share"))
            .group_by(keys)
            .sum()
        )
