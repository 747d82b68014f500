"""The series that users can ask for, gathered from the sources."""

from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from importlib import import_module

from netstrata.pipeline.analysis.series.series import Series
from netstrata.pipeline.core.errors import UsageError
from netstrata.pipeline.sources import registry

_EVENTS = "netstrata.pipeline.analysis.events.series"  # it is built on the others


@cache
def all_series() -> list[Series]:
    """A `series` module has `SERIES`, and may have `STAND_INS`: views for others' series."""
    parts = filter(None, (source.part("series") for source in registry.SOURCES))
    modules = [*parts, import_module(_EVENTS)]
    offers = [getattr(module, "STAND_INS", {}) for module in modules]
    return [
        replace(
            series, stand_ins=tuple(each[series.name] for each in offers if series.name in each)
        )
        for module in modules
        for series in module.SERIES
    ]


def find_series(name: str) -> Series | None:
    spelt = name.lower().removesuffix(".csv")
    return next((each for each in all_series() if each.name == spelt), None)


def series_named(name: str) -> Series:
    if found := find_series(name):
        return found
    names = [each.name for each in all_series()]
    guess = "".join(f" Did you mean {each}?" for each in get_close_matches(name, names, 1))
    raise UsageError(
        f"There is no series {name!r}.{guess} The series are:\n  " + "\n  ".join(names)
    )
