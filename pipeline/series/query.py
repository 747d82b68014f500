"""What is asked for: where the data is, which days, and which rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from pipeline.bridges import SNOWFLAKE
from pipeline.series.catalog import Catalog
from pipeline.series.days import Days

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
