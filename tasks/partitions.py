"""A task for each step of a partition. Later ones go first, so that partitions finish in turn.

luigi --module netstrata.tasks VerifyDump --partition snowflakes-2022-10 \\
    --inputs '["snowflakes-2022-10.tar.xz"]' --local-scheduler
"""

from dataclasses import replace
from pathlib import Path

import luigi

from netstrata.pipeline import steps
from netstrata.pipeline.sources import registry
from netstrata.pipeline.steps import Job
from netstrata.pipeline.stores import Store, open_store, publish
from netstrata.tasks.base import BuildOptions, DumpOptions, StepTask, UrlParameter
from netstrata.tasks.settings import CORES, DECOMPRESSORS, TRANSFERS


class FromInputs(BuildOptions, StepTask):
    resources = {CORES: 1}

    def job(self) -> Job:
        return self.job_for(self.partition)


class FetchArchives(FromInputs):
    """Download the remote inputs that the partition lacks."""

    step = steps.FETCH
    priority = 5
    resources = {TRANSFERS: 1}


class ParseDescriptors(FromInputs):
    """Read the inputs that the partition lacks, and keep each distinct statement."""

    step = steps.PARSE
    priority = 10

    def process_resources(self) -> dict[str, int]:
        source = registry.source_of(self.partition)  # `run` reports a wrong name
        return {CORES: 1} | ({DECOMPRESSORS: 1} if source and source.parses_on_two_cores else {})


class FactorIntervals(FromInputs):
    """Turn statements into one row for each interval."""

    step = steps.FACTOR
    priority = 20


class BuildDatabase(FromInputs):
    """Add the intervals to the partition's SQLite database."""

    step = steps.BUILD
    priority = 30


class DumpDatabase(DumpOptions, FromInputs):
    """Write the database as compressed SQL."""

    step = steps.DUMP
    priority = 40


class VerifyDump(DumpOptions, FromInputs):
    """Restore the dump and check it against the database and against stem."""

    step = steps.VERIFY
    priority = 50


class Uploading(DumpOptions, FromInputs):
    to = UrlParameter(default="", description="s3://BUCKET/PREFIX or a folder [DATA/store]")
    priority = 60
    resources = {TRANSFERS: 1}

    def job(self) -> Job:
        return replace(super().job(), store=self.to or str(Path(self.data, "store")))


class UploadDump(Uploading):
    """Publish the verified dump, and then its manifest."""

    step = steps.UPLOAD

    def output(self) -> list[luigi.Target]:
        return [StoredTarget.of_manifest(self.job())]


class DownloadDump(StepTask):
    """Get the partition from a store, verified and restored. It requires nothing."""

    store = UrlParameter(description="s3://BUCKET/PREFIX, a folder or a web mirror's URL")
    step = steps.PULL
    priority = 30
    resources = {CORES: 1}

    def job(self) -> Job:
        return Job(registry.partition_named(Path(self.data), self.partition), store=self.store)


class StoredTarget(luigi.Target):
    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key, self.path = store, key, store.place(key)

    @classmethod
    def of_manifest(cls, job: Job) -> "StoredTarget":
        key = publish.manifest_key(job.partition.source.name, str(job.partition))
        return cls(open_store(str(job.store)), key)

    def __str__(self) -> str:
        return self.path

    def exists(self) -> bool:
        return self._key in self._store.sizes(self._key)
