"""Events as a series."""

import polars as pl

from netstrata.pipeline.analysis.events.listing import findings, note_unbuilt
from netstrata.pipeline.analysis.events.signal import licences, parts
from netstrata.pipeline.analysis.series.columns import SOURCE, Column
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.filters import COUNTRY, TRANSPORT
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.series import Frames, Series
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.sources import registry

NOT_JUDGED = "not judged"
_MOST_SPANS = 4  # that a remark names


def _events(_: Series, query: Query, days: Days) -> Frames:
    found = findings(query, days)
    if not found.signals:
        raise NetstrataError(nothing_to_judge(query, days))
    note_unbuilt(query)
    query.notes.remarks += remarks(found.unjudged)
    # An empty list would read as "none", so where no day was judged a row says so.
    unjudged = found.unjudged.filter("is_whole").with_columns(
        event=pl.lit(NOT_JUDGED), days=(pl.col("last") - pl.col("date")).dt.total_days() + 1
    )
    yield pl.concat([found.events, unjudged], how="diagonal").select(found.events.columns)


def nothing_to_judge(query: Query, days: Days) -> str:
    return (
        f"Events are not judged for {days}, as there are no figures of users. "
        f"{query.catalog.contents()} Build a source that counts users for those days and the weeks "
        "before them, or name other bridges with --bridges."
    )


def remarks(unjudged: pl.DataFrame) -> list[str]:
    lines = []
    groups = unjudged.group_by("signal", "country", "why", maintain_order=True)
    for (signal, country, why), spans in groups:
        runs = [
            f"{first}..{last}" if first != last else str(first)
            for first, last in spans.select("date", "last").rows()
        ]
        more = f" and {len(runs) - _MOST_SPANS} earlier times" * (len(runs) > _MOST_SPANS)
        where = f" in {country}" if country else ""
        lines.append(
            f"Not judged: {signal}{where} on {', '.join(runs[-_MOST_SPANS:])}{more} ({why})."
        )
    return lines


EVENTS = Series(
    name="events",
    description="Sharp drops and rises of users, and what the other sources saw.",
    compute=_events,
    keys=(
        Column(
            "bridges", "The bridges whose users changed. Empty for direct users.", is_scope=True
        ),
        Column("country", "A two-letter code. An empty one means many or all."),
        Column("transport", "An empty one means all."),
        Column("event", f"drop or rise, or {NOT_JUDGED} where no day could be judged."),
    ),
    figures=(
        Column("days", "How long it lasted, or has lasted so far.", "integer", "days"),
        Column("users", "The users on the median day of its first two weeks.", "integer", "users"),
        Column("expected", "The users on the median day of the week before.", "integer", "users"),
        Column("change", "From the expected users to those seen.", "integer", "percent"),
        Column("partial", "Whether that day was only partly reported on.", "boolean"),
        Column("last", "Its last day so far. The column date has its first.", "date"),
        Column("ongoing", "Whether it is going on where the data ends.", "boolean"),
        Column("signal", "Which users changed."),
        Column("countries", "Where dozens changed at once, their codes with spaces between."),
        Column("others", "What the other sources saw in that country on those days."),
        Column("reading", "block or outage, where the sources together suggest one."),
        SOURCE,
    ),
    licence=licences(source.name for source in registry.SOURCES),
    filters=(
        *(COUNTRY, TRANSPORT),
        *(each for part in parts() for each in getattr(part, "FILTERS", ())),
    ),
    has_totals=True,
    may_be_empty=True,
)
SERIES = [EVENTS]
