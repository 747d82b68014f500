"""The size of the network: the relays and bridges that are running."""

import polars as pl

from netstrata.pipeline.analysis.series.columns import Column
from netstrata.pipeline.analysis.series.month import Month, View
from netstrata.pipeline.analysis.series.repeats import losers
from netstrata.pipeline.analysis.series.series import Series
from netstrata.pipeline.core.times import DAY, to_text
from netstrata.pipeline.sources.tor import columns

CONSENSUSES, STATUSES = "consensuses", "bridge-statuses"
FEWEST_DOCUMENTS = 12


def _documents(month: Month, source: str, table: str, time: str, end: str) -> pl.DataFrame:
    """Each of the month's consensuses or statuses once, with its `running` entries."""
    sql = (
        f"SELECT id, unixepoch({time}), unixepoch({end}), running FROM {table}"
        f" WHERE {time} >= '{to_text(month.days.begin)}' AND {time} < '{to_text(month.days.end)}'"
    )
    copies = month.rows(
        source, lambda _: sql, dict.fromkeys(["id", "time", "end", "running"], pl.Int64)
    )
    return copies.join(
        losers(copies, month.databases(source)), on=["database", "id"], how="anti"
    ).with_columns(date=(pl.col("time") // DAY).cast(pl.Date))


def consensuses(month: Month) -> pl.DataFrame:
    return _documents(month, CONSENSUSES, "consensuses", "valid_after", "fresh_until")


def _running(month: Month, name: str, source: str, table: str, time: str) -> pl.DataFrame:
    """A day's mean, which is provisional until there is a document of a later day."""
    sql = f"SELECT coalesce(unixepoch(max({time})), 0) / {DAY} FROM {table}"
    newest = month.rows(source, lambda _: sql, {"day": pl.Int32})["day"].max()
    return (
        _documents(month, source, table, time, time)
        .group_by("date")
        .agg((pl.col("running").sum() // pl.len()).alias(name), documents=pl.len())
        .filter(pl.col("documents") >= FEWEST_DOCUMENTS)
        .select("date", name, provisional=pl.col("date").cast(pl.Int32) >= pl.lit(newest, pl.Int32))
    )


def _size(month: Month) -> pl.DataFrame:
    relays = _running(month, "relays", CONSENSUSES, "consensuses", "valid_after")
    bridges = _running(month, "bridges", STATUSES, "statuses", "published")
    return (
        pl.concat([relays, bridges], how="diagonal")
        .group_by("date")
        .agg(pl.col("relays", "bridges").max(), pl.col("provisional").any())
    )


SERIES = [
    Series(
        name="networksize",
        description="The relays and bridges that are running.",
        view=View(
            "networksize", (CONSENSUSES, STATUSES), _size, needs_all=False, may_be_provisional=True
        ),
        keys=(),
        figures=(
            Column("relays", "The mean of the day's consensuses.", "integer", "relays"),
            Column("bridges", "The mean of the day's bridge statuses.", "integer", "bridges"),
        ),
        licence=columns.LICENCE,
        why_empty=lambda _: f"A day needs {FEWEST_DOCUMENTS} consensuses or statuses.",
    )
]
