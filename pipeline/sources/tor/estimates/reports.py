"""What descriptors report, by piece of a day: the steps that their views have in common."""

import json
from collections.abc import Sequence

import polars as pl

from netstrata.pipeline.analysis.series.catalog import Database
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.frames import LABEL, Schema, total
from netstrata.pipeline.analysis.series.month import Month, spread
from netstrata.pipeline.core.errors import explained
from netstrata.pipeline.core.times import to_text
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.sources.tor.estimates import tracks
from netstrata.pipeline.sources.tor.estimates.renames import under_last_names
from netstrata.pipeline.sources.tor.estimates.reporters import INSTANCE, Reporters

REQUESTS = "dirreq-stats"
REQUESTS_PER_USER = 10

_INTERVALS = sqlite.script(__package__, "intervals.sql")
_COLUMNS: Schema = dict.fromkeys(["type", *INSTANCE], LABEL)


def intervals(month: Month, who: Reporters, types: tuple[str, ...], days: Days) -> pl.DataFrame:
    def sql(database: Database) -> str:
        chosen = who.sql_test(database)
        with explained(database.path):
            ranges = tracks.id_ranges(database.path, database.stamp, chosen, types, days)
        return _INTERVALS.format(
            ranges=json.dumps(ranges),
            begin=to_text(days.begin),
            end=to_text(days.end),
            nickname=who.nickname,
            chosen=chosen or "true",
        )

    return under_last_names(month, who, month.intervals(who.source, sql, _COLUMNS))


class Requests:
    """Sums of requests over pieces of intervals, by any of the pieces' columns."""

    def __init__(self, month: Month, who: Reporters, pieces: pl.DataFrame) -> None:
        self._month, self._source, self.pieces = month, who.source, pieces
        self._intervals = pieces.select("database", "id", "interval").unique().sort("interval")
        self._shares: dict[str | None, pl.DataFrame] = {}

    def of(self, key: str | None, by: Sequence[str]) -> pl.DataFrame:
        """`reqs` for each country, transport or version or, with no key, in all."""
        return self._sum(self.pieces, key, by).with_columns(pl.col("reqs").round(6)).collect()

    def bounds(self, by: Sequence[str]) -> pl.DataFrame:
        """`low` and `high` requests for each country and transport together."""
        group = list(dict.fromkeys([*by, "date", *INSTANCE]))
        pieces = self.pieces.with_row_index("cell").with_columns(pl.col("cell").min().over(group))
        in_all = self._sum(pieces, None, ["cell", *by]).rename({"reqs": "all"})
        transports = self._sum(pieces, "transport", ["cell"]).rename({"reqs": "by_transport"})
        country, transport = pl.col("reqs"), pl.col("by_transport")
        return (
            self._sum(pieces, "country", ["cell"])
            .join(transports.join(in_all, on="cell"), on="cell")
            .group_by(*by, "country", "transport")
            .agg(
                low=total((country + transport - pl.col("all")).clip(0)),
                high=total(pl.min_horizontal(country, transport)),
            )
            .collect()
        )

    def _sum(self, pieces: pl.DataFrame, key: str | None, by: Sequence[str]) -> pl.LazyFrame:
        keys = [key] if key else []
        if key not in self._shares:
            schema: Schema = {**dict.fromkeys(keys, LABEL), "reqs": pl.Float64}
            table = f"{key or 'dir'}_reqs"
            self._shares[key] = self._month.parts(self._source, self._intervals, table, schema)
        return (
            self._shares[key]
            .lazy()
            .join(pieces.lazy(), on="interval")
            .select(*by, *keys, spread("reqs"))
            .group_by(*by, *keys)
            .sum()
        )


def history_bytes(month: Month, who: Reporters, histories: pl.DataFrame) -> pl.DataFrame:
    """The pieces of histories, each with its `bytes`."""
    values = month.parts(who.source, histories, "bw_history", {"bytes": pl.Int64})
    return month.pieces(histories.join(values, on="interval")).with_columns(spread("bytes"))


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.cast({pl.Categorical: pl.String})
