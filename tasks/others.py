"""Pulling what a store has besides the sources' partitions."""

import re
from collections.abc import Callable

import luigi

from netstrata.pipeline.core import files, manifest
from netstrata.pipeline.core.errors import DamagedError, NetstrataError
from netstrata.pipeline.core.manifest import Manifest
from netstrata.pipeline.core.work import Work
from netstrata.pipeline.database import dump
from netstrata.pipeline.database.verify import verify
from netstrata.tasks.base import Task
from netstrata.tasks.graphs.transfers import DownloadGraph
from netstrata.tasks.transfers import DownloadTask


class DownloadCarvedDay(DownloadTask):
    """Get a day's dump, verified, into a folder that is laid out like `carve`'s --out."""

    day = luigi.Parameter(description="As YYYY-MM-DD")

    def key(self) -> str:
        return f"{self.day[:7]}/{self.day}{manifest.SUFFIX}"

    def check(self, found: Manifest, work: Work) -> None:
        place = self.mirror().place(self.key())
        if not found.identity.dump:
            raise NetstrataError(f"{place} names no dump.")
        manifest.refuse_newer(place, found.identity.dump.format, dump.FORMAT)
        try:
            with files.drafting(work.outputs["dump"]) as restored:
                found.history.verified = verify(work.draft("dump"), found, restored)
        except DamagedError as error:
            raise NetstrataError(f"The dump of {place} fails verification: {error}.") from error


# By the pattern of a manifest's key, what makes its task from `Pull` and the dataset's name.
_KINDS: dict[str, Callable[[Task, str], Task]] = {
    r"\d{4}-\d\d/(\d{4}-\d\d-\d\d)": lambda pull, day: pull.like(DownloadCarvedDay, day=day),
    r"graphs/([a-z0-9][a-z0-9-]{0,99})": lambda pull, name: pull.like(DownloadGraph, name=name),
}


def is_known(key: str) -> bool:
    return any(re.fullmatch(each, key.removesuffix(manifest.SUFFIX)) for each in _KINDS)


def download_task(pull: Task, key: str) -> Task:
    return next(
        make(pull, match[1])
        for pattern, make in _KINDS.items()
        if (match := re.fullmatch(pattern, key.removesuffix(manifest.SUFFIX)))
    )
