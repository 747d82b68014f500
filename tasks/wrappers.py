"""Tasks for many partitions at once, as `netstrata build`, `run` and `pull` do, and for any one.

luigi --module netstrata.tasks Build --inputs '["archives"]' --workers 2 --local-scheduler
"""

from pathlib import Path
from typing import Any

import luigi

from netstrata.pipeline.core.errors import NetstrataError, UsageError
from netstrata.pipeline.core.times import period_range
from netstrata.pipeline.partitions.partition import Partition
from netstrata.pipeline.partitions.plan import (
    Plan,
    Share,
    plan,
    plan_fetch,
    plan_pull,
    sources_to_fetch,
)
from netstrata.pipeline.partitions.source import Source
from netstrata.pipeline.sources import registry
from netstrata.pipeline.steps import STREAMS, Job
from netstrata.pipeline.stores import open_store
from netstrata.pipeline.stores.private import open_private
from netstrata.tasks.base import (
    BuildOptions,
    DataTask,
    DumpOptions,
    PartitionTask,
    UrlParameter,
    with_options,
)
from netstrata.tasks.cluster import PublishPartition
from netstrata.tasks.partitions import BuildDatabase, DownloadDump, UploadDump, VerifyDump
from netstrata.tasks.streams import UploadRawStream, UploadStream, WriteStreams


class Wrapper(DataTask):
    def plan(self) -> Plan:
        raise NotImplementedError

    def tasks_for(self, partition: Partition, share: Share) -> list[PartitionTask]:
        raise NotImplementedError

    def check_call(self) -> None:
        """Refuse once, before any work, what would otherwise fail each partition after it."""

    def tasks(self, found: Plan) -> list[PartitionTask]:
        return [task for item in found.shares.items() for task in self.tasks_for(*item)]

    def requires(self) -> list[PartitionTask]:
        try:
            return self.tasks(self.plan())
        except NetstrataError:  # `run` reports it
            return []

    def output(self) -> Any:
        return [target for task in self.requires() for target in task.output()]

    def complete(self) -> bool:
        try:
            found = self.plan()
        except NetstrataError:
            return False
        return not found.problems and all(task.complete() for task in self.tasks(found))

    def run(self) -> None:
        if problems := self.plan().problems:
            raise NetstrataError("\n".join(problems))


class _Selecting(Wrapper):
    source = luigi.Parameter(default="", description="Only this source")
    months = luigi.Parameter(default="", description="Only these, as in 2022-09..2022-11")
    days = luigi.Parameter(default="", description="Or these, as in 2022-10-01..2022-10-07")


@with_options(registry.fetch_options())
class _Fetching(BuildOptions):
    def all_options(self) -> dict[str, str]:
        return self.values([*registry.build_options(), *registry.fetch_options()])


class Build(_Fetching, _Selecting):
    """Inputs to SQLite. With none, the months from CollecTor, or else the data folder's own."""

    offline = luigi.BoolParameter(description="With no inputs, select local months and fetch none")

    def _asked(self) -> Plan:
        return Plan.selecting(Path(self.data), self.source, self.months, self.days)

    @property
    def fetches(self) -> list[Source]:
        is_local = self.inputs or self.offline
        asked = Plan(Path(self.data), [], None) if is_local else self._asked()
        return sources_to_fetch(asked, bool(self.months) and not is_local, self.all_options())

    def check_call(self) -> None:
        typed = self.typed_options()
        for option in (option for source in registry.SOURCES for option in source.options):
            option.check(typed.get(option.name, ""))
        period_range(self.months, self.days)
        if self.replace and not self.inputs and not self.fetches:
            raise UsageError("--replace needs the inputs to build from.")

    def plan(self) -> Plan:
        if sources := self.fetches:
            return plan_fetch(self._asked(), sources, self.all_options())
        found = plan(self.inputs, Path(self.data), self.source, self.months, self.days)
        if not found.shares and not found.problems:
            where = "The inputs have" if self.inputs else f"{self.data} has"
            what = " ".join(filter(None, [self.source, self.months, self.days])) or "any source"
            raise UsageError(
                f"{where} nothing of {what}. Name the archives, files or folders to build, or "
                "give only --months to fetch them from CollecTor."
            )
        return found

    def goals(self, has_streams: bool) -> list[type[PartitionTask]]:
        return [WriteStreams, BuildDatabase] if has_streams else [BuildDatabase]

    def tasks_for(self, partition: Partition, share: Share) -> list[PartitionTask]:
        goals = self.goals(STREAMS.is_for(Job(partition, share.paths)))
        return [self.like(goal, partition=str(partition), inputs=share.paths) for goal in goals]


class Run(DumpOptions, Build):
    """Build, dump and verify, and upload where a store is given."""

    to = UrlParameter(default="", description="s3://BUCKET/PREFIX or a folder")
    to_private = UrlParameter(default="", description="Another, for OONI's raw streams")
    shared = luigi.BoolParameter(description="Other machines have the same inputs and store")

    def check_call(self) -> None:
        super().check_call()
        if self.to:
            open_store(self.to).check_usable(Path(self.data))
        if self.to_private:
            open_private(self.to_private, self.to, Path(self.data))

    def goals(self, has_streams: bool) -> list[type[PartitionTask]]:
        if self.to and not has_streams and (self.fetches or (self.shared and self.inputs)):
            return [PublishPartition]
        uploads: dict[type[PartitionTask], object] = {
            UploadRawStream: has_streams and self.to_private,
            UploadStream: has_streams and self.to,
            UploadDump: self.to,
        }
        return [*super().goals(has_streams), VerifyDump, *filter(uploads.get, uploads)]


class Pull(_Selecting):
    """Partitions from a store, verified and restored."""

    store = UrlParameter(description="s3://BUCKET/PREFIX, a folder or a web mirror's URL")

    def plan(self) -> Plan:
        return plan_pull(self.store, Path(self.data), self.source, self.months, self.days)

    def tasks_for(self, partition: Partition, share: Share) -> list[PartitionTask]:
        return [self.like(DownloadDump, partition=str(partition))]


class Dataset(_Fetching, Wrapper):
    """One partition's database, here: from `store` if given, else from `inputs`, else CollecTor."""

    partition = luigi.Parameter(description="A source and a period, as in snowflakes-2022-10")
    store = UrlParameter(default="", description="A store to download it from")

    def _partition(self) -> Partition:
        return registry.partition_named(Path(self.data), self.partition)

    def plan(self) -> Plan:
        partition = self._partition()
        if (
            self.store
            or self.inputs
            or partition.period in partition.source.kept_periods(partition.data)
        ):
            return Plan(partition.data, [partition.source], None, {partition: Share()})
        asked = Plan(partition.data, [partition.source], [partition.period])
        if not partition.source.fetch_options:
            raise UsageError(f"{partition} cannot be fetched. Give its inputs or a store.")
        return plan_fetch(asked, asked.sources, self.all_options())

    def tasks_for(self, partition: Partition, share: Share) -> list[PartitionTask]:
        if self.store:
            return [self.like(DownloadDump)]
        return [self.like(BuildDatabase, inputs=self.inputs or share.paths)]

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self._partition().database)
