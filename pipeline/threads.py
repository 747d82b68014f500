"""Overlapping Python with work that a C library does outside the interpreter lock."""

import sys
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# A library call that returns waits this long for the interpreter. With Python's usual 5 ms, the
# decompressor would stand idle for a third of its time.
_SWITCH_SECONDS = 0.00005


def ahead(items: Iterator[T], depth: int = 2) -> Generator[T, None, None]:
    """The same items, produced on another thread up to `depth` in advance."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    pool = ThreadPoolExecutor(1)
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(depth))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
        sys.setswitchinterval(usual)
