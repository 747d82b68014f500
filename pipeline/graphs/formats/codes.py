"""The unary, gamma and zeta codes, in a stream of bits that starts with the highest.

Writers take zeroed words and a position, and return the next position. Given no words, they only
count. Readers take bytes and a position, and return a value and the next position.
"""

from pathlib import Path

import numpy as np

from netstrata.pipeline.core.errors import DamagedError
from netstrata.pipeline.graphs.compiled import (
    Array,
    inlined,
    kernel,
    leading_zeros,
    shift_right,
    swap_bytes,
    word_at,
)

WIDEST = 56  # bits that one read can take


def blank(bits: int) -> Array:
    """Room for a stream. Writers touch the word after their last."""
    return np.zeros(bits // 64 + 2, np.int64)


def save(path: Path, words: Array, bits: int) -> None:
    words[: -(-bits // 64)].astype(">i8").tofile(path)


@inlined
def write_bits(words: Array | None, position: int, value: int, width: int) -> int:
    if words is not None:
        top, used = value << (64 - width), position & 63
        words[position >> 6] |= shift_right(top, used)
        words[(position >> 6) + 1] |= top << 1 << (63 - used)
    return position + width


@inlined
def write_unary(words: Array | None, position: int, value: int) -> int:
    return write_bits(words, position + value, 1, 1)


@inlined
def write_gamma(words: Array | None, position: int, value: int) -> int:
    log = 63 - leading_zeros(value + 1)
    return write_bits(words, position + log, value + 1, log + 1)


@inlined
def write_zeta3(words: Array | None, position: int, value: int) -> int:
    log = 63 - leading_zeros(value + 1)
    third = log * 43 >> 7  # log // 3, without a division
    short = log == 3 * third
    position = write_unary(words, position, third)
    return write_bits(words, position, value + 1 - (short << log), 3 * third + 3 - short)


@inlined
def fold(value: int) -> int:
    """0, -1, 1, -2 ... as 0, 1, 2, 3 ..."""
    return (value << 1) ^ (value >> 63)


@inlined
def unfold(value: int) -> int:
    return (value >> 1) ^ -(value & 1)


@inlined
def _peek(data: Array, position: int) -> int:
    word: int = swap_bytes(word_at(data, position >> 3))
    return word << (position & 7)


@inlined
def read_bits(data: Array, position: int, width: int) -> tuple[int, int]:
    if width > WIDEST or position + width > 8 * len(data):
        raise DamagedError("a number in it is too long, or runs past its end")
    return shift_right(shift_right(_peek(data, position), 1), 63 - width), position + width


@inlined
def read_unary(data: Array, position: int) -> tuple[int, int]:
    at = position
    while at < 8 * len(data):
        zeros = leading_zeros(_peek(data, at))
        if zeros < WIDEST:
            return at + zeros - position, at + zeros + 1
        at += WIDEST
    raise DamagedError("it ends in the middle of a number")


@inlined
def read_gamma(data: Array, position: int) -> tuple[int, int]:
    log = leading_zeros(_peek(data, position))
    value, position = read_bits(data, position + log, log + 1)
    return value - 1, position


@inlined
def read_zeta(data: Array, position: int, k: int) -> tuple[int, int]:
    steps, position = read_unary(data, position)
    value, position = read_bits(data, position, steps * k + k - 1)
    if value < 1 << steps * k:
        return value + (1 << steps * k) - 1, position
    last, position = read_bits(data, position, 1)
    return 2 * value + last - 1, position


def save_offsets(path: Path, positions: Array) -> None:
    """WebGraph's `.offsets`, from which any version of its tools can make its own `.ef`."""
    gaps = np.diff(positions, prepend=0)
    words = blank(len(gaps) * (2 * int(gaps.max() + 1).bit_length()))
    save(path, words, _write_gammas(words, gaps))


@kernel
def _write_gammas(words: Array, values: Array) -> int:
    position = 0
    for value in values:
        position = write_gamma(words, position, value)
    return position
