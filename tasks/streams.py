"""The tasks for a day of OONI's YAML reports, beside those that every partition has.

luigi --module netstrata.tasks WriteStreams --partition ooni-2014-08-07 --local-scheduler
"""

from dataclasses import replace

import luigi

from netstrata.pipeline import steps
from netstrata.pipeline.steps import Job, streaming
from netstrata.tasks.base import UrlParameter
from netstrata.tasks.partitions import FromInputs, StoredTarget, Uploading


class WriteStreams(FromInputs):
    """Take the inputs into the private archive, and write the day's raw and sanitised streams."""

    step = steps.STREAMS
    priority = 8


class UploadStream(Uploading):
    """Publish the sanitised stream, after a search of it for what the raw one holds."""

    step = steps.UPLOAD_STREAM

    def output(self) -> list[luigi.Target]:
        side, job = streaming.PUBLIC_STREAM, self.job()
        return [StoredTarget(side.store(job), side.key(job))]


class UploadRawStream(Uploading):
    """Put the raw stream in a private store."""

    to_private = UrlParameter(description="s3://BUCKET/PREFIX or a folder")
    step = steps.UPLOAD_RAW_STREAM

    def job(self) -> Job:
        return replace(super().job(), private_store=self.to_private)

    def output(self) -> list[luigi.Target]:
        side, job = streaming.RAW_STREAM, self.job()
        return [StoredTarget(side.store(job), side.key(job))]
