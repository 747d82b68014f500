"""Decompression that notices every cut or corrupt stream, in blocks of bounded size."""

import bz2
import lzma
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain
from typing import Any, Protocol

from backports import zstd
from isal import igzip_lib

from netstrata.pipeline.core.errors import DamagedError

BLOCK = 2 << 20
_DICTIONARY_LIMIT = 256 << 20  # `xz -9` needs 65 MB


class _Decompressor(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int) -> bytes: ...


_FORMATS: dict[bytes, tuple[str, Callable[[], _Decompressor]]] = {
    b"\xfd7zXZ\0": ("xz", lambda: lzma.LZMADecompressor(memlimit=_DICTIONARY_LIMIT)),
    b"\x1f\x8b": ("gzip", lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)),
    b"BZh": ("bzip2", bz2.BZ2Decompressor),
    b"\x28\xb5\x2f\xfd": ("zstd", zstd.ZstdDecompressor),
}
_FAULTS: Any = (lzma.LZMAError, igzip_lib.IsalError, zstd.ZstdError, OSError)


def decompressed(chunks: Iterable[bytes], block: int = BLOCK) -> Generator[bytes, None, None]:
    """The content of a file given as chunks. What is not compressed passes through."""
    rest = iter(chunks)
    first = next(rest, b"")
    for magic, (name, new) in _FORMATS.items():
        if first.startswith(magic):
            yield from _streams(chain([first], rest), name, new, block)
            return
    yield from chain([first], rest)


def _streams(
    chunks: Iterator[bytes], name: str, new: Callable[[], _Decompressor], block: int
) -> Iterator[bytes]:
    # The libraries' file objects would do, but they pass over trailing damage and read so little
    # at a time that a second thread gains nothing.
    stream = None
    for chunk in chunks:
        while chunk or (stream and not stream.needs_input):
            if stream is None:
                chunk = chunk.lstrip(b"\0")  # padding between streams
                if not chunk:
                    break
                stream = new()
            try:
                content = stream.decompress(chunk, block)
            except _FAULTS as error:
                raise DamagedError(f"its {name} data cannot be unpacked ({error})") from error
            chunk = b""
            if stream.eof:
                chunk, stream = stream.unused_data, None
            if content:
                yield content
    if stream:
        raise DamagedError(f"it is cut short: its {name} data has no end")
