"""The last steps: verifying the files, and putting them in the place of the graph."""

import os
import shutil
from pathlib import Path

import msgspec

from netstrata.pipeline.core import manifest, replaced
from netstrata.pipeline.core.errors import DamagedError, NetstrataError
from netstrata.pipeline.core.manifest import Books, Identity, InputReport, StepRecord
from netstrata.pipeline.core.work import Work
from netstrata.pipeline.graphs import compiled, summary, verify
from netstrata.pipeline.graphs.folder import FORMAT, GRAPHS
from netstrata.pipeline.graphs.job import Job


def verify_graph(work: Work, job: Job) -> None:
    try:
        nodes, arcs = verify.verify(work.inputs, job.inputs, work.progress)
        if any(books.read != books.accounted_for for books in _books(work)):
            raise DamagedError("its counts of rows do not add up")
    except DamagedError as error:
        shutil.rmtree(job.stages)  # so that no run resumes from them
        raise NetstrataError(
            f"The new graph {job.folder.name} fails verification: {error}. Run again, and do not "
            "change the inputs meanwhile."
        ) from error
    work.draft("verified").write_bytes(msgspec.json.encode({"nodes": nodes, "arcs": arcs}))


def _books(work: Work) -> list[Books]:
    return msgspec.json.decode(work.inputs["books"].read_bytes(), type=list[Books])


def finish(work: Work, job: Job) -> None:
    """The old graph stays as it is until now, and all files change together."""
    job.refuse_loss()
    folder = job.folder
    before = manifest.read(folder.manifest_path)
    old = list(folder.places(before.identity).values()) if before else []
    if job.loses_arcs() and (kept := replaced.set_aside(folder.data, folder.manifest_path, *old)):
        work.remarks.append(replaced.remark(folder.name, kept))
    work.remove(*set(old) - set(work.outputs.values()), folder.stages)

    for name in work.outputs.keys() & work.inputs.keys():
        _link_or_copy(work.inputs[name], work.draft(name))
    if job.export:
        shutil.copyfile(job.export.files[0], work.draft("export.json"))

    assert work.manifest
    reports = [
        InputReport(known.sha256, known.size, books, books.stored + books.repeats)
        for known, books in zip(job.digests, _books(work), strict=True)
    ]
    counts = msgspec.json.decode(work.inputs["verified"].read_bytes(), type=dict[str, int])
    identity = Identity(GRAPHS, folder.name, FORMAT, job.options, reports, counts, None, None)
    history = work.manifest.history
    history.tools |= compiled.VERSIONS
    history.steps = sorted((s for each in work.earlier for s in each.history.steps), key=_start)
    work.manifest.identity = identity
    summary.write(work, folder, work.manifest)


def _start(step: StepRecord) -> str:
    return step.start


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # another disk, or one without links
        shutil.copyfile(source, target)
