"""The databases in a data folder or a single file, and the days that each has rows of."""

import json
import shlex
import sqlite3
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from netstrata.pipeline.analysis.series.days import MEMORY, Days
from netstrata.pipeline.core.digests import stamp
from netstrata.pipeline.core.errors import NetstrataError, UsageError, explained
from netstrata.pipeline.core.manifest import Span, refuse_newer
from netstrata.pipeline.core.times import DAY, from_text
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.partitions.partition import (
    DATABASE_SUFFIX,
    MADE_UP,
    Partition,
    stages_folder,
)
from netstrata.pipeline.partitions.source import Source
from netstrata.pipeline.sources import registry

_HISTORY = 7 * DAY  # how far a partition is taken to reach back, where no manifest tells


@dataclass(frozen=True)
class Holding:
    """One partition in a database."""

    name: str
    period: str
    days: Days
    # The options of each build of it. A merged database may have it from several.
    builds: tuple[Mapping[str, str], ...] = field(compare=False)

    @property
    def months(self) -> list[str]:
        """The month that it is of or in. A year's partition has those that its rows reach."""
        return [self.period[:7]] if self.period[4:] else self.days.months


@dataclass(frozen=True)
class Database:
    path: Path
    source: Source
    days: Days
    holdings: tuple[Holding, ...]
    stamp: str | None  # none: the manifest is there and the database is not


class Catalog:
    def __init__(self, data: Path, only: Container[Path] | None = None) -> None:
        """`only` has the databases to consider, where that is not all of them."""
        if not data.exists():
            raise UsageError(
                f"{data} does not exist. Name a data folder or a database with --data, build one "
                "with `netstrata build ARCHIVE`, or try `netstrata demo`."
            )
        self.data = data
        self.cache = stages_folder(data) / "series" if data.is_dir() else None
        with explained(data):
            found = _in_folder(data) if data.is_dir() else [_required(data)]
        self._databases = [each for each in found if only is None or each.path in only]

    @property
    def sources(self) -> list[str]:
        return sorted({each.source.name for each in self._databases})

    @property
    def stamps(self) -> list[str | None]:
        return [each.stamp for each in self._databases]

    def of(self, source: str, days: Days | None = None) -> list[Database]:
        return [
            each
            for each in self._databases
            if each.source.name == source and (days is None or each.days & days)
        ]

    def reach(self, source: str, asked: Days | None) -> Days | None:
        """The part of `asked` between the source's first and last day, if it has rows in it."""
        if not any(each.days for each in self.of(source, asked)):
            return None
        hull = Days.hull([each.days for each in self.of(source) if each.days])
        return hull if asked is None else asked & hull

    def days(self, sources: Iterable[str], asked: Days | None) -> Days:
        """The part of `asked` between the first and the last day that all the sources have."""
        days = asked
        for source in sources:
            if not (reach := self.reach(source, days)):
                raise NetstrataError(self.lacks(source, days))
            days = reach
        assert days is not None
        return days

    def holdings(self, source: str, days: Days | None = None) -> list[Holding]:
        held = (holding for each in self.of(source) for holding in each.holdings)
        return [each for each in held if days is None or each.days & days]

    def unbuilt(self, source: str, asked: Days) -> list[str]:
        """The months that have no partition, whatever other months' archives repeat of them."""
        built = {month for holding in self.holdings(source) for month in holding.months}
        return [month for month in asked.months if month not in built]

    def is_made_up(self, *sources: str) -> bool:
        """Whether any data of the sources, or with none named any at all, is the demo's."""
        held = (each for source in sources or self.sources for each in self.holdings(source))
        return any(build.get(MADE_UP) for each in held for build in each.builds)

    def require_present_around(self, sources: Iterable[str], days: Days) -> None:
        """The databases that the figures of these days' months depend on."""
        months = Days.hull([Days.of_month(month) for month in days.months])
        for source in sources:
            self.require_present(self.of(source, months.widened(MEMORY, MEMORY)))

    def require_present(self, databases: Iterable[Database]) -> None:
        for each in databases:
            if each.stamp is None:
                raise NetstrataError(
                    f"{each.path} is missing. Bring it back from its dump with `netstrata build "
                    f"--data {self.data} --source {each.source.name} "
                    f"--offline --months {each.holdings[0].period[:7]}`."
                )

    def lacks(self, source: str, days: Days | None = None) -> str:
        """Says what there is, and how to build what there is not."""
        month = days.months[0] if days else "YYYY-MM"
        absence = f"{self.data} has no {source}{f' for {days}' if days else ''}."
        return f"{absence} {self.contents()} {self.remedy(source, month)}"

    def remedy(self, source: str, month: str) -> str:
        command, fetch = self.build_command(source, month), f"--source {source} --months {month}"
        can_fetch = registry.source_named(source).fetch_options and "--months" not in command
        other_way = f" To fetch it, write {fetch} in place of the file." if can_fetch else ""
        return f"Build what is missing with `{command}`.{other_way}"

    def build_command(self, source: str, month: str) -> str:
        folder = shlex.quote(str(self.data)) if self.data.is_dir() else "DIR"
        inputs = registry.source_named(source).example_inputs(month)
        return f"netstrata build {inputs} --data {folder}"

    def contents(self) -> str:
        held = [f"{source} for {_runs(self.of(source))}" for source in self.sources]
        return f"It has {'; '.join(held) or 'no databases'}."


