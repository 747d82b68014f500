"""Looking over a data folder and clearing it out, for `netstrata status` and `netstrata clean`."""

import shutil
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import msgspec

from netstrata.pipeline.core.errors import NetstrataError, NotYet, explained
from netstrata.pipeline.core.manifest import Span
from netstrata.pipeline.core.times import covering
from netstrata.pipeline.partitions.partition import Partition, file_cache, stages_folder
from netstrata.pipeline.sources import registry
from netstrata.pipeline.sources.ooni import Ooni
from netstrata.pipeline.sources.ooni.archive import Day
from netstrata.pipeline.steps import BUILD, DUMP, UPLOAD, VERIFY, Job

_GOOD_STATES = ("uploaded", "verified", "dumped", "built")


class Status(msgspec.Struct):
    partition: str
    state: str  # one of `_GOOD_STATES`, or stale, missing, damaged or failed
    problem: str | None = None
    options: dict[str, str] = {}
    rows: int | None = None
    rejects: int | None = None
    skipped: dict[str, int] = {}
    unknown_keywords: dict[str, int] = {}
    span: Span | None = None
    database_bytes: int | None = None
    dump_bytes: int | None = None
    steps_run: list[str] = []

    @property
    def is_good(self) -> bool:
        return self.state in _GOOD_STATES


def status(job: Job) -> Status:
    result = Status(str(job.partition), "damaged")
    try:
        with explained(job.partition.folder):
            _add_figures(result, job)
            result.state = _state(job)
    except NotYet:
        result.state = "stale" if job.manifest else "missing"
    except NetstrataError as error:
        result.problem = str(error)
    return result


def _add_figures(result: Status, job: Job) -> None:
    if not (known := job.manifest):
        return
    identity = known.identity
    result.options, result.span = identity.options, identity.span
    result.rows, result.rejects = sum(identity.rows.values()), identity.rejects
    skipped: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    for report in identity.inputs:
        skipped.update(report.skipped)
        unknown.update(report.unknown_keywords)
    result.skipped, result.unknown_keywords = dict(skipped), dict(unknown)
    if job.partition.has_database(known):
        result.database_bytes = known.history.database.size
    if identity.dump and job.partition.has_dump(known):
        result.dump_bytes = identity.dump.size


def _state(job: Job) -> str:
    if not job.manifest:
        is_stray = job.partition.database.exists() or job.partition.dump.exists()
        return "stale" if is_stray else "damaged" if job.paths and not job.inputs else "missing"
    if job.pending or not job.covering:
        return "stale"
    if job.store and UPLOAD.is_done(job):
        return "uploaded"
    steps = zip(_GOOD_STATES[1:], (VERIFY, DUMP, BUILD), strict=True)
    return next((state for state, step in steps if step.is_done(job)), "missing")


def gaps(partitions: Iterable[Partition], asked: list[str] | None) -> list[Partition]:
    """The periods that each source lacks, of those asked for or else from its first to its last."""
    missing = []
    for source, group in groupby(partitions, lambda partition: partition.source):
        if source.is_continuous:
            present = {partition.period: partition for partition in group}
            some = next(iter(present.values()))
            wanted = covering(asked or sorted(present), like=some.period)
            missing += [Partition(some.data, source, p) for p in wanted if p not in present]
    return missing


def clean_stages(data: Path, partitions: Iterable[Partition] | None) -> int:
    """Of all partitions where none are named. Returns the bytes freed."""
    stages = stages_folder(data)
    before = _size(stages)
    if partitions is None:
        names = {path.name.lstrip(".").partition(".")[0] for path in stages.glob("*-*")}
        partitions = {
            *registry.partitions_in(data),
            *(registry.partition_named(data, name) for name in names),
        }
        for cache in ("hashes", "series", "splits"):
            shutil.rmtree(stages / cache, ignore_errors=True)
    for partition in partitions:
        with partition.locked():
            for path in stages.glob(f"{partition}.*"):
                path.unlink()
    return max(0, before - _size(stages))


def clean_database(partition: Partition) -> int | None:
    """Remove it if a verified dump can bring it back. Returns the bytes freed, or None if kept."""
    with partition.locked():
        job = Job(partition)
        if not partition.database.exists():
            return 0
        if not (VERIFY.complete(job) and BUILD.complete(job)):
            return None
        return _remove(partition.database)


def clean_dump(partition: Partition) -> int | None:
    """Remove it if the database can bring it back. Returns the bytes freed, or None if kept."""
    with partition.locked():
        if not partition.dump.exists():
            return 0
        return _remove(partition.dump) if BUILD.complete(Job(partition)) else None


def clean_raw(partition: Partition) -> int:
    """Remove the fetched files that the partition has the rows of. Returns the bytes freed."""
    with partition.locked():
        job = Job(partition)
        if not (job.manifest and (BUILD.complete(job) or VERIFY.complete(job))):
            return 0
        held, cache = job.manifest.identity.input_digests, file_cache(partition.data)
        return sum(
            _remove(path) for path in partition.raw_folder.glob("*") if cache.digest(path) in held
        )


def clean_streams(partition: Partition) -> int:
    """Remove them if the day's raw reports can bring them back. Returns the bytes freed."""
    if not isinstance(partition.source, Ooni):
        return 0
    with partition.locked():
        day = Day(partition.data, partition.period)
        receipt = day.last_receipt()
        if not receipt or not receipt.reports.keys() <= day.stamps().keys():
            return 0
        return sum(_remove(path) for path in (day.raw, day.public) if path.exists())


def _remove(path: Path) -> int:
    size = path.stat().st_size
    path.unlink()
    return size


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
