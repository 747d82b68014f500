"""The six tasks of a partition. Later ones go first, so that partitions finish one by one.

luigi --module tasks VerifyDump --partition snowflakes-2022-10 \\
    --inputs '["snowflakes-2022-10.tar.xz"]' --local-scheduler
"""

from dataclasses import replace
from pathlib import Path

import luigi

from pipeline import steps
from pipeline.steps import Job
from pipeline.stores import open_store, publish
from tasks.base import DumpOptions, StepTask
from tasks.settings import CORES, DECOMPRESSORS, TRANSFERS


class ParseDescriptors(StepTask):
    """Read the inputs that the partition lacks, and keep each distinct statement."""

    step = steps.PARSE
    priority = 10
    resources = {CORES: 1, DECOMPRESSORS: 1}


class FactorIntervals(StepTask):
    """Turn statements into one row for each interval."""

    step = steps.FACTOR
    priority = 20
    resources = {CORES: 1}


class BuildDatabase(StepTask):
    """Add the intervals to the partition's SQLite database."""

    step = steps.BUILD
    priority = 30
    resources = {CORES: 1}


class DumpDatabase(DumpOptions, StepTask):
    """Write the database as compressed SQL."""

    step = steps.DUMP
    priority = 40
    resources = {CORES: 1}

    def job(self) -> Job:
        return replace(super().job(), level=self.compression_level)


class VerifyDump(DumpDatabase):
    """Restore the dump and check it against the database and against stem."""

    step = steps.VERIFY
    priority = 50


class UploadDump(DumpDatabase):
    """Publish the verified dump, and then its manifest."""

    to = luigi.Parameter(default="", description="s3://BUCKET/PREFIX or a folder [DATA/store]")
    step = steps.UPLOAD
    priority = 60
    resources = {TRANSFERS: 1}

    def job(self) -> Job:
        return replace(super().job(), store=self.to or str(Path(self.data, "store")))

    def output(self) -> list[luigi.Target]:
        job = self.job()
        key = publish.manifest_key(job.partition.source.name, self.partition)
        return [StoreTarget(str(job.store), key)]


class StoreTarget(luigi.Target):
    def __init__(self, store: str, key: str) -> None:
        self._store, self._key = open_store(store), key
        self.path = self._store.place(key)

    def __str__(self) -> str:
        return self.path

    def exists(self) -> bool:
        return self._key in self._store.sizes(self._key)
