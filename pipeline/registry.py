"""The sources that netstrata knows."""

from pipeline.errors import UsageError
from pipeline.source import Source
from pipeline.sources.bridge_extra_infos import BridgeExtraInfos
from pipeline.sources.bridge_statuses import BridgeStatuses
from pipeline.sources.ooni import Ooni
from pipeline.sources.rdns import ReverseDns
from pipeline.sources.snowflakes import Snowflakes

SOURCES: list[Source] = [
    BridgeExtraInfos(),
    BridgeStatuses(),
    Snowflakes(),
    Ooni(),
    ReverseDns(),
]


def source_named(name: str) -> Source:
    for source in SOURCES:
        if name.lower() in (source.name, *source.aliases):
            return source
    raise UsageError(f"There is no source {name!r}. The sources are: {names()}.")


def names() -> str:
    return ", ".join(source.name for source in SOURCES)


def source_of(partition: str) -> Source | None:
    return next((source for source in SOURCES if source.period_of(partition)), None)
