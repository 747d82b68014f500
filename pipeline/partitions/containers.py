"""The members of a tar archive or the content of a loose file, without extracting anything."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from zlib import adler32

from netstrata.pipeline.core.compression import decompressed
from netstrata.pipeline.core.digests import chunks
from netstrata.pipeline.core.errors import DamagedError

# A member's name (None for a loose file), some of its content, and whether that is the last of it.
Piece = tuple[bytes | None, bytes, bool]

_START = 64 << 10  # how much of a file's content tells its source
_BLOCK = 512
_ZEROS = bytes(_BLOCK)
_NOT_ZERO = re.compile(rb"[^\0]")
_FILE_TYPES = b"0\x007"
_EXTENSION_TYPES = b"Lx"  # a long name, and POSIX attributes, for the next member
_EXTENSION_LIMIT = 1 << 20
_POSIX_PATH = re.compile(rb"(?:^|\n)\d+ path=(.*)")


def pieces(blocks: Iterable[bytes]) -> Iterator[Piece]:
    rest = iter(blocks)
    start = b""
    for block in rest:
        start += block
        if len(start) >= _BLOCK:
            break
    if start[257:262] == b"ustar":
        return _members(start, rest)
    return chain(((None, block, False) for block in chain([start], rest)), [(None, b"", True)])


def start_of(path: Path) -> tuple[str, bool]:
    """The start of a file's content, and whether the file is a tar archive."""
    start, name = b"", None
    for name, content, is_last in pieces(decompressed(chunks(path), block=_START)):  # noqa: B007
        start += content[:_START] + b"\n" * is_last
        if len(start) >= _START:
            break
    text = start.decode("utf-8-sig", errors="replace").replace("\r", "\n")
    return text, name is not None


def _members(buffer: bytes, blocks: Iterator[bytes]) -> Iterator[Piece]:
    # `tarfile` spends longer on a header than the whole build may on its descriptor.
    at, count, ended, long_name = 0, 0, False, b""
    while True:
        while len(buffer) - at < _BLOCK:
            if (block := next(blocks, None)) is None:
                if not ended or at > len(buffer) or buffer[at:].strip(b"\0"):
                    raise DamagedError(f"it is cut short after {count:,} members")
                return
            buffer, at = buffer[at:] + block, max(0, at - len(buffer))
        header = buffer[at : at + _BLOCK]
        if header == _ZEROS:  # read on: a checksum is still to come, and maybe a second archive
            more = _NOT_ZERO.search(buffer, at)
            at += ((more.start() if more else len(buffer)) - at) // _BLOCK * _BLOCK
            ended = True
            continue
        at, count, ended = at + _BLOCK, count + 1, False
        size, kind = _size(header, count), header[156]
        name = long_name or header[:100].partition(b"\0")[0]
        if header[345] and header[262] == 0 and not long_name:
            name = header[345:500].partition(b"\0")[0] + b"/" + name
        is_file, is_extension = kind in _FILE_TYPES, kind in _EXTENSION_TYPES
        if kind == ord("S") or (is_extension and size > _EXTENSION_LIMIT):
            raise DamagedError(f"member {count:,} is sparse or has an oversized header")

        left = size
        while len(buffer) - at < left:
            if (block := next(blocks, None)) is None:
                raise DamagedError(f"it is cut short inside member {count:,}")
            if left > _EXTENSION_LIMIT:  # a large member is handed on as it arrives
                if is_file:
                    yield name, buffer[at:], False
                left -= len(buffer) - at
                at = len(buffer)
            buffer, at = buffer[at:] + block, 0
        content = buffer[at : at + left]
        at += left + -size % _BLOCK
        if is_file:
            yield name, content, True
        if not is_extension:
            long_name = b""
        elif kind == ord("L"):
            long_name = content.partition(b"\0")[0]
        elif path := _POSIX_PATH.search(content):
            long_name = path[1]


def _size(header: bytes, count: int) -> int:
    field = header[148:156]
    try:
        checksum, size = int(field.strip(b" \0"), 8), int(header[124:136].strip(b" \0") or b"0", 8)
    except ValueError:
        checksum = size = -1
    # Adler-32's low half is 1 plus the sum of the bytes, modulo 65521, at a tenth of sum()'s cost.
    total = (adler32(header) & 0xFFFF) - (adler32(field) & 0xFFFF) + 8 * ord(" ")
    if size < 0 or (total - checksum) % 65521:
        raise DamagedError(f"the header of member {count:,} is corrupt")
    return size
