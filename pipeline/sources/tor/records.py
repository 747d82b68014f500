"""Cutting a file or an archive's members into records."""

import re
from collections.abc import Iterable, Iterator
from io import IncrementalNewlineDecoder

from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.partitions.containers import Piece

RECORD_LIMIT = 1 << 20  # real descriptors stay under 50 kB

# The member's name and number, the record's first line in it, and its text.
Record = tuple[bytes | None, int, int, str]

_BYTE_ORDER_MARK = "\xef\xbb\xbf"
_ONLY_ANNOTATIONS = re.compile(r"(?:[ \t]*+(?:@.*+)?(?:\n|\Z))*+")


def records(pieces: Iterable[Piece], keyword: str, limit: int = RECORD_LIMIT) -> Iterator[Record]:
    """Each record from its `keyword` line on, and each stretch of text that belongs to none."""
    marker = f"\n{keyword} "
    boundary = re.compile(rf"\n(?=@type |{keyword}[ \t])")
    newlines = IncrementalNewlineDecoder(None, translate=True)
    unfinished, member, line = "", 1, 1
    for name, content, is_last in pieces:
        # The formats are ASCII. Latin-1 carries any junk as far as the line that it spoils.
        text = unfinished + newlines.decode(content.decode("latin-1"), is_last)
        if not text.isascii():
            text = text.replace(_BYTE_ORDER_MARK, "")

        # Nearly every member is one annotation and one record, which needs no regular expression.
        start = text.find("\n")
        if (
            is_last
            and text.startswith(marker, start)
            and text.rfind("@") == 0
            and text.find(marker, start + 1) < 0
            and len(text) <= limit
        ):
            yield name, member, line + 1, text[start + 1 :]
        else:
            *finished, unfinished = boundary.split(text)
            for record in [f"{part}\n" for part in finished] + [unfinished] * is_last:
                _refuse_oversized(record, member, line, limit)
                if not _ONLY_ANNOTATIONS.fullmatch(record):
                    yield name, member, line, record
                line += record.count("\n")
            _refuse_oversized(unfinished, member, line, limit)
        if is_last:
            unfinished, member, line = "", member + 1, 1


def _refuse_oversized(record: str, member: int, line: int, limit: int) -> None:
    if len(record) > limit:
        place = f"line {line:,}" if member == 1 else f"line {line:,} of member {member:,}"
        raise DamagedError(f"the record at {place} is longer than {limit >> 20} MiB")
