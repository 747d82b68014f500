"""Writing one node's record of a BV graph, or counting its bits.

A record may borrow from the list of one of the nodes just before it, its reference. What it does
not borrow is written as intervals of consecutive ids, and the rest as gaps.
"""

from netstrata.pipeline.graphs.compiled import Array, inlined
from netstrata.pipeline.graphs.formats.codes import fold, write_gamma, write_unary, write_zeta3

WINDOW = 7  # how far back a reference may be
LONGEST_CHAIN = 3  # of references, which bounds the work to read one list
SHORTEST_INTERVAL = 4
USELESS = 1 << 40  # the cost of a reference that shares nothing


@inlined
def write_record(
    words: Array | None,
    position: int,
    starts: Array,
    targets: Array,
    node: int,
    distance: int,
    scratch: Array,
) -> int:
    """`distance` is how far back the reference is, or 0. `scratch` has two rows for lists."""
    own = targets[starts[node] : starts[node + 1]]
    position = write_gamma(words, position, len(own))
    if not len(own):
        return position
    position = write_unary(words, position, distance)
    if distance:
        other = targets[starts[node - distance] : starts[node - distance + 1]]
        if not len(other) or other[0] > own[-1] or other[-1] < own[0]:
            return USELESS
        runs, left = _compare(own, other, scratch[0], scratch[1])
        if left == len(own):
            return USELESS
        position = write_gamma(words, position, runs)
        for run in range(runs):
            position = write_gamma(words, position, scratch[0, run] - (run > 0))
        own = scratch[1, :left]
    return _write_rest(words, position, node, own) if len(own) else position


@inlined
def _compare(own: Array, other: Array, runs: Array, rest: Array) -> tuple[int, int]:
    """Fills the runs of `other` to take and skip in turn, but the last, and the rest of `own`."""
    i = j = count = left = run_start = 0
    taking = True
    while i < len(own) and j < len(other):
        if own[i] < other[j]:
            rest[left] = own[i]
            left, i = left + 1, i + 1
            continue
        shared = own[i] == other[j]
        if shared != taking:
            runs[count] = j - run_start
            count, run_start, taking = count + 1, j, shared
        i, j = i + shared, j + 1
    if taking and j < len(other):
        runs[count] = j - run_start
        count += 1
    while i < len(own):
        rest[left] = own[i]
        left, i = left + 1, i + 1
    return count, left


@inlined
def _write_rest(words: Array | None, position: int, node: int, rest: Array) -> int:
    intervals, interval_bits, gap_bits = _write_parts(None, 0, 0, node, rest)
    position = write_gamma(words, position, intervals)
    if words is not None:
        _write_parts(words, position, position + interval_bits, node, rest)
    return position + interval_bits + gap_bits


@inlined
def _write_parts(
    words: Array | None, interval_at: int, gap_at: int, node: int, rest: Array
) -> tuple[int, int, int]:
    """Writes intervals at one position and gaps at another. Returns the count, and both ends."""
    intervals = i = 0
    last_in_interval = last_single = -1
    while i < len(rest):
        first, length = rest[i], SHORTEST_INTERVAL
        if i + length <= len(rest) and rest[i + length - 1] == first + length - 1:
            while i + length < len(rest) and rest[i + length] == first + length:
                length += 1
            start = first - last_in_interval - 2 if intervals else fold(first - node)
            interval_at = write_gamma(words, interval_at, start)
            interval_at = write_gamma(words, interval_at, length - SHORTEST_INTERVAL)
            intervals, last_in_interval, i = intervals + 1, first + length - 1, i + length
        else:
            gap = first - last_single - 1 if last_single >= 0 else fold(first - node)
            gap_at = write_zeta3(words, gap_at, gap)
            last_single, i = first, i + 1
    return intervals, interval_at, gap_at
