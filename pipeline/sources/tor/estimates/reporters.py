"""Whose descriptors are read, and when they were published."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from netstrata.pipeline.analysis.series import frames
from netstrata.pipeline.analysis.series.catalog import Database
from netstrata.pipeline.analysis.series.month import Month
from netstrata.pipeline.core.times import DAY
from netstrata.pipeline.sources.tor import bridges

INSTANCE = ["fingerprint", "nickname"]

_SCHEMA: frames.Schema = {**dict.fromkeys(INSTANCE, frames.LABEL), "published": pl.Int64}
_QUORUM = 0.01  # of the instances, so that a few wrong clocks settle no day
_WEEK = 7


@dataclass(frozen=True)
class Reporters:
    source: str
    selection: str = bridges.ALL
    nickname: str = "nickname"  # SQL. A relay is its fingerprint alone

    def sql_test(self, database: Database) -> str | None:
        """SQL that is true for their `descriptors`. None: for all."""
        if self.selection == bridges.ALL:
            return None
        chosen = (
            f"(fingerprint = x'{fingerprint}' AND hex(nickname) = '{name.encode().hex().upper()}')"
            for fingerprint, name in _instances(database.path, database.stamp)
            if bridges.matches(self.selection, fingerprint, name)
        )
        return _any_of(list(chosen))

    def publications(self, month: Month) -> pl.DataFrame:
        """When their descriptors of the month and the days around it were `published`."""
        return month.once(_publications, self)

    def provisional(self, month: Month) -> pl.Expr:
        """Whether the descriptors that are built stop short of the end of the day after `date`."""
        daily = self.publications(month).group_by(day=pl.col("published") // DAY)
        counts: dict[int, int] = dict(daily.agg(pl.struct(INSTANCE).n_unique()).iter_rows())

        def is_settled(day: int) -> bool:
            quorum = max(1, _QUORUM * max(counts.get(day, 0), counts.get(day + 1, 0)))
            following, second, *later = (counts.get(day + n, 0) >= quorum for n in range(1, _WEEK))
            return second or (following and any(later))

        days = range(month.days.begin // DAY, month.days.end // DAY)
        return ~pl.col("date").cast(pl.Int32).is_in(list(filter(is_settled, days)))


def _publications(month: Month, who: Reporters) -> pl.DataFrame:
    days = month.surroundings

    def sql(database: Database) -> str:
        return (
            f"SELECT hex(fingerprint), {who.nickname}, unixepoch(published) FROM descriptors"
            f" WHERE {who.sql_test(database) or 'true'}"
            f" AND published BETWEEN '{days.first}' AND '{days.last} 24'"
        )

    return month.rows(who.source, sql, _SCHEMA).drop("database")


@lru_cache(maxsize=16)  # neighbouring months ask the same databases
def _instances(path: Path, _stamp: str | None) -> list[tuple[str, str]]:
    sql = "SELECT hex(fingerprint), nickname FROM descriptors GROUP BY fingerprint, nickname"
    return frames.read(path, sql, dict.fromkeys(INSTANCE, pl.String)).rows()


def _any_of(tests: list[str]) -> str:
    """In halves, as SQLite refuses an expression that is a thousand terms deep."""
    if len(tests) < 2:
        return tests[0] if tests else "false"
    half = len(tests) // 2
    return f"({_any_of(tests[:half])} OR {_any_of(tests[half:])})"
