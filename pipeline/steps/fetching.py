"""Fetch: the remote inputs that a partition lacks, into its folder of raw files."""

from pathlib import Path

from pipeline import files, http
from pipeline.digests import digest
from pipeline.errors import DamagedError, NetstrataError
from pipeline.partition import file_cache
from pipeline.progress import Progress, within
from pipeline.source import Input
from pipeline.steps.job import Job
from pipeline.steps.provenance import Meter
from pipeline.steps.step import Step


def _lacking(job: Job) -> list[Input]:
    cache = file_cache(job.partition.data)
    return [
        each
        for each in job.pending
        if each.url and not (each.path.exists() and cache.digest(each.path) == each.file)
    ]


def _fetch(job: Job, _meter: Meter, progress: Progress) -> list[str]:
    lacking, raw = _lacking(job), job.partition.raw_folder
    total, done = sum(each.file.size for each in lacking), 0
    files.require_space(raw, total)
    for each in lacking:
        part = raw / f".{each.path.name}.{each.file.sha256[:16]}.part"
        _download(each, part, within(progress, done / total, (done + each.file.size) / total))
        files.move(part, each.path)
        done += each.file.size
    for outdated in raw.glob(".*.part"):
        outdated.unlink()
    return []


def _download(wanted: Input, part: Path, progress: Progress) -> None:
    # What an earlier run left may be spoilt, so it earns one more try from the start.
    for _ in range(2 if part.exists() else 1):
        try:
            http.download(str(wanted.url), part, wanted.file.size, progress)
            if (found := digest(part)) == wanted.file:
                return
            fault = f"it has {found}"
        except DamagedError as error:
            fault = str(error)
        part.unlink()
    raise NetstrataError(
        f"{wanted.url} is not the file in CollecTor's index: {fault}, and the index says "
        f"{wanted.file}. It was probably rewritten just now. Run again later."
    )


FETCH = Step(
    "fetch",
    needs=[],
    outputs=lambda job: [each.path for each in job.pending if each.url],
    is_done=lambda job: not _lacking(job),
    work=_fetch,
)
