"""Columns of names as CSV."""

from collections.abc import Sequence

import numpy as np

from netstrata.pipeline.graphs.compiled import Array, kernel
from netstrata.pipeline.graphs.texts import Texts

_QUOTE, _COMMA, _LF, _APOSTROPHE, _EQUALS = b"\",\n'="
_SPECIAL, _EDGE, _STARTS_FORMULA, _CALLS = 1, 2, 4, 8
_KINDS = np.zeros(256, np.uint8)
_KINDS[list(b'",\r\n')] |= _SPECIAL
_KINDS[list(b" \t#%")] |= _EDGE  # our own reader would trim it, or take it for a comment
_KINDS[list(b"+-@\t\r")] |= _STARTS_FORMULA
_KINDS[list(b"(|!")] |= _CALLS


def csv_rows(columns: Sequence[Texts], exact: bool) -> bytes:
    """Unless `exact`, a name that a spreadsheet would run gets an apostrophe in front.

    Those start with =, or with +, - or @ and go on to call something. `@alice` and `-1` stay.
    """
    packed = [column.packed()[0] for column in columns]
    lengths = np.stack([np.maximum(column.lengths, 0) for column in columns])
    cursors = np.cumsum([0, *map(len, packed)])
    rows = np.empty(2 * cursors[-1] + 4 * lengths.size, np.uint8)
    return rows[: _join(np.concatenate(packed), cursors, lengths, exact, _KINDS, rows)].tobytes()


@kernel
def _join(
    data: Array, cursors: Array, lengths: Array, exact: bool, kinds: Array, rows: Array
) -> int:
    at = 0
    for row in range(lengths.shape[1]):
        for column in range(len(lengths)):
            name = data[cursors[column] : cursors[column] + lengths[column, row]]
            cursors[column] += len(name)
            inside, is_quoted = 0, False
            for byte in name:
                inside |= kinds[byte]
            if len(name):
                is_quoted = bool(inside & _SPECIAL or (kinds[name[0]] | kinds[name[-1]]) & _EDGE)
                rows[at] = _QUOTE
                at += is_quoted
                rows[at] = _APOSTROPHE
                calls = bool(kinds[name[0]] & _STARTS_FORMULA and inside & _CALLS)
                at += not exact and (calls or name[0] == _EQUALS)
            for byte in name:
                rows[at] = rows[at + 1] = byte
                at += 1 + (byte == _QUOTE)
            rows[at] = _QUOTE
            at += is_quoted
            rows[at] = _LF if column == len(lengths) - 1 else _COMMA
            at += 1
    return at
