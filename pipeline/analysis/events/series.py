"""Events as a series."""

from netstrata.pipeline.analysis.events import detection
from netstrata.pipeline.analysis.series.columns import Column
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.analysis.series.series import Frames, Series
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BRIDGES
from netstrata.pipeline.sources.tor.bridge_extra_infos.series import choice


def _events(_: Series, query: Query, days: Days) -> Frames:
    days = query.catalog.days([choice.DESCRIPTORS], query.days)
    choice.require_bridges(query.catalog, days, choice.selection(query))
    query.note_unbuilt(choice.DESCRIPTORS)
    yield detection.events(query, days)


SERIES = [
    Series(
        name="events",
        description="Sharp drops and rises of users.",
        compute=_events,
        keys=(
            Column("bridges", "The bridges whose users changed.", is_scope=True),
            Column("country", "A two-letter code. An empty one means all."),
            Column("transport", "An empty one means all."),
            Column("event", "drop or rise."),
        ),
        figures=(
            Column("days", "How long it lasted.", "integer", "days"),
            Column("users", "The users on its median day.", "integer", "users"),
            Column("expected", "The users that were expected then.", "integer", "users"),
            Column("change", "From the expected users to those seen.", "integer", "percent"),
            Column("partial", "Whether that day was only partly reported on.", "boolean"),
        ),
        licence="CC0 1.0, from the Tor Project",
        filters=(BRIDGES,),
        has_totals=True,
        may_be_empty=True,
    )
]
