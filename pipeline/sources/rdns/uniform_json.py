"""JSON lines that differ only in their values, read as a table whose separator is the quote.

That takes half the time of parsing them. Every byte between the values is then compared with the
first line's, so a block passes only if a parser would give the same.
"""

import re
from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

_FIELD = rb'"\w+": ?"[^"]*"'
_FLAT = re.compile(rb"\{%s(?:, ?%s){0,15}\}" % (_FIELD, _FIELD))
_STRIDE = 1 << 18  # bytes that stay in the processor's cache


def read(block: bytes, wanted: Sequence[str]) -> pl.DataFrame | None:
    """The wanted fields as text, and as null if no line has them. None for any other block."""
    if not _FLAT.fullmatch(first := block[: block.find(b"\n")]):
        return None
    cells = first.split(b'"')
    keys, places = [key.decode() for key in cells[1::4]], range(3, len(cells), 4)
    table = pl.read_csv(
        block,
        has_header=False,
        separator='"',
        quote_char=None,
        infer_schema=False,
        columns=list(places),
        empty_string_is_null=False,
    )
    # What stands before each value, and after the last.
    fixed = [b'"'.join([b""] * (at > 3) + cells[at - 3 : at] + [b""]) for at in places]
    fixed.append(b'"}\n')
    if len(set(keys)) < len(keys) or not _has_only(block, fixed, table):
        return None
    has_escapes = b"\\" in block
    values = dict(zip(keys, map(_unescaped, table) if has_escapes else table, strict=True))
    absent = pl.repeat(None, len(table), dtype=pl.String, eager=True)
    return pl.DataFrame({name: values.get(name, absent) for name in wanted})


def _has_only(block: bytes, fixed: Sequence[bytes], table: pl.DataFrame) -> bool:
    """Whether each line is the fixed parts with a row's values between them."""
    sizes = [column.str.len_bytes().to_numpy() for column in table]
    lengths = np.sum(sizes, axis=0, dtype=np.int64) + sum(map(len, fixed))
    if lengths.sum() != len(block) or _control_characters(block) != len(table):
        return False
    at = np.cumsum(lengths) - lengths
    for part, size in zip(fixed, [*sizes, np.zeros(1, np.uint32)], strict=True):
        if not _stands_at(block, part, at):
            return False
        at += size
        at += len(part)
    return True


def _stands_at(block: bytes, part: bytes, at: NDArray[np.int64]) -> bool:
    everywhere = np.ndarray(len(block) - len(part) + 1, f"V{len(part)}", block, 0, (1,))
    return everywhere[at].tobytes() == part * len(at)


def _control_characters(block: bytes) -> int:
    content = np.frombuffer(block, np.uint8)
    starts = range(0, len(content), _STRIDE)
    return sum(int(np.count_nonzero(content[at : at + _STRIDE] < 32)) for at in starts)


def _unescaped(texts: pl.Series) -> pl.Series:
    """Raises ValueError for one that is not the content of a JSON string."""
    rows = texts.str.contains("\\", literal=True).arg_true()
    plain = [msgspec.json.decode(f'"{text}"') for text in texts.gather(rows)]
    return texts.scatter(rows, plain) if plain else texts
