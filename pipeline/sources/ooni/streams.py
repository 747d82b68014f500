"""A day's reports as its raw and its sanitised stream."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

import msgspec

from netstrata.pipeline.core import files
from netstrata.pipeline.core.digests import Digest, FileCache, chunks
from netstrata.pipeline.core.errors import NetstrataError, damaged_input
from netstrata.pipeline.core.progress import Progress
from netstrata.pipeline.core.threads import in_order
from netstrata.pipeline.partitions.source import Input
from netstrata.pipeline.sources.ooni import archive, bridge_db, reports
from netstrata.pipeline.sources.ooni.archive import Day, Receipt
from netstrata.pipeline.sources.ooni.documents import Document, yaml_documents
from netstrata.pipeline.sources.ooni.leaks import Secrets

_BATCH_BYTES = 1 << 20
_GROWTH = 3  # bytes of streams to allow for, for each byte of YAML


def write(
    day: Day, given: Sequence[Input], list_path: Path | None, cache: FileCache, progress: Progress
) -> None:
    """The caller holds the day's lock."""
    archive.make_private(day.data)
    for folder in (day.folder.parent, *(path.parent for path in _derived(day))):
        files.remove_drafts(folder, day.day)
    last = day.last_receipt()
    taken = set(last.taken if last and last.reports.keys() <= day.stamps().keys() else ())
    for each in given:
        if each.file.sha256 not in taken:
            _take(day, each.path)
            taken.add(each.file.sha256)

    if not list_path and last and last.bridge_db:
        list_path = Path(last.bridge_db)
        if not list_path.is_file():
            raise NetstrataError(
                f"{day.day} was sanitised with {list_path}, which is gone. Name the list of "
                "bridges with --bridge-db; a file that holds {} lists none."
            )
    list_digest = cache.digest(list_path) if list_path else None
    stamps = day.stamps()
    raw, public = _write_streams(day, [day.folder / name for name in stamps], list_path, progress)
    receipt = Receipt(
        archive.STREAM_FORMAT,
        stamps,
        sorted(taken),
        str(list_path.absolute()) if list_path else None,
        list_digest,
        cache.keep(day.raw, raw),
        cache.keep(day.public, public),
    )
    files.write(day.receipt, msgspec.json.encode(receipt))


def _derived(day: Day) -> tuple[Path, ...]:
    return day.raw, day.public, day.secrets, day.receipt


def _take(day: Day, path: Path) -> None:
    if path.parent.resolve() != day.folder.resolve():
        with files.drafting(day.folder) as draft, damaged_input(path):
            archive.copy(path, draft)
            archive.file_away(day.data, draft, reports.canonical_name(draft, path.name))


def _write_streams(
    day: Day, paths: list[Path], list_path: Path | None, progress: Progress
) -> tuple[Digest, Digest]:
    listed, secrets = bridge_db.read(list_path) if list_path else {}, Secrets()
    for address, bridge in listed.items():
        secrets.note(address, bridge.fingerprint)
    total = sum(path.stat().st_size for path in paths)
    files.require_space(day.data, total * _GROWTH)
    with (
        files.hashed_writer(day.raw) as raw,
        files.hashed_writer(day.public) as public,
        closing(in_order(_load, _batches(paths, total, progress))) as batches,
    ):
        for name, group in groupby(batches, itemgetter(0)):
            documents = chain.from_iterable(map(itemgetter(1), group))
            for raw_line, public_line in reports.lines(documents, name, listed, secrets):
                raw.write(raw_line + b"\n")
                public.write(public_line + b"\n")
        # A report that was sanitised before has hashed fingerprints, which are no secret.
        hashed = Secrets()
        hashed.note(*(bridge.hashed_fingerprint for bridge in listed.values()))
        secrets.values -= hashed.values
        secrets.add_to(day.secrets)
    return raw.digest, public.digest


def _batches(
    paths: list[Path], total: int, progress: Progress
) -> Iterator[tuple[str, list[Document]]]:
    done = 0
    for path in paths:
        batch, start = [], done
        for document in yaml_documents(chunks(path)):
            batch.append(document)
            done += len(document.text) + 1
            if done - start >= _BATCH_BYTES:
                yield path.name, batch
                batch, start = [], done
                progress(min(1, done / total))
        yield path.name, batch


def _load(batch: tuple[str, list[Document]]) -> tuple[str, list[reports.Loaded]]:
    return batch[0], list(map(reports.loaded, batch[1]))
