"""Choosing each node's reference.

WebGraph gives each node in turn its cheapest one, which often uses up a chain that later nodes
would gain more from. A beam search keeps several choices open, and any reader reads the result.
"""

import numpy as np

from netstrata.pipeline.core.threads import in_order
from netstrata.pipeline.graphs.adjacency import Adjacency
from netstrata.pipeline.graphs.compiled import Array, helper, kernel
from netstrata.pipeline.graphs.formats.bv_record import LONGEST_CHAIN, WINDOW, write_record

_STRETCH = 1 << 16  # nodes searched at a time. It is fixed, so that cores do not change the bytes.

# A state holds the chain lengths of the last seven nodes in two bits each, the latest lowest.
# A node that nothing gains from counts as the end of a full chain, so that more states are equal.
_ALL_FULL = (1 << 2 * WINDOW) - 1


def scratch_for(graph: Adjacency) -> Array:
    return np.empty((2, graph.degrees.max(initial=0) + 1), np.int32)


def choose(graph: Adjacency, beam: int, threads: int) -> tuple[Array, int]:
    """How far back each node's reference is, and the bits of all records. Beam 1 is WebGraph's."""
    distances, scratch = np.zeros(graph.nodes, np.uint8), scratch_for(graph)
    if beam == 1:
        return distances, _choose_greedily(*graph, scratch, distances)

    def search(first: int) -> int:
        chosen = distances[first : first + _STRETCH]
        costs = np.empty((len(chosen), WINDOW + 1), np.int64)
        last_gainer = np.zeros(len(chosen), np.int64)
        _tabulate(*graph, first, np.empty_like(scratch), costs, last_gainer)
        trail = np.empty((len(chosen), beam), np.int16)
        return _search(costs, last_gainer, np.empty((2, beam, 3), np.int64), trail, chosen)

    return distances, sum(in_order(search, range(0, graph.nodes, _STRETCH), threads))


@kernel
def _choose_greedily(starts: Array, targets: Array, scratch: Array, distances: Array) -> int:
    bits, state = 0, _ALL_FULL
    for node in range(len(distances)):
        least, length = 1 << 62, 0
        for distance in range(WINDOW + 1):
            chain = _chain_length(state, distance)
            if chain <= LONGEST_CHAIN:
                cost = write_record(None, 0, starts, targets, node, distance, scratch)
                if cost < least:
                    least, length, distances[node] = cost, chain, distance
        bits, state = bits + least, (state << 2 | length) & _ALL_FULL
    return bits


@helper
def _chain_length(state: int, distance: int) -> int:
    return (state >> 2 * (distance - 1) & 3) + 1 if distance else 0


@kernel
def _tabulate(
    starts: Array, targets: Array, first: int, scratch: Array, costs: Array, last_gainer: Array
) -> None:
    for row in range(len(costs)):
        for distance in range(min(row, WINDOW) + 1):
            cost = write_record(None, 0, starts, targets, first + row, distance, scratch)
            costs[row, distance] = cost
            if cost < costs[row, 0]:
                last_gainer[row - distance] = row


@kernel
def _search(costs: Array, last_gainer: Array, beams: Array, trail: Array, chosen: Array) -> int:
    """A beam's rows are bits so far, state, and the step taken: earlier row * 8 + distance."""
    beams[0, 0, 0], beams[0, 0, 1], size = 0, _ALL_FULL, 1
    for node in range(len(costs)):
        old, new, filled = beams[node & 1], beams[~node & 1], 0
        spent = 0
        for back in range(min(node + 1, WINDOW)):
            spent |= 3 * (last_gainer[node - back] <= node) << 2 * back
        for distance in range(min(node, WINDOW) + 1):
            if distance and costs[node, distance] >= costs[node, 0]:
                continue
            for row in range(size):
                bits = old[row, 0] + costs[node, distance]
                if filled == len(new) and bits >= new[filled - 1, 0]:
                    break
                chain = _chain_length(old[row, 1], distance)
                if chain <= LONGEST_CHAIN:
                    state = (old[row, 1] << 2 | chain | spent) & _ALL_FULL
                    filled = _offer(new, filled, bits, state, row * 8 + distance)
        size = filled
        for row in range(size):
            trail[node, row] = new[row, 2]
    row = 0
    for node in range(len(costs) - 1, -1, -1):
        chosen[node], row = trail[node, row] & 7, trail[node, row] >> 3
    total: int = beams[len(costs) & 1, 0, 0]
    return total


@helper
def _offer(beam: Array, filled: int, bits: int, state: int, step: int) -> int:
    """Keeps the beam sorted by bits, with the cheapest way to each state."""
    row = 0
    while row < filled and beam[row, 1] != state:
        row += 1
    if row < filled and beam[row, 0] <= bits:
        return filled
    row = min(row, len(beam) - 1)
    filled = max(filled, row + 1)
    while row and beam[row - 1, 0] > bits:
        for column in range(3):
            beam[row, column] = beam[row - 1, column]
        row -= 1
    beam[row, 0], beam[row, 1], beam[row, 2] = bits, state, step
    return filled
