"""Parse, factor and build: from inputs to a partition's database."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from netstrata.pipeline.core import files
from netstrata.pipeline.core.digests import digest
from netstrata.pipeline.core.errors import NetstrataError
from netstrata.pipeline.core.manifest import History, Identity, Manifest, StepRecord
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.provenance import Meter, tools
from netstrata.pipeline.database import sqlite
from netstrata.pipeline.database.merge.units import Collision
from netstrata.pipeline.partitions.source import Parsed
from netstrata.pipeline.steps.fetching import FETCH
from netstrata.pipeline.steps.job import Job
from netstrata.pipeline.steps.step import Step
from netstrata.pipeline.steps.streaming import STREAMS

# Each stage is a file and, written after it, a note on how it was made.
_PARSED, _FACTORED, _NOTE = ".parsed", ".factored", ".json"

# Bytes of output to allow for, for each byte of a step's input.
_PARSE_GROWTH, _FACTOR_GROWTH, _BUILD_GROWTH = 2, 6, 1.3


class _Note(msgspec.Struct):
    parsed: Parsed
    steps: list[StepRecord]


def _stage_files(suffix: str, job: Job) -> list[Path]:
    return [job.stage_file(suffix), job.stage_file(suffix + _NOTE)]


def _has_stage(suffix: str, job: Job) -> bool:
    return not job.pending or all(path.exists() for path in _stage_files(suffix, job))


def _read_note(job: Job, suffix: str) -> _Note:
    return msgspec.json.decode(job.stage_file(suffix + _NOTE).read_bytes(), type=_Note)


def _write_note(job: Job, suffix: str, note: _Note) -> None:
    files.write(job.stage_file(suffix + _NOTE), msgspec.json.encode(note))


def _parse(job: Job, meter: Meter, progress: Progress) -> list[str]:
    partition = job.partition
    incoming = sum(each.content.size for each in job.pending)
    copy = job.base.history.database.size if job.base else 0
    files.require_space(partition.data, incoming * _PARSE_GROWTH + copy)
    with files.replacing(job.stage_file(_PARSED)) as draft:
        parsed = partition.source.parse(partition, job.pending, job.parse_options, draft, progress)
    _write_note(job, _PARSED, _Note(parsed, [meter()]))
    return []


def _factor(job: Job, meter: Meter, progress: Progress) -> list[str]:
    source, parsed = job.partition.source, job.stage_file(_PARSED)
    files.require_space(job.partition.data, parsed.stat().st_size * _FACTOR_GROWTH)
    with files.replacing(job.stage_file(_FACTORED)) as draft, sqlite.writing(draft) as connection:
        source.create_tables(connection)
        options = json.dumps(job.options, sort_keys=True)
        connection.execute("INSERT INTO partitions VALUES (?, ?)", (str(job.partition), options))
        with Collision.on_repeated_key():
            sqlite.insert(connection, source.factor(parsed, progress))
    note = _read_note(job, _PARSED)
    _write_note(job, _FACTORED, _Note(note.parsed, [*note.steps, meter()]))
    return []


def _build(job: Job, meter: Meter, progress: Progress) -> list[str]:
    partition = job.partition
    note = _read_note(job, _FACTORED) if job.pending else _Note(Parsed([], []), [])
    if job.strict:
        _refuse_rejects(job, note.parsed)
    with files.drafting(partition.database) as draft:
        _fill(job, draft, progress)
        manifest = _describe(job, draft, note)
        manifest.history.steps.append(meter())
        for suffix in (_PARSED, _FACTORED):
            for path in _stage_files(suffix, job):
                path.unlink(missing_ok=True)
        if job.drop_raw:
            shutil.rmtree(partition.raw_folder, ignore_errors=True)
        partition.commit(draft, manifest)
    if not manifest.identity.dump:
        partition.dump.unlink(missing_ok=True)
    return [f"Set aside: {example}" for example in note.parsed.examples]


def _refuse_rejects(job: Job, parsed: Parsed) -> None:
    if parsed.examples:
        raise NetstrataError(f"{parsed.examples[0]}. Mend the file, or build without --strict.")
    if job.base and job.base.identity.rejects:
        raise NetstrataError(
            f"{job.partition.database} has rejects, which --strict does not allow. "
            "See its rejects table."
        )


def _fill(job: Job, draft: Path, progress: Progress) -> None:
    partition, source, base = job.partition, job.partition.source, job.base
    factored = job.stage_file(_FACTORED)
    size = (base.history.database.size if base else 0) + (
        factored.stat().st_size if job.pending else 0
    )
    files.require_space(partition.folder, int(size * _BUILD_GROWTH))
    if base:
        partition.copy_rows(base, draft)
    else:
        shutil.copyfile(factored, draft)
    progress(0.2)
    with sqlite.writing(draft) as connection:
        source.migrate(connection)
        if base and job.pending:
            source.merge(connection, factored)
        progress(0.6)
        connection.executescript(source.indexes)


def _describe(job: Job, draft: Path, note: _Note) -> Manifest:
    source, base = job.partition.source, job.base
    inputs = [*(base.identity.inputs if base else []), *note.parsed.reports]
    with sqlite.reading(draft) as connection:
        identity = Identity(
            source=source.name,
            partition=str(job.partition),
            format=source.format,
            options=job.options,
            inputs=sorted(inputs, key=lambda report: report.digest),
            rows=sqlite.row_counts(connection),
            span=source.span(connection),
            dump=None,
            licence=source.licence,
        )
    history = History(digest(draft), tools(), steps=note.steps)
    if base:
        history.input_names = base.history.input_names
        history.steps = [*base.history.steps, *note.steps]
        history.pulled = None if job.pending else base.history.pulled
        if not job.pending and base.identity.format == source.format:  # restored from its dump
            identity.dump, history.verified = base.identity.dump, base.history.verified
    for each in job.pending:
        if source.public_name.fullmatch(each.path.name):
            history.input_names[each.path.name] = each.content.sha256
    return Manifest(identity=identity, history=history)


def _stage_step(
    name: str, suffix: str, needs: list[Step], work: Callable[[Job, Meter, Progress], list[str]]
) -> Step:
    outputs, is_done = partial(_stage_files, suffix), partial(_has_stage, suffix)
    return Step(name, needs, outputs, is_done, work, lambda job: job.partition.source.slow_imports)


PARSE = _stage_step("parse", _PARSED, [STREAMS, FETCH], _parse)
FACTOR = _stage_step("factor", _FACTORED, [PARSE], _factor)
BUILD = Step(
    "build",
    needs=[FACTOR],
    outputs=lambda job: [job.partition.database, job.partition.manifest],
    is_done=lambda job: bool(job.covering and job.partition.has_database(job.covering)),
    work=_build,
)
