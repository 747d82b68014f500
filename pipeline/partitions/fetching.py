"""Fetch: the remote inputs that a partition lacks, into its folder of raw files."""

import copy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from netstrata.pipeline.core import files, http
from netstrata.pipeline.core.digests import Digest, digest
from netstrata.pipeline.core.errors import DamagedError, NetstrataError, NotFound
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.work import Work
from netstrata.pipeline.partitions.job import Job
from netstrata.pipeline.partitions.partition import file_cache
from netstrata.pipeline.partitions.remote import RemoteFile, run_start

_SMALL, _AT_ONCE = 4 << 20, 8
_UNSIZED_LIMIT = 2 << 30


class _Unavailable(NetstrataError):
    """The server no longer has the file that it listed. Nobody here can mend that."""


def wanted(job: Job) -> dict[RemoteFile, Digest | None]:
    """Where a listing gives no hashes, it takes the files to tell whether they are needed."""
    found = {file: job.digest_of(file) for file in job.remote}
    if not all(found.values()):
        return {
            f: known
            for f, known in found.items()
            if job.replace or not (known and known.sha256 in job.held)
        }
    needed = {each.url for each in job.pending} if found else set()
    return {file: known for file, known in found.items() if file.url in needed}


def lacking(job: Job) -> list[RemoteFile]:
    cache = file_cache(job.partition.data)
    return [
        file
        for file, known in wanted(job).items()
        if not (known and cache.holds(job.raw_file(file), known))
    ]


def fetch(job: Job, work: Work) -> None:
    """Each file takes its place as it arrives, so that a killed run keeps it."""
    partition, notes = job.partition, copy.deepcopy(job.fetched_this_run) or work.manifest
    assert notes
    if job.replace:
        notes.history.unavailable = {}
    notes.identity.options = {"run": str(run_start())}
    partition.raw_folder.mkdir(parents=True, exist_ok=True)
    partition.raw_folder.chmod(0o700)
    if missing := lacking(job):
        sizes = sorted(file.size or 0 for file in missing)
        files.require_space(partition.raw_folder, sum(sizes[-_AT_ONCE:] if job.trimmer else sizes))
    for file, outcome in _download_all(job, missing, work.progress).items():
        if isinstance(outcome, _Unavailable):
            notes.history.unavailable[file.name] = str(outcome)
            work.remarks.append(f"Left out until the next run: {outcome}")
        elif file.size is None:
            notes.identity.files[file.name] = outcome
    left_out = list(notes.history.unavailable.values())
    if left_out and (job.replace or (len(left_out) == len(job.paths) and not job.manifest)):
        raise NetstrataError(f"{partition} is not built. {left_out[0]} Run again later.")
    work.remove(*partition.raw_folder.glob(".*.part"))
    work.manifest = notes if notes.history.unavailable or notes.identity.files else None
    if not work.manifest:
        work.remove(partition.fetch_manifest)


def _download_all(
    job: Job, remote: list[RemoteFile], progress: Progress
) -> dict[RemoteFile, Digest | _Unavailable]:
    total = sum(file.size or 0 for file in remote) or 1
    arrived = dict.fromkeys(remote, 0.0)

    def download(file: RemoteFile) -> tuple[RemoteFile, Digest | _Unavailable]:
        def report(fraction: float) -> None:
            arrived[file] = fraction * (file.size or 0)
            progress(sum(arrived.values()) / total)

        part = job.partition.raw_folder / f".{file.name}.{file.sha256[:16]}.part"
        try:
            found = _download(file, part, report)
        except _Unavailable as reason:
            return file, reason
        if job.trimmer:
            job.trimmer(part)
            found = digest(part)
        files.move(part, job.raw_file(file))
        return file, found

    # A large file fills the line by itself, and on this thread it stops at once for Ctrl-C.
    outcomes = dict(download(file) for file in remote if (file.size or 0) > _SMALL)
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return outcomes | dict(pool.map(download, (f for f in remote if f not in outcomes)))


def _download(file: RemoteFile, part: Path, progress: Progress) -> Digest:
    # What an earlier run left may be spoilt, so it earns one more try from the start.
    for _ in range(2 if part.exists() else 1):
        part.touch(mode=0o600)
        try:
            if file.size is None:
                part.write_bytes(http.read(file.url, _UNSIZED_LIMIT))
                return digest(part)
            http.download(file.url, part, file.size, progress)
            found = digest(part)
            if found == Digest(file.sha256 or found.sha256, file.size):
                return found
            fault = f"it has {found}"
        except NotFound as error:
            raise _Unavailable(f"{file.url} is not on its server.") from error
        except DamagedError as error:
            fault = str(error)
        part.unlink()
    raise _Unavailable(
        f"{file.url} has changed since it was listed: {fault}, and the index says "
        f"{Digest(file.sha256 or 'unknown', file.size or 0)}."
    )
