"""The tasks for a day of OONI's YAML reports, beside those that every partition has.

luigi --module netstrata.tasks WriteStreams --partition ooni-2014-08-07 --local-scheduler
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from netstrata.pipeline.core.provenance import Meter
from netstrata.pipeline.core.work import Work
from netstrata.pipeline.sources.ooni import publishing
from netstrata.pipeline.sources.ooni.archive import PUBLIC, RAW
from netstrata.tasks import events
from netstrata.tasks.base import Task
from netstrata.tasks.parameters import UrlParameter
from netstrata.tasks.partitions import Stage, Uploading, VerifyDump
from netstrata.tasks.settings import TRANSFERS
from netstrata.tasks.transfers import StoredTarget


class WriteStreams(Stage):
    """Take the inputs into the private archive, and write the day's raw and sanitised streams."""

    step, priority = "streams", 8

    def applies(self) -> bool:
        return publishing.has_streams(self.job())

    def outputs(self) -> dict[str, Path]:
        day = publishing.day_of(self.job())
        return {"raw": day.raw, "public": day.public}

    def is_current(self) -> bool:
        return publishing.are_written(self.job())

    def read_manifest(self) -> None:
        return None

    def slow_imports(self) -> Iterable[str]:
        return self.job().partition.source.slow_imports

    def make(self, work: Work) -> None:
        publishing.write(self.job(), work.progress)
        work.manifest = None


class UploadStream(Uploading):
    """Publish the sanitised stream, after a search of it for what the raw one holds."""

    step, priority, resources = "upload stream", 60, {TRANSFERS: 1}
    needs: ClassVar[tuple[type[Task], ...]] = (WriteStreams, VerifyDump)

    def side(self) -> publishing.StreamUpload:
        return publishing.StreamUpload(PUBLIC, self.store_url())

    def applies(self) -> bool:
        return publishing.has_streams(self.job())

    def output(self) -> Any:
        side, job = self.side(), self.job()
        return {"stream": StoredTarget(side.store(job), side.key(job))}

    def is_current(self) -> bool:
        return self.side().is_done(self.job())

    def work(self, reporter: events.Reporter, meter: Meter) -> None:
        self.side().upload(self.job(), reporter.progress)


class UploadRawStream(UploadStream):
    """Put the raw stream in a private store."""

    to_private = UrlParameter(description="s3://BUCKET/PREFIX or a folder")
    step, needs = "upload raw stream", (WriteStreams,)

    def side(self) -> publishing.StreamUpload:
        return publishing.StreamUpload(RAW, self.store_url(), self.to_private)


BEFORE_FETCHING = (WriteStreams,)
BEFORE_UPLOADING = (UploadStream,)
PRIVATE_UPLOADS = (UploadRawStream,)
