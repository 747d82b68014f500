"""Daily dumps out of a growing SQLite database, one task a day.

luigi --module netstrata.tasks Carve --source firehose.db --table posts --column timestamp \\
    --out dumps --first 2024-10-01 --last 2024-10-31 --workers 2 --local-scheduler
"""

import hashlib
from contextlib import suppress
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import luigi

from netstrata.pipeline.carving.carving import DEFAULT_LEVEL, Carving
from netstrata.pipeline.carving.day import Day
from netstrata.pipeline.carving.days import days_between, parse_day
from netstrata.pipeline.carving.origin import Origin
from netstrata.pipeline.core.errors import NetstrataError, explained
from netstrata.pipeline.core.files import parse_size
from netstrata.pipeline.core.provenance import preload
from netstrata.tasks import events
from netstrata.tasks.base import Task
from netstrata.tasks.parameters import UrlParameter
from netstrata.tasks.settings import CORES


class _CarveOptions(Task):
    source = luigi.Parameter(description="A database, or a folder of snapshots")
    database = luigi.Parameter(default="", description="The database's path within a snapshot")
    table = luigi.Parameter(description="The table whose rows have a time")
    column = luigi.Parameter(description="Its time column")
    links: Any = luigi.ListParameter(default=(), description="CHILD.COLUMN=PARENT.COLUMN, as JSON")
    out = luigi.Parameter(description="The folder for the dumps")
    scratch = luigi.Parameter(default="", description="The folder for work files [OUT/.scratch]")
    min_free = luigi.Parameter(default="100MB", description="Space to leave free on both")
    compression_level = luigi.IntParameter(default=DEFAULT_LEVEL, description="zstd's, 1 to 19")
    replace = luigi.BoolParameter(description="Carve finished days anew")
    upload = UrlParameter(default="", description="s3://BUCKET/PREFIX or a folder")
    # `Carve` sets these, so that its days share one scan of one state of the source.
    first = luigi.Parameter(default="", description="The first day [the last]")
    last = luigi.Parameter(default="", description="The last day [the last finished one]")
    state = luigi.Parameter(default="", description="Set by Carve")

    @cached_property
    def carving(self) -> Carving:
        with explained(self.source):
            origin = Origin.find(Path(self.source), self.database)
            state = self.state or hashlib.sha256(origin.state().encode()).hexdigest()[:16]
        out = Path(self.out)
        return Carving(
            origin,
            self.table,
            self.column,
            tuple(self.links),
            out,
            Path(self.scratch) if self.scratch else out / ".scratch",
            state,
            parse_size(self.min_free),
            self.compression_level,
            self.replace,
            self.upload,
        )

    def subject(self) -> str:
        return events.ALL

    def days(self) -> list[Day]:
        last = parse_day(self.last) if self.last else self.carving.origin.default_day
        first = parse_day(self.first) if self.first else last
        return [Day(self.carving, day) for day in days_between(first, last)]


class ScanTimes(_CarveOptions):
    """Read the time column once, for all the days that are not carved yet."""

    step = "scan"
    priority = 10
    resources = {CORES: 1}

    def _missing(self) -> list[date]:
        missing = []
        for day in self.days():
            with suppress(NetstrataError):  # its own task reports that
                if not day.is_carved():
                    self.carving.origin.refuse_unfinished(day.day)
                    missing.append(day.day)
        return missing

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.carving.census_file)

    def complete(self) -> bool:
        with suppress(NetstrataError):
            return not (missing := self._missing()) or self.carving.has_scan(missing)
        return False

    def run(self) -> None:
        with self.reporting():
            self.carving.scan(self._missing())


class CarveDay(_CarveOptions):
    """Write one day's dump and manifest. A day with no rows is complete without them."""

    partition = luigi.Parameter(description="The day, as YYYY-MM-DD")
    step = "carve"
    priority = 20
    resources = {CORES: 1}

    def subject(self) -> str:
        return self.partition

    def day(self) -> Day:
        return Day(self.carving, parse_day(self.partition))

    def requires(self) -> list[Task]:
        with suppress(NetstrataError):  # `run` reports it
            span = {"first": self.first or self.partition, "last": self.last or self.partition}
            return [self.like(ScanTimes, state=self.carving.state, **span)]
        return []

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.day().dump)

    def complete(self) -> bool:
        with suppress(NetstrataError), explained(self.out):
            if self.day().is_done():
                return True
        preload()
        return False

    def run(self) -> None:
        with self.reporting() as reporter:
            self.day().run(reporter.progress)
            if not self.state:
                self.carving.tidy(keep_census=True)


class Carve(_CarveOptions):
    """The days from `first` to `last`."""

    def tasks(self) -> list[CarveDay]:
        days, carving = self.days(), self.carving
        pinned = {"source": str(carving.origin.path), "database": "", "state": carving.state}
        span = {"first": str(days[0].day), "last": str(days[-1].day)}
        return [self.like(CarveDay, partition=str(day.day), **pinned, **span) for day in days]

    def requires(self) -> list[Task]:
        with suppress(NetstrataError):  # `run` reports it
            return [*self.tasks()]
        return []

    def output(self) -> list[luigi.LocalTarget]:
        return [task.output() for task in self.requires() if task.output().exists()]

    def complete(self) -> bool:
        return bool(tasks := self.requires()) and all(task.complete() for task in tasks)

    def run(self) -> None:
        self.tasks()
        self.carving.tidy(keep_census=True)
