"""From options and the configuration to a query, for the command line, Luigi and Python alike."""

import os
import re
from datetime import date
from pathlib import Path

from netstrata.pipeline.analysis.series.catalog import Catalog
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.analysis.series.query import Query, StatedInstances
from netstrata.pipeline.core import words
from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.sources.tor import bridges as selection
from netstrata.tasks.configuration import section


def make_query(
    data: str | os.PathLike[str],
    months: str = "",
    days: str = "",
    bridges: str = "",
    country: str = "",
    transport: str = "",
    by_instance: bool = False,
    test: str = "",
) -> Query:
    groups = section("bridge_groups")
    return Query(
        days=Days.parse(months, days),
        bridges=selection.select(bridges, groups) if bridges else None,
        countries=words.countries(country),
        transports=words.split(transport),
        tests=words.split(test),
        by_instance=by_instance,
        instances=_stated_instances(groups),
        catalog=Catalog(Path(data).expanduser()),
    )


def _stated_instances(groups: dict[str, str]) -> StatedInstances:
    stated: dict[str, dict[date, int]] = {}
    for name, text in section("bridge_instances").items():
        try:
            changes = dict(map(_change, re.findall(r"[^,;\n]+", text.strip())))
        except ValueError:
            raise UsageError(
                f"The configuration's [bridge_instances] has {name} = {text!r}. Write the number "
                "of instances from each date on, as in: 4 from 2022-04-11, 12 from 2022-10-04"
            ) from None
        if (chosen := selection.select(name, groups)) == selection.ALL:
            raise UsageError("[bridge_instances] takes a fingerprint or a group, and not `all`.")
        stated |= dict.fromkeys(chosen.split(","), changes)
    return stated


def _change(text: str) -> tuple[date, int]:
    number, since = text.lower().split("from")
    if int(number) < 0:
        raise ValueError(number)
    return date.fromisoformat(since.strip()), int(number)
