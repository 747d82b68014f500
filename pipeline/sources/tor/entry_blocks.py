"""Finding all the entries of a status or a consensus at once."""

from string import ascii_letters, digits
from typing import Any

import numpy as np
from numpy.typing import NDArray

_OTHER, _ROUTER, _FLAGS, _PROTOCOLS, _UNUSED = range(5)
_KINDS = np.full(1 << 16, _OTHER, np.uint8)  # of a line, by its first two bytes
_KINDS[np.frombuffer(b"r s pra w p v ", "<u2")] = [_ROUTER, _FLAGS, _PROTOCOLS, *[_UNUSED] * 4]

# A new descriptor changes an entry's digest and time, which are of no use here.
_DIGEST, _TIME = b"A" * 27, b" 0000-00-00 00:00:00"
_BASE64 = f"{ascii_letters}{digits}+/".encode()
_TO_ZERO = bytes.maketrans(digits.encode(), b"0" * 10)
_NICKNAME, _IDENTITY = 20, 28  # their widths at most, with a space
_STAMP = len(_DIGEST + _TIME)


def find_entries(buffer: bytes, start: int, end: int) -> tuple[int, list[bytes], int] | None:
    """Where the entries start, each from its `r` line to its `s` line, and where they end.

    They all come with one digest and time. None unless they are one run of known lines.
    """
    text = np.frombuffer(buffer, np.uint8, end - start, start).copy()
    if text[-1] != ord("\n"):
        return None
    ends = np.flatnonzero(text == ord("\n"))
    starts = ends[:-1] + 1  # of every line but the first
    starts = starts[: np.searchsorted(starts, len(text) - 2)]
    kinds = _KINDS[_windows(text, "<u2")[starts]]
    protocols = np.flatnonzero(kinds == _PROTOCOLS)
    kinds[protocols[text[starts[protocols] + 2] != ord(" ")]] = _OTHER

    routers, flags = np.flatnonzero(kinds == _ROUTER), np.flatnonzero(kinds == _FLAGS)
    if not 0 < len(routers) == len(flags):
        return None
    after = routers[0] + np.append(kinds[routers[0] :], _OTHER).argmin()
    if flags[-1] >= after or (flags < routers).any() or (flags[:-1] > routers[1:]).any():
        return None
    if not _blank_stamps(text, starts[routers]):
        return None
    blanked = text.tobytes()
    spans = zip(starts[routers].tolist(), ends[flags + 1].tolist(), strict=True)
    first, last = int(starts[routers[0]]), int(ends[after]) + 1
    return start + first, [blanked[a:b] for a, b in spans], start + last


def _blank_stamps(text: NDArray[np.uint8], routers: NDArray[np.intp]) -> bool:
    """False where some digest or time is not of the right form."""
    if routers[-1] + 2 + _NICKNAME + _IDENTITY + _STAMP > len(text):
        return False
    nicknames = _windows(text, f"V{_NICKNAME}")[routers + 2].view(np.uint8).reshape(-1, _NICKNAME)
    stamps = routers + 2 + (nicknames == ord(" ")).argmax(axis=1) + 1 + _IDENTITY
    digests = _windows(text, f"V{len(_DIGEST)}")[stamps].tobytes()
    times = _windows(text, f"V{len(_TIME)}")[stamps + len(_DIGEST)].tobytes()
    if digests.translate(None, _BASE64) or times.translate(_TO_ZERO) != _TIME * len(routers):
        return False
    _windows(text, f"V{_STAMP}")[stamps] = np.void(_DIGEST + _TIME)
    return True


def _windows(text: NDArray[np.uint8], kind: str) -> NDArray[Any]:
    """The value of that type which starts at each byte."""
    return np.ndarray(len(text) - np.dtype(kind).itemsize + 1, kind, text, strides=1)
