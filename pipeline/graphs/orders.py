"""Numbering nodes so that neighbours get close numbers, which is what makes a BV graph small.

Each function returns the new number of every node. The second is layered label propagation (LLP),
from Boldi, Rosa, Santini and Vigna, WWW 2011.
"""

from collections.abc import Sequence

import numpy as np

from netstrata.pipeline.core.threads import in_order
from netstrata.pipeline.graphs.adjacency import Adjacency, arc_keys, inverse
from netstrata.pipeline.graphs.compiled import Array, helper, kernel, leading_zeros, shift_right

_MOST_ROUNDS = 100
_LEAST_GAIN = 0.001
_SHUFFLED_LOG = 12


def breadth_first(graph: Adjacency, roots: Array) -> Array:
    """Searches from each of `roots` in turn, which must include every node."""
    numbers = np.full(graph.nodes, -1, np.int32)
    _visit(*graph, roots.astype(np.int32), numbers, np.empty(graph.nodes, np.int32))
    return numbers


@kernel
def _visit(starts: Array, targets: Array, roots: Array, numbers: Array, queue: Array) -> None:
    head = tail = 0
    for root in roots:
        if numbers[root] < 0:
            numbers[root], queue[tail], tail = tail, root, tail + 1
        while head < tail:
            node, head = queue[head], head + 1
            for target in targets[starts[node] : starts[node + 1]]:
                if numbers[target] < 0:
                    numbers[target], queue[tail], tail = tail, target, tail + 1


def layered_labels(symmetric: Adjacency, passes: Sequence[Sequence[int]], threads: int) -> Array:
    """Each pass starts from the last one's order, and lists its resolutions as powers of a half."""
    numbers = np.arange(symmetric.nodes, dtype=np.int32)
    for left, powers in zip(reversed(range(len(passes))), passes, strict=True):
        better = _one_pass(symmetric, [0.5**power for power in powers], threads)
        numbers = better[numbers]
        if left:
            symmetric = symmetric.renumbered(better)
    return numbers


def _one_pass(symmetric: Adjacency, gammas: Sequence[float], threads: int) -> Array:
    """Finds clusters at each resolution gamma, and puts the nodes of each cluster together."""

    def scored(gamma: float) -> tuple[int, Array]:
        labels = _clusters(symmetric, gamma)
        return _spread(*symmetric, inverse(_sorted_by(labels))), labels

    # One thread finds each layer, so that the number of cores does not change the result.
    layers = sorted(in_order(scored, gammas, threads), key=lambda layer: -layer[0])
    classes = best = layers[-1][1]
    for _, labels in layers[:-1]:
        classes = _refined(_refined(classes, labels), best)
    return inverse(_sorted_by(classes))


def _sorted_by(values: Array) -> Array:
    """A stable argsort of 32-bit values, through NumPy's much faster plain sort."""
    keys = arc_keys(values, np.arange(len(values), dtype=np.int32))
    keys.sort()
    return keys.astype(np.int32)


def _refined(classes: Array, labels: Array) -> Array:
    """Splits classes by label. A label sorts where the class of the node that names it does."""
    keys = arc_keys(inverse(_sorted_by(classes))[labels], classes)
    order = np.argsort(keys)
    keys = keys[order]
    result = np.zeros_like(classes)
    result[order[1:]] = np.cumsum(keys[1:] != keys[:-1], dtype=np.int32)
    return result


def _clusters(graph: Adjacency, gamma: float) -> Array:
    labels = np.arange(graph.nodes, dtype=np.int32)
    tallies = np.zeros((graph.nodes, 2), np.int32)
    tallies[:, 1] = 1
    waiting = np.ones(graph.nodes, np.bool_)
    seen = np.empty(graph.degrees.max(initial=0) + 1, np.int32)
    total = 0.0
    for number in range(_MOST_ROUNDS):
        gain = _propagate(*graph, gamma, number, labels, tallies, waiting, seen)
        total += gain
        if gain <= _LEAST_GAIN * total:
            break
    return labels


@helper
def _scrambled(value: int, seed: int, bits: int) -> int:
    """A permutation of the numbers of `bits` bits, which is the same on every machine."""
    mask = (1 << bits) - 1
    for _ in range(2):
        value = (value + seed) * 0x2C9277B5 & mask
        value ^= shift_right(value, bits // 2 + 1)
    return value


@kernel
def _propagate(
    starts: Array,
    targets: Array,
    gamma: float,
    seed: int,
    labels: Array,
    tallies: Array,
    waiting: Array,
    seen: Array,
) -> float:
    """One round. A label's tallies are the current node's neighbours with it, and all with it."""
    gain = 0.0
    for turn in range((len(labels) >> _SHUFFLED_LOG) + 1 << _SHUFFLED_LOG):
        # Shuffling only nearby nodes keeps their lists in the processor's cache.
        block = turn >> _SHUFFLED_LOG
        node = block << _SHUFFLED_LOG | _scrambled(turn, 977 * seed + block, _SHUFFLED_LOG)
        if node >= len(labels) or not waiting[node]:
            continue
        waiting[node] = False
        neighbours, kinds = targets[starts[node] : starts[node + 1]], 0
        for neighbour in neighbours:
            label = seen[kinds] = labels[np.uint32(neighbour)]
            kinds += tallies[np.uint32(label), 0] == 0
            tallies[np.uint32(label), 0] += 1
        own = best = labels[node]
        tallies[own, 1] -= 1
        current = highest = (1 + gamma) * tallies[own, 0] - gamma * tallies[own, 1]
        for label in seen[:kinds]:
            score = (1 + gamma) * tallies[label, 0] - gamma * tallies[label, 1]
            tallies[label, 0] = 0
            if score > highest:
                best, highest = label, score
        tallies[best, 1] += 1
        if best != own:
            labels[node] = best
            gain += highest - current
            for neighbour in neighbours:
                waiting[np.uint32(neighbour)] = True
    return gain


@kernel
def _spread(starts: Array, targets: Array, numbers: Array) -> int:
    """The bits of the distances between neighbours, which stands for the size in that order."""
    bits = 0
    for node in range(len(numbers)):
        for target in targets[starts[node] : starts[node + 1]]:
            bits += 64 - leading_zeros(abs(numbers[target] - numbers[node]))
    return bits
