"""Dump, verify and upload: from a partition's database to a store."""

from netstrata.pipeline.core import files
from netstrata.pipeline.core.errors import DamagedError, NetstrataError, UsageError
from netstrata.pipeline.core.manifest import Manifest
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.provenance import Meter, tools
from netstrata.pipeline.database import dump
from netstrata.pipeline.database.verify import verify
from netstrata.pipeline.steps.building import BUILD
from netstrata.pipeline.steps.job import Job
from netstrata.pipeline.steps.step import Step
from netstrata.pipeline.steps.streaming import (
    PUBLIC_STREAM,
    RAW_STREAM,
    STREAMS,
    StreamUpload,
    has_streams,
)
from netstrata.pipeline.stores import Store, open_store, publish


def _manifest(job: Job) -> Manifest:
    if not job.covering:
        raise NetstrataError(f"The inputs of {job.partition} changed during the run. Run again.")
    return job.covering


def _finish(job: Job, manifest: Manifest, meter: Meter) -> None:
    manifest.history.steps.append(meter())
    job.partition.write_manifest(manifest)


def _describes_dump(job: Job) -> bool:
    return bool(job.covering and job.accepts(job.covering.identity.dump))


def _is_dumped(job: Job) -> bool:
    return _describes_dump(job) and job.partition.has_dump(_manifest(job))


def _dump(job: Job, meter: Meter, progress: Progress) -> list[str]:
    partition, manifest = job.partition, _manifest(job)
    files.require_space(partition.folder, manifest.history.database.size // 3)
    before = manifest.identity.dump
    level = job.level or (before.level if before else dump.DEFAULT_LEVEL)
    with files.replacing(partition.dump) as draft:
        units = partition.source.rules.units
        manifest.identity.dump = dump.write_dump(partition.database, draft, level, units, progress)
    manifest.history.verified, manifest.history.tools = None, tools()
    _finish(job, manifest, meter)
    return []


def _verify(job: Job, meter: Meter, progress: Progress) -> list[str]:
    partition, manifest = job.partition, _manifest(job)
    partition.source.search_for_leaks(partition)
    try:
        with files.drafting(partition.stage_file("restored", "")) as scratch:
            manifest.history.verified = verify(
                partition.dump, manifest, scratch, partition.database, partition.source, progress
            )
    except DamagedError as error:
        partition.dump.unlink()
        raise NetstrataError(
            f"{partition.dump} failed verification and was removed: {error}. Run again to dump "
            "anew; if it fails again, please report it."
        ) from error
    _finish(job, manifest, meter)
    return []


def _store(job: Job) -> Store:
    if not job.store:
        raise UsageError("Name a store to upload to.")
    return open_store(job.store)


def _is_uploaded(job: Job) -> bool:
    return _describes_dump(job) and publish.is_published(_store(job), _manifest(job).identity)


def _upload(job: Job, meter: Meter, progress: Progress) -> list[str]:
    store, manifest = _store(job), _manifest(job)
    store.check_usable(job.partition.data)
    with publish.publishing(store, manifest, job.partition.dump, job.replace, progress):
        _finish(job, manifest, meter)
    return []


DUMP = Step(
    "dump",
    needs=[BUILD],
    outputs=lambda job: [job.partition.dump],
    is_done=_is_dumped,
    work=_dump,
)
VERIFY = Step(
    "verify",
    needs=[BUILD, DUMP],
    outputs=lambda job: [job.partition.manifest],
    is_done=lambda job: _is_dumped(job) and bool(_manifest(job).history.verified),
    work=_verify,
    slow_imports=lambda job: job.partition.source.cross_check_imports,
)


def _stream_step(name: str, needs: list[Step], upload: StreamUpload) -> Step:
    return Step(name, needs, lambda _: [], upload.is_done, upload.work, applies=has_streams)


UPLOAD_RAW_STREAM = _stream_step("upload raw stream", [STREAMS], RAW_STREAM)
UPLOAD_STREAM = _stream_step("upload stream", [STREAMS, VERIFY], PUBLIC_STREAM)
UPLOAD = Step("upload", [VERIFY, UPLOAD_STREAM], lambda _: [], _is_uploaded, _upload)
