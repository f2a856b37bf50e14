"""Score a subset, grow a forest on it, and predict."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...features.archive import storable
from ...features.arrays import Array, Floats, Ints
from ...features.compiling import kernel
from .bags import Bags


@dataclass(frozen=True)
class ForestShape:
    """`share` of the slots are tried at a split; None means their square root."""

    leaf: int = 5
    share: float | None = None
    max_leaves: int = 1024
    random_cuts: bool = False


@storable
@dataclass(frozen=True)
class Trees:
    nodes: Ints
    values: Floats


class Grown(NamedTuple):
    trees: Trees
    out_of_bag: Floats
    gains: Floats


def score(
    codes: Array, subset: Ints, bags: Bags, shape: ForestShape, give_up: float = math.inf
) -> float:
    """Return the weighted out-of-bag squared error."""
    errors = ((grow(codes, subset, bags, shape).out_of_bag - bags.targets) ** 2).sum(axis=1)
    return float(np.average(errors, weights=bags.weights * bags.scored))


def grow(codes: Array, subset: Ints, bags: Bags, shape: ForestShape) -> Grown:
    """Grow one tree a bag."""
    slots = len(subset)
    tries = max(1, int(math.sqrt(slots) if shape.share is None else shape.share * slots))
    size = 2 * min(shape.max_leaves, codes.shape[1] // shape.leaf + 1)
    nodes = np.zeros((len(bags.counts), size, 3), np.int32)
    mean = np.average(bags.targets, axis=0, weights=bags.weights * bags.counts.any(axis=0) + 1e-300)
    values = np.zeros((len(bags.counts), size, len(mean)))
    gains = np.zeros(slots)
    chosen = codes[np.asarray(subset)]
    centred = bags.targets - mean
    _grow(
        chosen,
        centred,
        bags.weights,
        bags.counts,
        bags.seed,
        shape.leaf,
        tries,
        nodes,
        values,
        gains,
    )
    out = (bags.counts == 0) & bags.scored
    sums = np.zeros_like(centred)
    _walk(nodes, values, chosen, out, sums)
    out_of_bag = mean + sums / np.maximum(out.sum(axis=0), 1)[:, None]
    return Grown(Trees(nodes, values + mean), out_of_bag, gains)


def predict(trees: Trees, codes: Array, subset: Ints) -> Floats:
    """Return the trees' mean, of shape (rows, width)."""
    sums = np.zeros((codes.shape[1], trees.values.shape[2]))
    every = np.ones((len(trees.nodes), len(sums)), bool)
    _walk(trees.nodes, trees.values, codes[np.asarray(subset)], every, sums)
    return sums / len(trees.nodes)


@kernel
def _walk(nodes: Any, values: Any, codes: Any, wanted: Any, sums: Any) -> None:
    for tree in range(len(nodes)):
        for row in range(len(sums)):
            if wanted[tree, row]:
                at = 0
                while nodes[tree, at, 0]:
                    at = nodes[tree, at, 0] + (codes[nodes[tree, at, 1], row] > nodes[tree, at, 2])
                for k in range(sums.shape[1]):
                    sums[row, k] += values[tree, at, k]


@kernel
def _grow(codes, y, weights, counts, seed, leaf, tries, nodes, values, gains):  # type: ignore
    width = y.shape[1]
    rows = np.zeros(len(y), np.int64)
    spans = np.zeros((nodes.shape[1], 2), np.int64)
    bins = np.zeros((256, width + 2))
    total, left = np.zeros(width + 2), np.zeros(width + 2)
    for tree in range(len(nodes)):
        n = 0
        for row in range(len(y)):
            rows[n] = row
            n += counts[tree, row] > 0
        spans[0, 1], made, at = n, 1, -1
        while at + 1 < made:
            at += 1
            start, stop = spans[at, 0], spans[at, 1]
            for k in range(width + 2):
                total[k] = 0
            for i in range(start, stop):
                w = weights[rows[i]] * counts[tree, rows[i]]
                total[width] += w
                for k in range(width):
                    total[k] += w * y[rows[i], k]
            base = 0.0
            for k in range(width):
                values[tree, at, k] = total[k] / max(total[width], 1e-300)
                base += total[k] * values[tree, at, k]
            if stop - start < 2 * leaf or made + 2 > nodes.shape[1]:
                continue
            best, best_slot, best_cut = base * (1 + 1e-9), -1, 0
            for _ in range(tries):
                seed = (seed * 48271 + 1) % 2147483647
                slot, top = seed % len(codes), 0
                for i in range(start, stop):
                    row = rows[i]
                    code, w = codes[slot, row], weights[row] * counts[tree, row]
                    top = max(top, code)
                    bins[code, width] += w
                    bins[code, width + 1] += 1
                    for k in range(width):
                        bins[code, k] += w * y[row, k]
                for k in range(width + 2):
                    left[k] = 0
                for cut in range(top + 1):
                    for k in range(width + 2):
                        left[k] += bins[cut, k]
                        bins[cut, k] = 0
                    if leaf <= left[width + 1] <= stop - start - leaf:
                        gain = 0.0
                        for k in range(width):
                            gain += left[k] ** 2 / left[width]
                            gain += (total[k] - left[k]) ** 2 / (total[width] - left[width])
                        if gain > best:
                            best, best_slot, best_cut = gain, slot, cut
            if best_slot >= 0:
                middle = start
                for i in range(start, stop):
                    row = rows[i]
                    rows[i], rows[middle] = rows[middle], row
                    middle += codes[best_slot, row] <= best_cut
                nodes[tree, at, 0], nodes[tree, at, 1], nodes[tree, at, 2] = (
                    made,
                    best_slot,
                    best_cut,
                )
                spans[made, 0], spans[made, 1] = start, middle
                spans[made + 1, 0], spans[made + 1, 1] = middle, stop
                gains[best_slot] += best - base
                made += 2