def _runs(databases: list[Database]) -> str:
    runs: list[Days] = []
    for days in sorted((each.days for each in databases if each.days), key=lambda each: each.begin):
        if runs and days.begin <= runs[-1].end:
            runs[-1] = Days(runs[-1].begin, max(runs[-1].end, days.end))
        else:
            runs.append(days)
    shown = [*runs[:3], "…", *runs[-2:]] if len(runs) > 6 else runs
    return ", ".join(map(str, shown)) or "no day"


def _in_folder(data: Path) -> list[Database]:
    """Its partitions and, for a source with none, the merged databases that lie in it."""
    found = [
        each for partition in registry.partitions_in(data) if (each := _of_partition(partition))
    ]
    sources = {each.source for each in found}
    loose = map(_examine, sorted(data.glob(f"[!.]*{DATABASE_SUFFIX}")))
    return found + [each for each in loose if each and each.source not in sources]


def _of_partition(partition: Partition) -> Database | None:
    path, known = partition.database, partition.read_manifest()
    if path.exists() and not (known and known.history.database.size == path.stat().st_size):
        return _required(path)
    if not known:
        return None
    days = _days(known.identity.span)
    build = {**known.identity.options, MADE_UP: "yes" * known.identity.made_up}
    holding = Holding(str(partition), partition.period, days, (build,))
    return Database(
        path, partition.source, days, (holding,), stamp(path) if path.exists() else None
    )


def is_of_a_source(path: Path) -> bool:
    return bool(_examine(path))


def _required(path: Path) -> Database:
    if not (database := _examine(path)):
        raise UsageError(
            f"{path} is not a database of one of the sources ({registry.names()}). Name a data "
            f"folder, or a {DATABASE_SUFFIX} file that netstrata built or merged."
        )
    return database


def _examine(path: Path) -> Database | None:
    version = stamp(path)
    with explained(path), sqlite.reading(path) as connection:
        built: dict[Partition, tuple[Mapping[str, str], ...]] = {}
        try:
            for name, options in connection.execute("SELECT partition, options FROM partitions"):
                partition = registry.partition_named(path.parent, name)
                built[partition] = (*built.get(partition, ()), json.loads(options))
        except (sqlite3.DatabaseError, UsageError, ValueError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_CORRUPT:
                raise
            return None
        if len(sources := {partition.source for partition in built}) != 1:
            return None
        source = sources.pop()
        refuse_newer(path, sqlite.value(connection, "PRAGMA user_version"), source.format)
        # A source whose tables are large may have a quicker way to tell.
        days = _days(getattr(source.part("series"), "span", source.span)(connection))

    def reach(partition: Partition) -> Days:
        if len(built) == 1:
            return days
        own = Days.parse("", partition.period[:7]) if partition.period[0].isdigit() else None
        return days & (own or days).widened(_HISTORY * bool(partition.period[4:]), 0)

    holdings = (Holding(str(each), each.period, reach(each), built[each]) for each in built)
    return Database(path, source, days, tuple(holdings), version)


def _days(span: Span | None) -> Days:
    return Days.touched(from_text(span.begin), from_text(span.end)) if span else Days(0, 0)
