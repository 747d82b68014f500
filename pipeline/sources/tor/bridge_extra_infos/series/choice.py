"""The bridges that a query is about, and what their operator says of them."""

import re
from collections.abc import Mapping
from datetime import date

from netstrata.pipeline.analysis.series.catalog import Catalog, Database, Holding
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.query import Query
from netstrata.pipeline.core.errors import NetstrataError, UsageError
from netstrata.pipeline.sources.tor import bridges
from netstrata.pipeline.sources.tor.bridge_extra_infos.filters import BRIDGES
from netstrata.pipeline.sources.tor.estimates.reporters import Reporters

DESCRIPTORS, STATUSES = "bridge-extra-infos", "bridge-statuses"

_NICKNAME = "name:"  # starts such a term of a selection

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
        for database in catalog.of(DESCRIPTORS, days)
        for holding in database.holdings
        if holding.days & days
        and not all(_has(database, holding, term) for term in wanted.split(","))
    ]


def _has(database: Database, holding: Holding, term: str) -> bool:
    """A bridge that was chosen by its fingerprint may be asked for by its nickname."""
    if bridges.covers(_built(holding), term):
        return True
    is_nickname = term.startswith(_NICKNAME) and database.stamp is not None
    return is_nickname and not Reporters(DESCRIPTORS, term).descriptors(database).is_empty()


def require_bridges(catalog: Catalog, days: Days, wanted: str) -> None:
    for holding in narrower(catalog, days, wanted):
        built = _built(holding)
        # A selection holds hashes of what was typed, which would tell a reader nothing.
        had = "other bridges" if ":" in built else f"--bridges {bridges.describe(built)}"
        needed = "those that you chose" if ":" in wanted else bridges.describe(wanted)
        raise NetstrataError(
            f"{holding.name} was built with {had}, and this needs {needed}. Ask for other days or "
            "bridges, or build it again from all of its inputs with --replace --bridges all."
        )


def _built(holding: Holding) -> str:
    return ",".join(sorted({build.get("bridges", bridges.ALL) for build in holding.builds}))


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
        if chosen == bridges.ALL or _NICKNAME in chosen:
            raise UsageError(f"[bridge_instances] takes a fingerprint or a group, and not {name}.")
        stated[chosen] = changes
    return stated


def _change(text: str) -> tuple[date, int]:
    number, since = text.lower().split("from")
    if int(number) < 0:
        raise ValueError(number)
    return date.fromisoformat(since.strip()), int(number)
