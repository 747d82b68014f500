"""Tasks for all the partitions that some inputs feed, as `netstrata build` and `run` do.

luigi --module tasks Build --inputs '["archives"]' --workers 2 --local-scheduler
"""

from pathlib import Path

import luigi

from pipeline.errors import NetstrataError, UsageError
from pipeline.inputs.plan import Plan, plan
from tasks.base import BuildOptions, DumpOptions, StepTask
from tasks.partitions import BuildDatabase, UploadDump, VerifyDump


class Build(BuildOptions):
    """Inputs to SQLite. With no inputs, every partition of the data folder."""

    source = luigi.Parameter(default="", description="Only this source")
    months = luigi.Parameter(default="", description="Only these, as in 2022-09..2022-11")

    def goals(self) -> list[type[StepTask]]:
        return [BuildDatabase]

    def plan(self) -> Plan:
        found = plan(self.inputs, Path(self.data), self.source, self.months)
        if not found.shares and not found.problems:
            where = "The inputs have" if self.inputs else f"{self.data} has"
            what = " ".join(filter(None, [self.source, self.months])) or "any source"
            raise UsageError(
                f"{where} nothing of {what}. Name the archives, files or folders to build."
            )
        return found

    def tasks_for(self, found: Plan) -> list[StepTask]:
        return [
            self.like(goal, partition=str(partition), inputs=share.paths)
            for partition, share in found.shares.items()
            for goal in self.goals()
        ]

    def requires(self) -> list[StepTask]:
        try:
            return self.tasks_for(self.plan())
        except NetstrataError:  # `run` reports it
            return []

    def output(self) -> list[luigi.Target]:
        return [target for task in self.requires() for target in task.output()]

    def complete(self) -> bool:
        try:
            found = self.plan()
        except NetstrataError:
            return False
        return not found.problems and all(task.complete() for task in self.tasks_for(found))

    def run(self) -> None:
        if problems := self.plan().problems:
            raise NetstrataError("\n".join(problems))


class Run(DumpOptions, Build):
    """Build, dump and verify, and upload where a store is given."""

    to = luigi.Parameter(default="", description="s3://BUCKET/PREFIX or a folder")

    def goals(self) -> list[type[StepTask]]:
        return [BuildDatabase, VerifyDump, *([UploadDump] if self.to else [])]
