"""Bob Jenkins's SpookyHash in its short form, which `.cmph` files use at any length."""

import numpy as np

from netstrata.pipeline.graphs.compiled import (
    Array,
    inlined,
    kernel,
    prefetch,
    shift_right,
    word_at,
    wrapping_sum,
)
from netstrata.pipeline.graphs.texts import Texts

GOLDEN = 0x9E3779B97F4A7C13 - (1 << 64)
State = tuple[int, int, int, int]


def signatures(texts: Texts, seed: int = 0) -> Array:
    """Two words for each text."""
    result = np.empty((texts.size, 2), np.int64)
    _sign(texts, seed, result)
    return result


@inlined
def word_before(data: Array, at: int, end: int) -> int:
    """Up to eight bytes, of which those from `end` on are zero."""
    word = word_at(data, at)
    return word if end - at >= 8 else word & (1 << 8 * max(end - at, 0)) - 1


@inlined
def _rotated(word: int, bits: int) -> int:
    rotated: int = word << bits | shift_right(word, 64 - bits)
    return rotated


@inlined
def mixed(a: int, b: int, c: int, d: int) -> State:
    for bits in (50, 52, 30, 41, 54, 48, 38, 37, 62, 34, 5, 36):
        c = wrapping_sum(_rotated(c, bits), d)
        a, b, c, d = b, c, d, a ^ c
    return a, b, c, d


@kernel
def _sign(texts: Texts, seed: int, result: Array) -> None:
    data = texts.data
    for i in range(len(result)):
        prefetch(data, texts.starts[min(i + 16, len(result) - 1)])
        at, length = texts.starts[i], texts.lengths[i]
        end = at + length
        a, b, c, d = seed, seed, GOLDEN, GOLDEN
        while end - at >= 16:
            c, d = wrapping_sum(c, word_at(data, at)), wrapping_sum(d, word_at(data, at + 8))
            a, b, c, d = mixed(a, b, c, d)
            at += 16
            if end - at >= 16:
                a, b = wrapping_sum(a, word_at(data, at)), wrapping_sum(b, word_at(data, at + 8))
                at += 16
        c = wrapping_sum(c, word_before(data, at, end) if at < end else GOLDEN)
        d = wrapping_sum(d, word_before(data, at + 8, end) if at < end else GOLDEN)
        a = wrapping_sum(a, 8 * length)
        for bits in (15, 52, 26, 51, 28, 9, 47, 54, 32, 25, 63):
            turned = _rotated(c, bits)
            a, b, c, d = b, turned, wrapping_sum(d ^ c, turned), a
        result[i, 0], result[i, 1] = b, c  # eleven turns leave the first word second
