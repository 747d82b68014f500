"""Finding all the entries of a status or a consensus at once."""

import numpy as np

_OTHER, _ROUTER, _FLAGS, _PROTOCOLS, _UNUSED = range(5)
_KINDS = np.full(1 << 16, _OTHER, np.uint8)  # of a line, by its first two bytes
_KINDS[np.frombuffer(b"r s pra w p v ", "<u2")] = [_ROUTER, _FLAGS, _PROTOCOLS, *[_UNUSED] * 4]


def find_entries(buffer: bytes, start: int, end: int) -> tuple[list[int], list[int], int] | None:
    """Where each entry starts, where its `s` line ends, and where the last entry does.

    None unless the entries come in one run of known lines, each with one `s` line.
    """
    text = np.frombuffer(buffer, np.uint8, end - start, start)
    if text[-1] != ord("\n"):
        return None
    ends = np.flatnonzero(text == ord("\n"))
    starts = ends[:-1] + 1  # of every line but the first
    starts = starts[: np.searchsorted(starts, len(text) - 2)]
    kinds = _KINDS[np.ndarray(len(text) - 1, "<u2", buffer, start, 1)[starts]]
    protocols = np.flatnonzero(kinds == _PROTOCOLS)
    kinds[protocols[text[starts[protocols] + 2] != ord(" ")]] = _OTHER

    routers, flags = np.flatnonzero(kinds == _ROUTER), np.flatnonzero(kinds == _FLAGS)
    if not 0 < len(routers) == len(flags):
        return None
    after = routers[0] + np.append(kinds[routers[0] :], _OTHER).argmin()
    if flags[-1] >= after or (flags < routers).any() or (flags[:-1] > routers[1:]).any():
        return None
    last = start + int(ends[after]) + 1
    return (start + starts[routers]).tolist(), (start + ends[flags + 1]).tolist(), last
