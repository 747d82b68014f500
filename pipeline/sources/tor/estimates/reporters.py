"""Whose descriptors are read, and when they were published."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from netstrata.pipeline.analysis.series import frames
from netstrata.pipeline.analysis.series.catalog import Database
from netstrata.pipeline.analysis.series.frames import LABEL
from netstrata.pipeline.analysis.series.month import Month
from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.estimates.tracks import time_in

INSTANCE = ["fingerprint", "nickname"]

_SCHEMA: frames.Schema = {"descriptor": pl.Int64, **dict.fromkeys(INSTANCE, LABEL)}
_QUORUM = 0.01  # of the descriptors of a day, so that a few wrong clocks settle none
_WEEK = 7


@dataclass(frozen=True)
class Reporters:
    source: str
    selection: str = bridges.ALL
    nickname: str = "nickname"  # SQL. A relay is its fingerprint alone

    def descriptors(self, database: Database) -> pl.DataFrame:
        """The id of each `descriptor` of theirs, and its instance."""
        if self.selection == bridges.ALL:
            return _all(database.path, database.stamp, self.nickname)
        return _chosen(database.path, database.stamp, self)

    def sql_test(self, database: Database) -> str | None:
        """SQL that is true for the `descriptors` with their fingerprints. None: for all."""
        if self.selection == bridges.ALL:
            return None
        fingerprints = sorted(self.descriptors(database)["fingerprint"].unique())
        return f"fingerprint IN ({', '.join(f'x{each!r}' for each in fingerprints)})"

    def publications(self, month: Month) -> pl.DataFrame:
        """When their descriptors of the month and the days around it were `published`."""
        days, found = month.surroundings, map(self.descriptors, month.databases(self.source))
        return (
            pl.concat([pl.DataFrame(schema=_SCHEMA), *found])
            .select(*INSTANCE, published=time_in("descriptor"))
            .filter(pl.col("published").is_between(days.begin, days.end, "left"))
        )

    def provisional(self, month: Month) -> pl.Expr:
        """Whether the descriptors that are built stop short of the end of the day after `date`."""
        published = self.publications(month)["published"] // DAY
        counts: dict[int, int] = dict(published.value_counts().iter_rows())

        def is_settled(day: int) -> bool:
            quorum = max(1, _QUORUM * max(counts.get(day, 0), counts.get(day + 1, 0)))
            following, second, *later = (counts.get(day + n, 0) >= quorum for n in range(1, _WEEK))
            return second or (following and any(later))

        days = range(month.days.begin // DAY, month.days.end // DAY)
        return ~pl.col("date").cast(pl.Int32).is_in(list(filter(is_settled, days)))


@lru_cache(maxsize=4)  # neighbouring months ask the same databases
def _all(path: Path, _stamp: str | None, nickname: str) -> pl.DataFrame:
    sql = f"SELECT id, fingerprint, {nickname} FROM descriptors"
    types = {"descriptor": "INTEGER", "fingerprint": "BLOB", "nickname": "TEXT"}
    return pl.concat(map(_labelled, frames.batches(path, sql, types)), rechunk=True)


def _labelled(rows: pl.DataFrame) -> pl.DataFrame:
    """An instance's descriptors lie together, so only the first of each run needs a label made."""
    starts = rows.select(pl.any_horizontal(pl.col(INSTANCE).ne_missing(pl.col(INSTANCE).shift())))
    labels = rows.filter(starts.to_series()).select(
        pl.col("fingerprint").bin.encode("hex").str.to_uppercase().cast(LABEL),
        pl.col("nickname").cast(LABEL),
    )
    return frames.detached(rows.select("descriptor")).hstack(
        labels[starts.to_series().cum_sum() - 1]
    )


@lru_cache(maxsize=256)
def _chosen(path: Path, stamp: str | None, who: Reporters) -> pl.DataFrame:
    everyone = _all(path, stamp, who.nickname)
    instances = everyone.select(INSTANCE).unique()
    is_chosen = [bridges.matches(who.selection, *each) for each in instances.iter_rows()]
    return everyone.join(
        instances.filter(pl.Series(is_chosen, dtype=pl.Boolean)), on=INSTANCE, how="semi"
    )
