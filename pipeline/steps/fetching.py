"""Fetch: the remote inputs that a partition lacks, into its folder of raw files."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from netstrata.pipeline.core import files, http
from netstrata.pipeline.core.digests import Digest, digest
from netstrata.pipeline.core.errors import DamagedError, NetstrataError
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.provenance import Meter
from netstrata.pipeline.partitions.partition import file_cache
from netstrata.pipeline.partitions.source import Input
from netstrata.pipeline.steps.job import Job
from netstrata.pipeline.steps.step import Step
from netstrata.pipeline.steps.streaming import STREAMS

_SMALL, _AT_ONCE = 4 << 20, 8


def _lacking(job: Job) -> list[Input]:
    """Where a listing gives no hashes, it takes the files to tell whether they are needed."""
    if not job.remote:
        return []
    raw, cache = job.partition.raw_folder, file_cache(job.partition.data)
    unknown = [file for file in job.remote if not job.digest_of(file)]
    return [
        Input(raw / each.name, each.digest, each.digest, None, each.url) for each in unknown
    ] or [each for each in job.pending if each.url and not cache.holds(each.path, each.file)]


def _fetch(job: Job, _meter: Meter, progress: Progress) -> list[str]:
    while lacking := _lacking(replace(job)):
        files.require_space(job.partition.raw_folder, sum(each.file.size for each in lacking))
        _download_all(lacking, progress)
    for outdated in job.partition.raw_folder.glob(".*.part"):
        outdated.unlink()
    return []


def _download_all(wanted: list[Input], progress: Progress) -> None:
    total = sum(each.file.size for each in wanted) or 1
    arrived = {each.path: 0.0 for each in wanted}

    def fetch(each: Input) -> None:
        def report(fraction: float) -> None:
            arrived[each.path] = fraction * each.file.size
            progress(sum(arrived.values()) / total)

        part = each.path.with_name(f".{each.path.name}.{each.file.sha256[:16]}.part")
        _download(each, part, report)
        files.move(part, each.path)

    # A large file fills the line by itself, and on this thread it stops at once for Ctrl-C.
    for each in wanted:
        if each.file.size > _SMALL:
            fetch(each)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(fetch, (each for each in wanted if each.file.size <= _SMALL)))


def _download(wanted: Input, part: Path, progress: Progress) -> None:
    # What an earlier run left may be spoilt, so it earns one more try from the start.
    for _ in range(2 if part.exists() else 1):
        try:
            http.download(str(wanted.url), part, wanted.file.size, progress)
            found = digest(part)
            if found == Digest(wanted.file.sha256 or found.sha256, wanted.file.size):
                return
            fault = f"it has {found}"
        except DamagedError as error:
            fault = str(error)
        part.unlink()
    raise NetstrataError(
        f"{wanted.url} is not the file in its server's index: {fault}, and the index says "
        f"{wanted.file}. It was probably rewritten just now. Run again later."
    )


FETCH = Step(
    "fetch",
    needs=[STREAMS],  # they are among the inputs that decide what is lacking
    outputs=lambda job: [each.path for each in job.pending if each.url],
    is_done=lambda job: not _lacking(job),
    work=_fetch,
)
