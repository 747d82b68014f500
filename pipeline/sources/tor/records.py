"""Cutting a file or an archive's members into records."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from io import IncrementalNewlineDecoder
from typing import NamedTuple

from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.partitions.containers import Piece

RECORD_LIMIT = 1 << 20  # real descriptors stay under 50 kB

_BYTE_ORDER_MARK = "\xef\xbb\xbf"
_ONLY_ANNOTATIONS = re.compile(r"(?:[ \t]*+(?:@.*+)?(?:\n|\Z))*+")


class Record(NamedTuple):
    annotations: str  # the `@` lines before it
    name: bytes | None  # of its member
    member: int
    line: int  # its first in the member
    text: str


@cache
def boundary(keyword: str) -> re.Pattern[str]:
    return re.compile(rf"\n(?=@type |{keyword}[ \t])")


def is_verbatim(text: str) -> bool:
    """Whether `Cutter` would hand on this text as it is."""
    return "\r" not in text and (text.isascii() or _BYTE_ORDER_MARK not in text)


class Cutter:
    """Gives each record from its `keyword` line on, and each stretch of text that is in none."""

    def __init__(self, keyword: str, limit: int = RECORD_LIMIT) -> None:
        self.member = 1
        self._boundary, self._limit = boundary(keyword), limit
        self._newlines = IncrementalNewlineDecoder(None, translate=True)
        self._unfinished, self._annotations, self._line = "", "", 1

    def cut(self, piece: Piece) -> Iterator[Record]:
        name, content, is_last = piece
        # The formats are ASCII. Latin-1 carries any junk as far as the line that it spoils.
        text = self._unfinished + self._newlines.decode(content.decode("latin-1"), is_last)
        if not text.isascii():
            text = text.replace(_BYTE_ORDER_MARK, "")
        *finished, self._unfinished = self._boundary.split(text)
        for record in [f"{part}\n" for part in finished] + [self._unfinished] * is_last:
            self._refuse_oversized(record)
            if _ONLY_ANNOTATIONS.fullmatch(record):
                self._annotations = record
            else:
                yield Record(self._annotations, name, self.member, self._line, record)
                self._annotations = ""
            self._line += record.count("\n")
        self._refuse_oversized(self._unfinished)
        if is_last:
            self._unfinished, self._annotations, self._line = "", "", 1
            self.member += 1

    def _refuse_oversized(self, record: str) -> None:
        if len(record) > self._limit:
            place = f"line {self._line:,}" + f" of member {self.member:,}" * (self.member > 1)
            raise DamagedError(f"the record at {place} is longer than {self._limit >> 20} MiB")


def records(pieces: Iterable[Piece], keyword: str, limit: int = RECORD_LIMIT) -> Iterator[Record]:
    cutter = Cutter(keyword, limit)
    return (record for piece in pieces for record in cutter.cut(piece))
