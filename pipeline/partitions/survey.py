"""What one input file is: its source, its hash, and the periods that it has records of."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path

import msgspec

from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import Digest, checked_chunks, digest, stamp_of
from netstrata.pipeline.core.errors import Unrecognised
from netstrata.pipeline.partitions.containers import pieces, start_of, start_of_chunks
from netstrata.pipeline.partitions.partition import file_cache
from netstrata.pipeline.partitions.source import Source
from netstrata.pipeline.sources import registry

_SMALL = 16 << 10  # such a loose file is read again faster than it is looked up


class Finding(msgspec.Struct):
    source: str
    file: Digest
    periods: dict[str, Digest]
    is_whole: bool  # all of the file belongs to its one period
    is_archive: bool
    is_private: bool


def survey(path: Path, data: Path, assumed: Source | None = None) -> Finding:
    """`assumed` is the source of a file whose start does not tell."""
    status = os.stat(path)
    version = stamp_of(status), status.st_size
    try:
        return _remembered(path, *version, data, None)
    except Unrecognised:
        if not assumed:
            raise
        return _remembered(path, *version, data, assumed)


@lru_cache(maxsize=1 << 20)
def _remembered(path: Path, _stamp: str, size: int, data: Path, assumed: Source | None) -> Finding:
    if size <= _SMALL and (packed := path.read_bytes()).isascii():  # so it is not compressed
        file = Digest(hashlib.sha256(packed).hexdigest(), len(packed))
        return _finding(path, *start_of_chunks([packed]), assumed, lambda: file, lambda _: [packed])
    return file_cache(data).recall(
        path,
        f"survey 2 {assumed and assumed.name}",
        Finding,
        lambda: _examine(path, assumed),
        worth_keeping=lambda finding: (
            finding.is_archive or finding.is_private or finding.file.size > _SMALL
        ),
    )


def _examine(path: Path, assumed: Source | None) -> Finding:
    hashed, read = partial(digest, path), partial(checked_chunks, path)
    return _finding(path, *start_of(path), assumed, hashed, read)


def _finding(
    path: Path,
    start: str,
    is_archive: bool,
    assumed: Source | None,
    hashed: Callable[[], Digest],
    read: Callable[[Digest], Iterable[bytes]],
) -> Finding:
    for each in registry.SOURCES if is_archive and not start.strip() else ():
        if period := each.claims(path):  # an empty archive, which its source counts as such
            return Finding(each.name, file := hashed(), {period: file}, True, True, False)
    source = _source_of(start, assumed)
    if is_archive and not source.reads_archives:
        raise Unrecognised(f"it is a tar archive of {source.name} files, which must be unpacked")
    file = hashed()
    if period := source.whole_period(path, start, is_archive):
        periods = {period: file}
    else:
        periods = source.periods(pieces(decompressed(read(file))), file)
    is_whole = len(periods) == 1
    if is_whole:
        periods = dict.fromkeys(periods, file)
    return Finding(source.name, file, periods, is_whole, is_archive, source.is_private(start))


def _source_of(start: str, assumed: Source | None) -> Source:
    if not start.strip():
        raise Unrecognised("it is empty")
    if re.match(r"\s*<(!doctype|html|head|body|\?xml)", start, re.I):
        raise Unrecognised("it is a web page, probably the error page of a failed download")
    if re.match("\ufffd\ufffd\0?[^\0]\0|\0?([ -~]\0){8}", start):
        raise Unrecognised("it is in UTF-16, and must be saved as UTF-8")
    for source in registry.SOURCES:
        if source.recognises(start):
            return source
    if assumed and assumed.takes_any_layout:
        return assumed
    for source in [assumed] if assumed else registry.SOURCES:
        if objection := source.objection(start):
            raise Unrecognised(objection)
    if assumed:
        return assumed
    raise Unrecognised(
        f"it does not start with ASCII or UTF-8 records of any source ({registry.names()})"
    )
