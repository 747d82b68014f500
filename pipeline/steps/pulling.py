"""Pull: a partition from a store, verified and restored. It never builds and never uploads."""

import hashlib
import os
import shutil
from pathlib import Path

from netstrata.pipeline.core import files
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import DamagedError, NetstrataError, NotFound
from netstrata.pipeline.core.manifest import Manifest, refuse_newer
from netstrata.pipeline.core.progress import Progress, within
from netstrata.pipeline.core.provenance import Meter
from netstrata.pipeline.database import dump, sqlite
from netstrata.pipeline.database.verify import verify
from netstrata.pipeline.partitions.partition import stages_folder
from netstrata.pipeline.steps.job import Job
from netstrata.pipeline.steps.step import Step
from netstrata.pipeline.stores import open_mirror, publish

_TRIES = 3  # a publisher may replace the dump between our reading its manifest and fetching it


def published(job: Job) -> Manifest:
    store, partition = open_mirror(str(job.store)), job.partition
    key = publish.manifest_key(partition.source.name, str(partition))
    if not (found := publish.read_manifest(store, key)):
        raise NotFound(f"{store.place(key)} does not exist.")
    identity = found.identity
    if publish.identity_key(identity) != key or identity.source != partition.source.name:
        raise NetstrataError(f"{store.place(key)} describes another partition.")
    if not identity.dump:
        raise NetstrataError(f"{store.place(key)} names no dump.")
    refuse_newer(store.place(key), identity.format, partition.source.format)
    refuse_newer(store.place(key), identity.dump.format, dump.FORMAT)
    return found


def _is_pulled(job: Job) -> bool:
    theirs, ours = published(job).identity, job.covering
    if not ours or not job.partition.has_database(ours) or _parts(job):
        return False
    if ours.history.pulled == _origin(job):  # a copy follows its store, even where that shrinks
        return (ours.identity.inputs, ours.identity.options) == (theirs.inputs, theirs.options)
    return ours.identity.includes(theirs)


def _origin(job: Job) -> str:
    url = open_mirror(str(job.store)).url
    return hashlib.sha256(os.fsencode(url if "://" in url else Path(url).resolve())).hexdigest()


def _pull(job: Job, meter: Meter, progress: Progress) -> list[str]:
    for _ in range(_TRIES):
        found = published(job)
        try:
            _install(job, found, meter, progress)
            return []
        except NotFound:
            if published(job).identity.dump == found.identity.dump:
                break
    store = open_mirror(str(job.store))
    raise NetstrataError(
        f"{store.place(publish.dump_key(found.identity))} is missing, though its manifest names it."
    )


def _install(job: Job, found: Manifest, meter: Meter, progress: Progress) -> None:
    partition, source = job.partition, job.partition.source
    store, key = open_mirror(str(job.store)), publish.dump_key(found.identity)
    made = found.identity.dump
    assert made
    own = _own_rows(job, found)
    part = partition.stage_file(made.sha256[:16], ".part")
    part.parent.mkdir(exist_ok=True)
    with files.drafting(partition.database) as draft:
        try:
            if partition.has_dump(found):
                shutil.copyfile(partition.dump, part)
            else:
                files.require_space(part.parent, made.size)
                store.download(key, part, made.size, within(progress, 0, 0.3))
            checked = verify(part, found, draft, reader=source, progress=within(progress, 0.3, 1))
        except NotFound:
            part.unlink(missing_ok=True)
            raise
        except DamagedError as error:
            part.unlink(missing_ok=True)
            raise NetstrataError(f"{store.place(key)} fails verification: {error}.") from error
        found.history.verified, found.history.pulled = checked, _origin(job)
        if own or found.identity.format < source.format:
            _rework(job, draft, found, own)
        found.history.database = digest(draft)
        found.history.steps.append(meter())
        partition.commit(draft, found)
    if found.identity.dump:
        files.move(part, partition.dump)
    else:
        partition.dump.unlink(missing_ok=True)
    for leftover in _parts(job):
        leftover.unlink()


def _parts(job: Job) -> list[Path]:
    """Downloads that are not in their place yet. One shows that a pull did not get to its end."""
    return list(stages_folder(job.partition.data).glob(f"{job.partition}.*.part"))


def _own_rows(job: Job, found: Manifest) -> Manifest | None:
    """The local manifest, if it has rows from elsewhere that the store lacks."""
    ours = job.manifest
    if ours and job.partition.database.exists():
        ours = job.base  # which refuses a database that was edited
    if not ours or ours.history.pulled == _origin(job) or found.identity.includes(ours.identity):
        return None
    if ours.identity.options != found.identity.options:
        differing = ours.identity.options.items() ^ found.identity.options.items()
        raise NetstrataError(
            f"{job.partition} was built here with another --{min(differing)[0]} than the store's. "
            "Pull into another --data folder, or remove the partition's files."
        )
    return job.base


def _rework(job: Job, draft: Path, found: Manifest, own: Manifest | None) -> None:
    """Migrate the pulled database, and add the local rows. It then matches no dump."""
    partition, source, identity = job.partition, job.partition.source, found.identity
    with (
        sqlite.writing(draft) as connection,
        files.drafting(partition.stage_file("own", "")) as copy,
    ):
        source.migrate(connection)
        if own:
            partition.copy_rows(own, copy)
            with sqlite.writing(copy) as other:
                source.migrate(other)
            source.merge(connection, copy)
            reports = {report.digest: report for report in identity.inputs + own.identity.inputs}
            identity.inputs = [reports[key] for key in sorted(reports)]
            found.history.input_names |= own.history.input_names
            found.history.pulled = None
        identity.rows, identity.span = sqlite.row_counts(connection), source.span(connection)
    identity.format, identity.dump, found.history.verified = source.format, None, None


PULL = Step(
    "pull",
    needs=[],
    outputs=lambda job: [job.partition.database, job.partition.manifest],
    is_done=_is_pulled,
    work=_pull,
    slow_imports=lambda job: job.partition.source.cross_check_imports,
)
