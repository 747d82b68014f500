"""All the tar headers of a block at once. What is not plain is left to `containers`."""

import numpy as np
from numpy.typing import NDArray

_BLOCK = 512
_MAGIC = int.from_bytes(b"usta", "little")
_FILE, _FOLDER = b"05"


def ordinary_members(block: bytes, at: int) -> tuple[list[int], list[int], int, int]:
    """The files and folders that follow `at` without a break, and lie wholly in the block.

    Returns where each file starts and ends, the number of headers, and where the next one is due.
    """
    count = (len(block) - at) // _BLOCK
    rows = np.frombuffer(block, np.uint8, count * _BLOCK, at).reshape(count, _BLOCK)
    places = np.flatnonzero(np.ndarray(count, "<u4", block, at + 257, _BLOCK) == _MAGIC)
    headers = rows[places]

    sizes, checksums = _octal(headers[:, 124:136]), _octal(headers[:, 148:155])
    is_padded = headers[:, 155] == ord(" ")
    headers[:, 148:156] = ord(" ")
    following = places + 1 + (sizes + _BLOCK - 1) // _BLOCK
    is_file = headers[:, 156] == _FILE
    is_plain = (
        (places == np.append(0, following)[:-1])
        & (is_file | (headers[:, 156] == _FOLDER))
        & (sizes >= 0)
        & (following <= count)
        & is_padded
        & (checksums == headers.sum(axis=1, dtype=np.uint32))
    )
    taken = int(np.append(is_plain, False).argmin())
    files = np.flatnonzero(is_file[:taken])
    starts = at + (places[files] + 1) * _BLOCK
    end = at + int(following[taken - 1]) * _BLOCK if taken else at
    return starts.tolist(), (starts + sizes[files]).tolist(), taken, end


def _octal(fields: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Digits and a NUL or a space. -1 for a field of any other form."""
    digits = fields[:, :-1] - np.uint8(ord("0"))
    is_number = (digits < 8).all(axis=1) & (fields[:, -1] | ord(" ") == ord(" "))
    return np.where(is_number, digits @ 8 ** np.arange(digits.shape[1])[::-1], -1)
