"""One series from several views: each day's rows come from the first view that has any."""

from collections.abc import Iterator, Sequence

import polars as pl

from netstrata.pipeline.analysis.series.columns import PROVISIONAL, SOURCE
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.month import View
from netstrata.pipeline.analysis.series.months import as_computed, withhold
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.threads import in_order

OURS = "netstrata"


def days(query: Query, views: Sequence[View]) -> Days:
    """From the first of the query's days that any view has data for to the last."""
    catalog, found, absences = query.catalog, [], []
    for sources in [view.sources for view in views] or [(name,) for name in catalog.sources]:
        try:
            found.append(catalog.days(sources, query.days))
        except NetstrataError as absence:
            absences.append(str(absence))
    if found := list(filter(None, found)):
        return Days.hull(found)
    reason = absences[0] if absences else f"There is no data for these days. {catalog.contents()}"
    month = query.days.months[0] if query.days else "YYYY-MM"
    others = (
        f" Or take the figures of {name}: `{catalog.build_command(name, month)}`."
        for view in views[1:]
        for name in view.sources
    )
    raise NetstrataError(reason + "".join(others))


def note_unbuilt(query: Query, views: Sequence[View]) -> None:
    """A month is missing where every view lacks it. The advice is for a view that is in use."""
    catalog = query.catalog
    in_use = [view for view in views if all(map(catalog.of, view.sources))]
    if not (query.days and in_use):
        return
    lacking = [{name: catalog.unbuilt(name, query.days) for name in v.sources} for v in in_use]
    by_all = set.intersection(*(set[str]().union(*each.values()) for each in lacking))
    for source, months in lacking[0].items():
        query.notes.add_unbuilt(catalog, source, by_all.intersection(months))


def by_preference(query: Query, views: Sequence[View], days: Days) -> Iterator[pl.DataFrame]:
    usable = {month: _usable(query, views, Days.of_month(month) & days) for month in days.months}
    query.catalog.require_present_around({name for v in views for name in v.sources}, days)

    def work(month: str) -> pl.DataFrame:
        found = as_computed(query, views, month, days)
        if len(views) > 1:
            found = [_best(views, found, usable[month])]
        return withhold(query, found[0])

    return in_order(work, days.months)


def _usable(query: Query, views: Sequence[View], days: Days) -> list[bool]:
    """A view that refuses the days is left out where a later one has data for them."""
    verdicts = []
    for number, view in enumerate(views, start=1):
        try:
            view.check(query, days)
            verdicts.append(True)
        except NetstrataError:
            others = (name for other in views[number:] for name in other.sources)
            if not any(query.catalog.of(name, days) for name in others):
                raise
            verdicts.append(False)
    return verdicts


def _best(views: Sequence[View], found: list[pl.DataFrame], usable: list[bool]) -> pl.DataFrame:
    """A settled figure of anyone's goes before a provisional one."""
    names = [OURS, *(view.sources[0] for view in views[1:])]
    provisional = pl.col(PROVISIONAL.name)
    labelled = [
        frame.filter(is_usable).with_columns(pl.lit(name).alias(SOURCE.name), rank=pl.lit(rank))
        for rank, (name, frame, is_usable) in enumerate(zip(names, found, usable, strict=True))
    ]
    flag = pl.DataFrame(schema={PROVISIONAL.name: pl.Boolean})
    rows = pl.concat([*labelled, flag], how="diagonal_relaxed")
    rank = pl.col("rank") + len(views) * provisional
    return (
        rows.with_columns(provisional.fill_null(False))
        .filter(rank == rank.min().over("date"))
        .drop("rank")
    )
