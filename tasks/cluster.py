"""The task that machines share when they have only a luigid and a store in common.

luigi --module netstrata.tasks Run --months 2024-01..2024-06 --to s3://bucket/tor \\
    --scheduler-url http://127.0.0.1:8082 --worker-keep-alive
"""

from dataclasses import replace
from typing import Any

import luigi
from luigi.parameter import ParameterVisibility

from netstrata.pipeline import steps
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.steps import Job, backfilling
from netstrata.tasks import events
from netstrata.tasks.base import DumpOptions, PartitionTask, UrlParameter
from netstrata.tasks.partitions import StoredTarget

_LOCAL: dict[str, Any] = {"significant": False, "visibility": ParameterVisibility.PRIVATE}


class PublishPartition(DumpOptions, PartitionTask):
    """Every step of one partition, on one machine. It is complete when the store covers it."""

    data = luigi.Parameter(default="data", description="The data folder", **_LOCAL)
    inputs: Any = luigi.ListParameter(default=(), description="Its inputs, as JSON", **_LOCAL)
    to = UrlParameter(description="s3://BUCKET/PREFIX or a folder")
    step_name = steps.UPLOAD.name

    def job(self) -> Job:
        return replace(self.job_for(self.partition), store=self.to)

    def scope(self) -> str:
        """The inputs' content, wherever each machine keeps them."""
        try:
            job = self.job()
            remote = [file.digest if file.digest.sha256 else file.name for file in job.remote]
            return repr(sorted(map(str, {*remote, *(each.content for each in job.given)})))
        except NetstrataError:
            return super().scope()

    def output(self) -> list[luigi.Target]:
        return [StoredTarget.of_manifest(self.job())]

    def complete(self) -> bool:
        return backfilling.is_in_store(self.job())

    def work(self) -> None:
        with self.reporting(self.partition, events.PLANNING):
            plan = [] if self.complete() else backfilling.steps_to_store(self.job())
        for step, job in plan:
            if not step.complete(replace(job)):
                with self.reporting(self.partition, step.name) as reporter:
                    reporter.event.remarks = step.run(job, reporter.progress)
