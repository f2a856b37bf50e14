"""The compiled loops that boost trees and send rows down them.

A tree is a list of splits. Every row starts in leaf 0, and split number `s` moves some rows of one
leaf to leaf `s + 1`. So a row's leaf is one byte, and a split is one vectorised pass over a column.

A node is searched without histograms. One pass over its rows tries 32 slots, each holding a column
at one random cut, as extra trees do. Such trees are smoother than greedy ones, and much cheaper.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, int64, uint8, uint32, uint64

from ....features._utils.arrays import Array
from ....features._utils.compiling import kernel
from ..lanes import LANES, argmax, full, inlined, lane, load, mask_of, mix, where

#: The columns of a split. A row moves if its code less SHIFT, as a byte, is above CUT. A SHIFT of 1
#: wraps the missing code from 0 to 255.
LEAF, COLUMN, SHIFT, CUT = range(4)
SQUARED, LOGISTIC, SOFTMAX, QUANTILE, TWEEDIE = range(5)
MOST_LEAVES = 256
#: The prepared draws of cuts for each group of slots, and for each column.
DRAWS = 64
#: Rows that go down the trees together, so that their codes stay in the cache.
BLOCK = 1024
#: Under the pinball loss, a scaled residual this small is 0. Larger ones are tallied in so many
#: bins on each side, two to a doubling.
EXACT, SIZES = 2.0**-10, 48


class Table(NamedTuple):
    """Binned rows.

    Attributes:
        codes: Of shape (columns, rows).
        groups: The same by slot, of shape (groups, rows, LANES).
        slots: Each slot's column.
        last_cuts: Each slot's highest useful cut.
        draws: Of shape (groups, DRAWS, 2, LANES): shifts, and cuts that ignore the node's rows.
        ladders: Of shape (columns, DRAWS, LANES): cuts spread over one column.
        complete: Whether each column has no missing value.
    """

    codes: Array
    groups: Array
    slots: Array
    last_cuts: Array
    draws: Array
    ladders: Array
    complete: Array


class Rule(NamedTuple):
    """How trees grow. `l2` is in units of the hessian, and `leaf` in rows of mean hessian."""

    loss: int
    shape: float
    eta: float
    leaves: int
    depth: int
    leaf: float
    l2: float
    tries: int
    refine: bool
    subsample: float


@inlined
def _exp(value: Any) -> Any:
    """Within 0.1% up to 12 either way, and it vectorises."""
    t = min(max(value, float32(-20)), float32(20)) * float32(1 / 64)
    e = float32(1) + t * (float32(1) + t * (float32(0.5) + t * float32(1 / 6)))
    for _ in range(6):
        e *= e
    return e


@inlined
def _derivatives(rule: Rule, truth: Array, weights: Array, margins: Array, out: Array) -> None:
    """Fill `out[0]` with the negative gradients and `out[1]` with the hessians."""
    y, m, g, h, one = truth[0], margins[0], out[0, 0], out[1, 0], float32(1)
    shape = float32(rule.shape)
    if rule.loss == SQUARED:
        for r in range(len(y)):
            g[r], h[r] = weights[r] * (y[r] - m[r]), weights[r]
    elif rule.loss == LOGISTIC:
        for r in range(len(y)):
            p = one / (one + _exp(-m[r]))
            g[r], h[r] = weights[r] * (y[r] - p), weights[r] * p * (one - p)
    elif rule.loss == QUANTILE:
        # These only shape the tree. Its leaves take the residuals' own quantiles.
        for r in range(len(y)):
            pull = shape * (y[r] - m[r] > EXACT) - (one - shape) * (m[r] - y[r] > EXACT)
            g[r], h[r] = weights[r] * pull, weights[r]
    elif rule.loss == TWEEDIE:
        for r in range(len(y)):
            seen, expected = y[r] * _exp((one - shape) * m[r]), _exp((one + one - shape) * m[r])
            g[r], h[r] = weights[r] * (seen - expected), weights[r] * (seen + expected) / float32(2)
    else:
        total = out[2, 0]
        total[:] = 0
        for k in range(len(truth)):
            m, g = margins[k], out[0, k]
            for r in range(len(y)):
                g[r] = _exp(m[r])
                total[r] += g[r]
        for k in range(len(truth)):
            y, g, h = truth[k], out[0, k], out[1, k]
            for r in range(len(y)):
                p = g[r] / total[r]
                g[r], h[r] = weights[r] * (y[r] - p), weights[r] * p * (one - p)


@inlined
def _gains(left_g: Any, left_h: Any, g: Any, h: Any, l2: Any, least: Any) -> Any:
    right_g, right_h = full(g) - left_g, full(h) - left_h
    gains = left_g * left_g / (left_h + l2) + right_g * right_g / (right_h + l2)
    return where((full(least) <= left_h) & (full(least) <= right_h), gains, full(float32(0)))


@inlined
def _search(
    table: Table, rule: Rule, g: Array, h: Array, rows: Array, least: Any, key: Any, node: Array
) -> None:
    """Given a node's sums in `node[:2]`, put its best split in the rest."""
    zero, l2, size = full(float32(0)), float32(rule.l2), uint64(len(rows))
    sum_g, sum_h, best = node[0], node[1], float32(0)
    count, first = uint64(len(table.groups)), mix(key) >> uint64(40)
    for attempt in range(max(1, rule.tries // LANES)):
        group, key = (first + uint64(attempt)) % count, mix(key + uint64(1))
        start, bits, more = group * uint64(len(g) * LANES), mix(key), mix(key + uint64(7))
        at = (group * uint64(DRAWS) + (more >> uint64(58))) * uint64(2 * LANES)
        shifts, cuts = load(table.draws, at), load(table.draws, at + uint64(LANES))
        # Most cuts are the codes of a few of the node's own rows, so that they divide it.
        for pick in range(4):
            bits = mix(bits + uint64(3))
            row = uint64(rows[((bits >> uint64(32)) * size) >> uint64(32)])
            own = load(table.groups, start + row * uint64(LANES)) - shifts
            highest = load(table.last_cuts, group * uint64(LANES))
            chosen = uint32(bits) & uint32(bits >> uint64(13 + pick))
            cuts = where(mask_of(uint32(chosen)), where(own <= highest, own, highest), cuts)
        left_g, left_h = zero, zero
        for i in range(len(rows)):
            row = uint64(rows[i])
            left = load(table.groups, start + row * uint64(LANES)) - shifts <= cuts
            left_g = where(left, left_g + g[row], left_g)
            left_h = where(left, left_h + h[row], left_h)
        gains = _gains(left_g, left_h, sum_g, sum_h, l2, least)
        if rule.tries < LANES:
            tried = uint32(more) & (uint32(key) if rule.tries < LANES // 2 else uint32(0xFFFFFFFF))
            gains = where(mask_of(uint32(tried)), gains, zero)
        won = argmax(gains)
        if lane(gains, won) > best:
            best = lane(gains, won)
            node[3], node[4] = lane(left_g, won), lane(left_h, won)
            node[5] = table.slots[group * uint64(LANES) + uint64(won)]
            node[6], node[7] = lane(shifts, won), lane(cuts, won)
    if rule.refine and best > 0:
        column, shift = uint64(node[5]), uint8(node[6])
        cuts = load(table.ladders, (column * uint64(DRAWS) + (key >> uint64(58))) * uint64(LANES))
        codes, left_g, left_h = table.codes[column], zero, zero
        for i in range(len(rows)):
            row = uint64(rows[i])
            left = full(uint8(codes[row] - shift)) <= cuts
            left_g = where(left, left_g + g[row], left_g)
            left_h = where(left, left_h + h[row], left_h)
        gains = _gains(left_g, left_h, sum_g, sum_h, l2, least)
        won = argmax(gains)
        if lane(gains, won) > best:
            best = lane(gains, won)
            node[3], node[4], node[7] = lane(left_g, won), lane(left_h, won), lane(cuts, won)
    node[2] = best - sum_g * sum_g / (sum_h + l2)


@inlined
def _partition(codes: Array, shift: Any, cut: Any, rows: Array, spare: Array) -> int:
    """Put the rows that stay first, and return their count. Writing both sides avoids a branch."""
    stay, move = uint64(0), uint64(0)
    for i in range(len(rows)):
        row = rows[i]
        moves = uint64(uint8(codes[uint64(row)] - shift) > cut)
        rows[stay], spare[move] = row, row
        stay, move = stay + uint64(1) - moves, move + moves
    for i in range(move):
        rows[stay + uint64(i)] = spare[i]
    return int64(stay)  # type: ignore[return-value]


@inlined
def _route(codes: Array, splits: Array, start: int, leaves: Array) -> None:
    """Find the leaves of as many rows as `leaves` holds, from row `start`."""
    leaves[:] = 0
    for s in range(len(splits)):
        column = codes[splits[s, COLUMN], start : start + len(leaves)]
        leaf, new = uint8(splits[s, LEAF]), uint8(s + 1)
        shift, cut = uint8(splits[s, SHIFT]), uint8(splits[s, CUT])
        for r in range(len(leaves)):
            moves = (leaves[r] == leaf) & (uint8(column[r] - shift) > cut)
            leaves[r] = new if moves else leaves[r]


@inlined
def _add(values: Array, leaves: Array, margins: Array) -> None:
    for r in range(len(leaves)):
        margins[r] += values[uint64(leaves[r])]


@inlined
def _quantiles(
    rule: Rule,
    truth: Array,
    margins: Array,
    weights: Array,
    leaves: Array,
    tally: Array,
    out: Array,
) -> None:
    """Give each leaf the mean residual of the bin that holds its quantile, shrunk as sums are."""
    tally[: len(out)] = 0
    least = float32(EXACT).view(int32) >> 22
    for r in range(len(leaves)):
        rest = truth[r] - margins[r]
        size: Any = min(max((float32(abs(rest)).view(int32) >> 22) - least + 1, 0), SIZES)
        own = tally[leaves[r], SIZES + size if rest > 0 else SIZES - size]
        own[0], own[1] = own[0] + weights[r], own[1] + weights[r] * rest
    for leaf in range(len(out)):
        total = below = 0.0
        for place in range(2 * SIZES + 1):
            total += tally[leaf, place, 0]
        out[leaf] = 0
        for place in range(2 * SIZES + 1):
            mass, rest = tally[leaf, place, 0], tally[leaf, place, 1]
            if below < rule.shape * total <= below + mass:
                out[leaf] = rule.eta * rest / mass * total / (total + rule.l2)
            below += mass


@inlined
def _grow(
    table: Table,
    rule: Rule,
    g: Array,
    h: Array,
    rows: Array,
    spare: Array,
    key: Any,
    nodes: Array,
    spans: Array,
    splits: Array,
) -> int:
    """Split the leaf that gains most, until none gains or there are enough. Return the splits.

    A line of `nodes` is a leaf's two sums, its best split's gain, the two sums that would stay, and
    that split's column, shift and cut. A line of `spans` is its start, stop and depth.
    """
    sum_g, sum_h = 0.0, 0.0
    for i in range(len(rows)):
        sum_g, sum_h = sum_g + g[uint64(rows[i])], sum_h + h[uint64(rows[i])]
    least = float32(rule.leaf * sum_h / max(1, len(rows)) + 1e-6 * sum_h)
    nodes[0, 0], nodes[0, 1], spans[0, 0], spans[0, 1], spans[0, 2] = sum_g, sum_h, 0, len(rows), 0
    leaf, count = 0, 0
    while count < rule.leaves - 1:
        for side in range(2 if count else 1):
            fresh = count if side else leaf
            start, stop, nodes[fresh, 2] = spans[fresh, 0], spans[fresh, 1], 0
            if spans[fresh, 2] < rule.depth and stop > start + 1 and nodes[fresh, 1] >= 2 * least:
                key = mix(key + uint64(11))
                _search(table, rule, g, h, rows[start:stop], least, key, nodes[fresh])
        leaf = 0
        for other in range(count + 1):
            leaf = other if nodes[other, 2] > nodes[leaf, 2] else leaf
        node, span = nodes[leaf], spans[leaf]
        if not node[2] > 1e-7:
            break
        column, shift, cut = int64(node[5]), uint8(node[6]), uint8(node[7])
        middle = span[0]
        if span[2] + 1 < rule.depth and count + 2 < rule.leaves:
            middle += _partition(table.codes[column], shift, cut, rows[span[0] : span[1]], spare)
        # Where training had no missing value, a later one follows the heavier side.
        if table.complete[column] and 2 * node[4] < node[1] and cut > 0:
            shift, cut = uint8(1), uint8(cut - 1)
        splits[count, LEAF], splits[count, COLUMN] = leaf, column
        splits[count, SHIFT], splits[count, CUT] = shift, cut
        count += 1
        nodes[count, 0], nodes[count, 1] = node[0] - node[3], node[1] - node[4]
        spans[count, 0], spans[count, 1], spans[count, 2] = middle, span[1], span[2] + 1
        node[0], node[1], span[1], span[2] = node[3], node[4], middle, span[2] + 1
    return count


@kernel
def boost(
    table: Table,
    rule: Rule,
    truth: Array,
    weights: Array,
    margins: Array,
    seed: int,
    splits: Array,
    values: Array,
    sizes: Array,
) -> None:
    """Add as many trees as `sizes` has room for, and move the `margins` of every row by them.

    Rows that weigh nothing are predicted and not learned from. With many classes, each tree is
    shaped by one class and has leaf values for them all.

    Args:
        truth, margins: Of shape (width, rows).
        splits, values, sizes: Filled for each tree with its splits, of shape (leaves - 1, 4), its
            values, of shape (width, leaves), and its number of splits.
    """
    width, count = truth.shape
    out = np.empty((3, width, count), float32)
    rows, spare = np.empty(count + 1, uint32), np.empty(count + 1, uint32)
    leaves, chances = np.empty(count, uint8), np.empty(2 * count, uint8)
    nodes, spans = np.empty((rule.leaves, 8), float32), np.empty((rule.leaves, 3), int64)
    sums = np.empty((4, rule.leaves, 2), float32)
    tally = np.empty((rule.leaves, 2 * SIZES + 1, 2), float32)
    key = mix(uint64(seed) + uint64(1))
    for r in range(len(chances)):
        chances[r] = (mix(key + uint64(r)) & uint64(1023)) < 1024 * rule.subsample
    for tree in range(len(sizes)):
        key = mix(key + uint64(5))
        _derivatives(rule, truth, weights, margins, out)
        drawn, size = chances[int64(key % uint64(count)) :], uint64(0)
        for r in range(count):
            rows[size] = r
            size += uint64(drawn[r] & uint8(weights[r] > 0))
        k = (seed + tree) % width
        room = spare, key, nodes, spans, splits[tree]
        made = sizes[tree] = _grow(table, rule, out[0, k], out[1, k], rows[: int64(size)], *room)
        for start in range(0, count, 4 * BLOCK):
            _route(table.codes, splits[tree, :made], start, leaves[start : start + 4 * BLOCK])
        for k in range(width):
            g, h, own = out[0, k], out[1, k], values[tree, k]
            # Leaf values come from every row. Four tallies keep neighbouring additions independent.
            sums[:] = 0
            for r in range(count):
                sums[r & 3, uint64(leaves[r]), 0] += g[r]
                sums[r & 3, uint64(leaves[r]), 1] += h[r]
            for leaf in range(made + 1):
                sum_g, sum_h = 0.0, rule.l2
                for part in range(4):
                    sum_g, sum_h = sum_g + sums[part, leaf, 0], sum_h + sums[part, leaf, 1]
                own[leaf] = rule.eta * sum_g / sum_h
            if rule.loss == QUANTILE:
                _quantiles(rule, truth[k], margins[k], weights, leaves, tally, own[: made + 1])
            _add(own, leaves, margins[k])


@kernel
def sum_trees(codes: Array, splits: Array, values: Array, sizes: Array, margins: Array) -> None:
    """Add trees that lie end to end to the `margins`. `values` has shape (width, all leaves)."""
    leaves = np.empty(BLOCK, uint8)
    for start in range(0, codes.shape[1], BLOCK):
        own, first = leaves[: min(BLOCK, codes.shape[1] - start)], 0
        for tree in range(len(sizes)):
            _route(codes, splits[first : first + sizes[tree]], start, own)
            for k in range(len(values)):
                _add(values[k, first + tree :], own, margins[k, start : start + BLOCK])
            first += sizes[tree]
