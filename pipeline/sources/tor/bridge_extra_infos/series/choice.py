"""The bridges that a query is about, and what their operator says of them."""

import re
from collections.abc import Mapping
from datetime import date

from netstrata.pipeline.analysis.series.catalog import Catalog, Holding
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import NetstrataError, UsageError
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BRIDGES
from netstrata.pipeline.sources.tor.estimates.reporters import Reporters

DESCRIPTORS, STATUSES = "bridge-extra-infos", "bridge-statuses"

# By selection of bridges, the number of instances from each date on.
StatedInstances = Mapping[str, Mapping[date, int]]


def selection(query: Query) -> str:
    return query[BRIDGES] or BRIDGES.usual


def reporters(query: Query) -> Reporters:
    return Reporters(DESCRIPTORS, selection(query))


def narrower(catalog: Catalog, days: Days, wanted: str) -> list[Holding]:
    """The partitions of those days that were built without some of those bridges."""
    return [
        holding
        for holding in catalog.holdings(DESCRIPTORS, days)
        if not bridges.covers(_built(holding), wanted)
    ]


def require_bridges(catalog: Catalog, days: Days, wanted: str) -> None:
    for holding in narrower(catalog, days, wanted):
        built, needed = (_spoken(each) for each in (_built(holding), wanted))
        raise NetstrataError(
            f"{holding.name} was built with {built}, and this needs {needed}. Ask for other days "
            "or bridges, or build it again from all of its inputs with --replace --bridges all."
        )


def _built(holding: Holding) -> str:
    return ",".join(sorted({build.get("bridges", bridges.ALL) for build in holding.builds}))


def _spoken(chosen: str) -> str:
    """A selection holds hashes of what was typed, which would tell a reader nothing."""
    is_plain = ":" not in chosen
    return f"--bridges {bridges.describe(chosen)}" if is_plain else "some chosen bridges"


def stated_instances(query: Query) -> StatedInstances:
    stated: dict[str, dict[date, int]] = {}
    for name, text in query.sections.get("bridge_instances", {}).items():
        try:
            changes = dict(map(_change, re.findall(r"[^,;\n]+", text.strip())))
        except ValueError:
            raise UsageError(
                f"The configuration's [bridge_instances] has {name} = {text!r}. Write the number "
                "of instances from each date on, as in: 4 from 2022-04-11, 12 from 2022-10-04"
            ) from None
        chosen = BRIDGES.spell(name, query.sections["bridge_groups"])
        if chosen == bridges.ALL or "name:" in chosen:
            raise UsageError(f"[bridge_instances] takes a fingerprint or a group, and not {name}.")
        stated[chosen] = changes
    return stated


def _change(text: str) -> tuple[date, int]:
    number, since = text.lower().split("from")
    if int(number) < 0:
        raise ValueError(number)
    return date.fromisoformat(since.strip()), int(number)
