"""Daily figures of chosen bridges, and the estimate for all bridges."""

from dataclasses import replace
from functools import partial

import polars as pl

from netstrata.pipeline.analysis.series.columns import Column
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.series import Frames, Series
from netstrata.pipeline.sources.tor import bridges, columns
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BY_INSTANCE
from netstrata.pipeline.sources.tor.bridge_extra_infos.series import network, per_bridge
from netstrata.pipeline.sources.tor.bridge_extra_infos.series.choice import selection
from netstrata.pipeline.sources.tor.columns import COUNTRY, REQUEST_CHANGES, TRANSPORT, USERS
from netstrata.pipeline.sources.tor.estimates.network import why_no_estimate
from netstrata.pipeline.sources.tor.estimates.tracks import span

__all__ = ["SERIES", "span"]

_BRIDGE = (
    Column("fingerprint", "The bridge's hashed fingerprint.", is_scope=True),
    Column("nickname", "The name of one tor process of the bridge.", only_with=BY_INSTANCE),
)
_COVERAGE = (
    Column("num_instances", "The tor processes that the bridge ran.", "number", "instances"),
    Column("coverage", "How much of the day they reported on, added up.", "number", "days"),
)
_LOW = replace(USERS, name="low", description="The fewest users that the reports allow.")
_HIGH = replace(USERS, name="high", description="The most users that the reports allow.")
_FRACTION = (columns.FRAC, columns.STATUS_HOURS)


def _with_instances(series: Series, query: Query, days: Days) -> Frames:
    for frame in series.monthly(query, days):
        if query[BY_INSTANCE]:
            yield frame.with_columns(unreported=pl.col("coverage") == 0)
        else:
            yield per_bridge.with_stated(frame, query)


def _no_reports(query: Query) -> str:
    which = "of Snowflake's" if selection(query) == bridges.SNOWFLAKE else "of those chosen"
    return f"No bridge {which} reported this then. Choose others, such as --bridges all."


def _exact(column: Column) -> Column:
    return replace(column, type="number")


_of_chosen = partial(
    Series, licence=columns.LICENCE, compute=_with_instances, why_empty=_no_reports
)
_of_all = partial(
    Series,
    licence=columns.LICENCE,
    changes=REQUEST_CHANGES,
    has_totals=True,
    why_empty=why_no_estimate,
)

SERIES = [
    _of_chosen(
        name="userstats-bridge-transport-multi",
        description="Users of chosen bridges, by transport.",
        view=per_bridge.BY_TRANSPORT,
        keys=(*_BRIDGE, TRANSPORT),
        figures=(_exact(USERS), *_COVERAGE),
        changes=REQUEST_CHANGES,
    ),
    _of_chosen(
        name="userstats-bridge-combined-multi",
        description="Users of chosen bridges, by transport and country.",
        view=per_bridge.COMBINED,
        keys=(*_BRIDGE, TRANSPORT, COUNTRY),
        figures=(_exact(_LOW), _exact(_HIGH), *_COVERAGE),
        changes=REQUEST_CHANGES,
    ),
    _of_chosen(
        name="bandwidth-multi",
        description="Bytes that chosen bridges read and wrote.",
        view=per_bridge.BANDWIDTH,
        keys=(*_BRIDGE, Column("type", "read, write, dirreq-read or dirreq-write.")),
        figures=(Column("bytes", "The day's traffic.", "number", "bytes"), *_COVERAGE),
    ),
    _of_all(
        name="userstats-bridge-country",
        description="Users of all bridges, by country.",
        view=network.BY_COUNTRY,
        keys=(columns.COUNTRY_OR_TOTAL,),
        figures=(USERS, *_FRACTION),
    ),
    _of_all(
        name="userstats-bridge-transport",
        description="Users of all bridges, by transport.",
        view=network.BY_TRANSPORT,
        keys=(replace(TRANSPORT, description=f"{TRANSPORT.description} Empty is the total."),),
        figures=(USERS, *_FRACTION),
    ),
    _of_all(
        name="userstats-bridge-version",
        description="Users of all bridges, by IP version.",
        view=network.BY_VERSION,
        keys=(Column("version", "v4 or v6. An empty one is the total."),),
        figures=(USERS, *_FRACTION),
    ),
    _of_all(
        name="userstats-bridge-combined",
        description="Users of all bridges, by country and transport.",
        view=network.COMBINED,
        keys=(COUNTRY, TRANSPORT),
        figures=(_HIGH, _LOW, *_FRACTION),
    ),
]
