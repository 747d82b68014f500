"""What is asked for: where the data is, which days, and which rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from netstrata.pipeline.analysis.series.catalog import Catalog
from netstrata.pipeline.analysis.series.days import Days
from netstrata.pipeline.sources.tor.bridges import SNOWFLAKE

# By fingerprint, the number of instances from each date on.
StatedInstances = Mapping[str, Mapping[date, int]]


@dataclass(frozen=True)
class Query:
    catalog: Catalog
    days: Days | None = None  # none: all that there are
    bridges: str | None = None  # as `pipeline.bridges.select` spells them; none: the usual ones
    countries: tuple[str, ...] = ()  # in lower case, like `transports`
    transports: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    by_instance: bool = False
    instances: StatedInstances = field(default_factory=dict)

    @property
    def selection(self) -> str:
        return self.bridges or SNOWFLAKE
