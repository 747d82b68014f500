"""The tables that a query's data has, under their full names."""

from netstrata.pipeline.analysis.series.catalog import Database
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.export.exports import Exports
from netstrata.pipeline.export.tables import Tables


def tables_of(query: Query, source: str) -> dict[str, Tables]:
    """By what their full names start with: the source, or one of its several snapshots."""
    if (databases := query.catalog.of(source)) and Exports.of(databases[0].source).are_snapshots:
        snapshots = query.catalog.of(source, query.days)
        groups = {source if len(snapshots) == 1 else s.holdings[0].name: [s] for s in snapshots}
    else:
        groups = {source: _in_range(databases, query.days) if query.days else databases}
    for group in groups.values():
        query.catalog.require_present(group)
    return {name: Tables(group) for name, group in groups.items() if group}


def _in_range(databases: list[Database], days: Days) -> list[Database]:
    asked = {each: [_is_within(held.period, days) for held in each.holdings] for each in databases}
    chosen = [each for each in databases if any(asked[each])]
    for merged in (each.path for each in chosen if not all(asked[each])):
        raise UsageError(
            f"{merged} also holds other months or days, and a table is taken whole. Leave out the "
            "range."
        )
    return chosen


def _is_within(period: str, days: Days) -> bool:
    if not (whole := Days.parse("", period) if period[0].isdigit() else None):
        return False
    if (shared := whole & days) and shared != whole:
        months = whole.months
        wanted = "..".join(dict.fromkeys([months[0], months[-1]]))
        raise UsageError(f"Tables are taken by whole partitions. Use --months {wanted}.")
    return bool(shared)
