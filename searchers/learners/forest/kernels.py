"""The compiled loops that grow trees and send rows down them.

Numba's cache does not notice changes in other files, such as `partition.py`.

A node's rows are a span of the array `rows`. Splitting moves them to the same place in its other
half. A bag's rows are sorted by target and stay so, rising or falling, in every node: a node is
pure if its ends agree, and each class is one run. Indices are cast to `uint64` because Numba
checks every signed index for wrapping around.
"""

import math
from typing import Any, NamedTuple

from numpy import float32, int64, uint8, uint16, uint32, uint64

from ....features._utils.arrays import Array
from ....features._utils.compiling import kernel
from ..lanes import LANES, argmax, as_floats, full, inlined, lane, mask_of, mix, tile_bytes, where
from .bags import Truth
from .partition import partition

#: The columns of a node. A row goes to node CHILD of its tree if its code is at most CUT, and else
#: to the next. A leaf has no CHILD, and its SLOT is its position among the tree's leaves.
SLOT, CUT, SIDES, CHILD = range(4)
#: The bits of SIDES: whether missing values go right, and whether most of the node's rows did.
MISSING_RIGHT, MOST_RIGHT = 1, 2
#: The shuffles of the slots from which nodes draw theirs.
DECKS = 128
#: One pass over a node's rows tries 4 slots at this many cuts each.
CUTS = LANES // 4
#: The lane that sends every row left, and so holds the node's totals.
ALL = LANES - 1
#: A search reads at most this many rows, so that their count fits 16 bits.
MOST_SEARCHED = 1 << 14


class Rule(NamedTuple):
    """A `ForestShape` worked out for one table."""

    leaf: int
    tries: int
    passes: int
    random_cuts: bool
    sample: int
    leaves: int


class Room(NamedTuple):
    """Working memory. A line of `queue` is a node's start and size in `rows`, and a tag."""

    rows: Array
    queue: Array
    decks: Array
    seen: Array


class Output(NamedTuple):
    """What growing fills in. If `starts` is empty, each tree overwrites the last."""

    nodes: Array
    leaves: Array
    starts: Array
    gains: Array
    sums: Array


@inlined
def _shuffle(subset: Array, seed: int, seen: Array, decks: Array) -> None:
    """Fill each column of `decks` with the slots, sorted by a hash that stands in the high bits.

    It is a hash of the slot's column in the bank. So the order of `subset` is immaterial, and a
    change of one slot leaves the others in order.
    """
    for slot in range(len(subset)):
        seen[subset[slot]] += 1
        key = mix(uint64(seed ^ subset[slot] ^ (seen[subset[slot]] << 32)))
        for deck in range(decks.shape[1]):
            decks[slot, deck] = (mix(key + uint64(deck)) << uint64(32)) | uint64(slot)
    # Pratt's sorting network, whose gaps are the products of twos and threes, sorts all the decks
    # at once. Numba's own sort is slower and takes a second to compile.
    for gap in range(len(subset), 0, -1):
        for slot in range(len(subset) - gap if 6**16 % gap == 0 else 0):
            upper, lower = decks[slot], decks[slot + gap]
            for deck in range(len(upper)):
                one, other = upper[deck], lower[deck]
                upper[deck], lower[deck] = min(one, other), max(one, other)


@inlined
def _run_end(values: Array, rows: Array, at: Any, stop: Any, step: Any) -> Any:
    value = values[rows[at]]
    while at < stop and values[rows[at]] == value:
        at += step
    return at


@inlined
def _four_codes(columns: Any, row: Any) -> Any:
    first, second, third, fourth = columns
    return tile_bytes(uint32(first[row] | second[row] << 8 | third[row] << 16 | fourth[row] << 24))


@inlined
def _add_run(tests: Any, terms: Array, run: Any, weight: Any, count: Any, weighted: bool) -> Any:
    """Add each row to the lanes in which it goes left. The amount starts at zero."""
    (columns, shifts, cuts), (rows, at, end, step) = tests, run
    amount = full(float32(0))
    while at < end:
        row = rows[at]
        left = _four_codes(columns, row) - shifts <= cuts
        if weighted:
            weight = where(left, weight + terms[row].weight, weight)
        amount = where(left, amount + terms[row].amount, amount)
        count = where(left, count + 1, count)
        at += step
    return at, amount, weight, count


@inlined
def _try_cuts(columns: Any, truth: Truth, rows: Array, span: Any, leaf: int, key: Any) -> Any:
    """Try four columns at once. Return each lane's fall in squared error, its cut and its shift.

    Lane `4 * i + j` cuts column `j` at the code of the `i`th of eight evenly spaced rows: by
    turns above it with missing values left, and below it with missing values right.
    Together the lanes are four cumulative histograms that never leave the registers.
    """
    values, terms, width = truth.values, truth.terms, truth.width
    start, stop, step = span
    turns = 0x70F0F0F0 if key >> uint64(32) & uint64(1) else 0x0F0F0F0F
    shifts = where(mask_of(uint32(turns)), full(uint8(1)), full(uint8(0)))
    cuts, at = shifts, uint64(CUTS) * start + (uint32(key) * (stop - start) >> uint64(32))
    for pivot in range(CUTS):
        codes = _four_codes(columns, rows[at // uint64(CUTS)])
        cuts, at = where(mask_of(uint32(15 << 4 * pivot)), codes, cuts), at + stop - start
    cuts = where(mask_of(uint32(1 << ALL)), full(uint8(255)), cuts - shifts - shifts)

    weight = amount = squares = products = zero = full(float32(0))
    count, at = full(uint16(0)), start
    while at < stop:
        squares, products = squares + amount * amount, products + amount * lane(amount, ALL)
        end = _run_end(values, rows, at, stop, step) if width > 1 else stop
        tests, run = (columns, shifts, cuts), (rows, at, end, step)
        # With a constant for `weighted`, each call compiles to a loop of its own.
        if truth.weighted:
            at, amount, weight, count = _add_run(tests, terms, run, weight, count, True)
        else:
            at, amount, weight, count = _add_run(tests, terms, run, weight, count, False)
    weight = weight if truth.weighted else as_floats(count)

    # The gain is the sum over runs of (left amount - share * whole amount) ** 2, over the spread.
    # The last run, which is the only one but for multiclass, takes the form that loses no digits.
    share = weight / lane(weight, ALL)
    excess, spread = amount - share * lane(amount, ALL), share - share * share
    earlier = squares + share * (share * lane(squares, ALL) - products - products)
    gains = (excess * excess + earlier) / (spread * lane(weight, ALL))
    roomy = (full(uint16(leaf)) <= count) & (count + leaf <= lane(count, ALL))
    valid = roomy & (full(float32(1e-5)) <= spread) & (zero <= gains)
    return where(valid, gains, zero), cuts + shifts, shifts


@inlined
def _best_split(codes: Array, truth: Truth, rule: Rule, room: Room, node: Any) -> Any:
    """Return the gain, slot, cut and shift of the best split tried. No split has no gain."""
    start, size, key = node
    rows, slots, step = room.rows, len(codes), 1 + size // MOST_SEARCHED
    # Skip rows only while half a sample lies on each side of a change of target: a rare class is
    # never thinned out.
    while 2 * step * rule.sample < size and (
        truth.values[rows[uint64(start + step * rule.sample)]]
        != truth.values[rows[uint64(start + size - step * rule.sample)]]
    ):
        step *= 2
    span = uint64(start), uint64(start + size), uint64(step)
    deck = room.decks[:, key % uint64(DECKS)]
    # The tops of the decks would not show all of many slots, so the deck is then cut.
    top = int64(uint32(key >> uint64(8))) * slots >> 32 if slots > 32 else 0
    best, slot, cut, shift = float32(0), int64(0), int64(0), int64(0)
    tried, passed, spare = 0, 0, min(slots, 8 * rule.tries) if size >= 4 * rule.leaf else 0
    # A node with rows to spare goes on through the deck while the slots drawn are constant in it.
    while tried < rule.tries or (best == 0 and tried < spare):
        last = (rule.tries if tried < rule.tries else slots) - 1
        four = (
            _card(deck, top + tried),
            _card(deck, top + min(tried + 1, last)),
            _card(deck, top + min(tried + 2, last)),
            _card(deck, top + min(tried + 3, last)),
        )
        columns, key = (codes[four[0]], codes[four[1]], codes[four[2]], codes[four[3]]), mix(key)
        gains, cuts, shifts = _try_cuts(columns, truth, rows, span, rule.leaf, key)
        allowed = 15 << 4 * int64(key >> uint64(61)) if rule.random_cuts else -1
        winner = argmax(where(mask_of(uint32(allowed)), gains, full(float32(0))))
        if lane(gains, winner) > best:
            best, slot = lane(gains, winner), int64(four[winner & 3])
            cut, shift = int64(lane(cuts, winner)), int64(lane(shifts, winner))
        passed += 1
        if passed == rule.passes:
            tried, passed = min(tried + 4, last + 1), 0
    return best * step, slot, cut, shift


@inlined
def _card(deck: Array, at: Any) -> Any:
    return uint32(deck[uint64(at if at < len(deck) else at - len(deck))])


@inlined
def _average(truth: Truth, rows: Array, at: Any, stop: Any, mean: Array) -> None:
    values, terms, width = truth.values, truth.terms, truth.width
    for output in range(width):
        mean[output] = 0
    weight = 0.0
    while at < stop:
        end = _run_end(values, rows, at, stop, uint64(1)) if width > 1 else stop
        output, amount = int(values[rows[at]]) if width > 1 else 0, 0.0
        while at < end:
            weight += terms[rows[at]].weight
            amount += terms[rows[at]].amount
            at += uint64(1)
        mean[output] = amount
    for output in range(width):
        mean[output] /= float32(weight)


@inlined
def _grow_tree(
    codes: Array, truth: Truth, rule: Rule, room: Room, nodes: Array, leaves: Array, gains: Array
) -> int:
    """Grow level by level from the root that heads the queue. Return the number of nodes."""
    rows, queue, values = room.rows, room.queue, truth.values
    at, made, ended, unplaced = uint64(0), 1, 0, queue[0, 1]
    while at < uint64(made):
        start, size, key = queue[at, 0], queue[at, 1], mix(uint64(queue[at, 2]))
        first, stop, node = uint64(start), uint64(start + size), nodes[at]
        gain, slot, cut, shift = 0.0, 0, 0, 0
        # The leaves still allowed are shared among the rows that have none, and a split takes two.
        afforded = size * (rule.leaves - ended) >= 2 * unplaced and made < 2 * rule.leaves - 1
        mixed = values[rows[first]] != values[rows[stop - uint64(1)]]
        if size >= 2 * rule.leaf and afforded and mixed:
            gain, slot, cut, shift = _best_split(codes, truth, rule, room, (start, size, key))
        if gain > 0:
            start, left = partition(codes[slot], cut, shift, rows, start, size)
            node[SLOT], node[CUT], node[CHILD] = slot, cut, made
            node[SIDES] = shift * MISSING_RIGHT + (2 * left < size) * MOST_RIGHT
            _enqueue(queue, int64(made), start, left, int64(key))
            _enqueue(queue, made + 1, start + left, size - left, int64(key) + 1)
            gains[slot] += gain
            made += 2
        else:
            node[SLOT], node[CUT], node[SIDES], node[CHILD] = ended, 0, 0, 0
            _average(truth, rows, first, stop, leaves[ended])
            ended, unplaced = ended + 1, unplaced - size
        at += uint64(1)
    return made


@inlined
def _enqueue(queue: Array, at: Any, start: int, size: int, tag: Any) -> None:
    line = queue[uint64(at)]
    line[0], line[1], line[2] = start, size, tag


@inlined
def _route(
    codes: Array, nodes: Array, leaves: Array, rows: Array, count: int, stack: Array, sums: Array
) -> None:
    """Add to `sums` what one tree predicts for the first `count` of `rows`."""
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, count, 0
    waiting = 1
    while waiting:
        waiting -= 1
        line = stack[uint64(waiting)]
        start, size, node = line[0], line[1], nodes[uint64(line[2])]
        slot, child = node[SLOT], int64(node[CHILD])
        if child:
            cut, shift = int64(node[CUT]), int64(node[SIDES] & MISSING_RIGHT)
            start, left = partition(codes[slot], cut, shift, rows, start, size)
            _enqueue(stack, waiting, start, left, child)
            waiting += left > 0
            _enqueue(stack, waiting, start + left, size - left, child + 1)
            waiting += left < size
        else:
            for output in range(len(sums)):
                value = leaves[slot, output]
                if value != 0:
                    for at in range(uint64(start), uint64(start + size)):
                        sums[output, rows[at]] += value


@inlined
def _loss(sums: Array, rounds: int, truth: Truth) -> float:
    values, stakes, width = truth.values, truth.stakes, truth.width
    loss, share = 0.0, 1 / rounds
    for output in range(width):
        for row in range(len(values)):
            right = float32(values[row] == output) if width > 1 else values[row]
            error = sums[output, row] * share - right
            loss += stakes[row] * error * error
    return loss


@inlined
def _take(lists: Array, start: int, stop: int, rows: Array) -> int:
    for at in range(uint64(stop - start)):
        rows[at] = lists[uint64(start) + at]
    return stop - start


@kernel
def grow_forest(
    codes: Array,
    subset: Array,
    truth: Truth,
    lists: Array,
    spans: Array,
    seed: int,
    rule: Rule,
    room: Room,
    output: Output,
    give_up: float,
) -> float:
    """Grow a tree on each bag and add its predictions for its held-out rows. Return the loss."""
    rows, queue, decks, seen = room
    nodes, leaves, starts, gains, sums = output
    _shuffle(subset, seed, seen, decks)
    rounds, tree, first_loss, loss = len(spans), 0, 0.0, 0.0
    for done in range(1, rounds + 1):
        for part in range(spans.shape[1]):
            span, tree = spans[done - 1, part], tree + 1
            size = _take(lists, span[0], span[1], rows)
            queue[0, 0], queue[0, 1], queue[0, 2] = 0, size, seed + tree
            made = _grow_tree(codes, truth, rule, room, nodes, leaves, gains)
            held_out = _take(lists, span[2], span[3], rows)
            _route(codes, nodes, leaves, rows, held_out, queue, sums)
            if len(starts):
                starts[tree] = starts[tree - 1] + made
                nodes, leaves = nodes[made:], leaves[(made + 1) // 2 :]
        if done == rounds or give_up < math.inf:
            loss = _loss(sums, done, truth)
        if done == 1:
            first_loss = loss
        elif done < rounds:
            # The loss after n rounds is about a + b / n. The doubt is a few times the noise that
            # annealing met on real tables, which is greater where a tree has few held-out rows.
            ahead = 1 / done - 1 / rounds
            projected = loss - max(first_loss - loss, 0.0) * ahead / (1 - 1 / done)
            doubt = (0.08 + 1.5 / math.sqrt(held_out)) * math.sqrt(ahead)
            if projected - doubt * loss > give_up:
                return projected
    return loss


@kernel
def sum_trees(
    codes: Array, nodes: Array, leaves: Array, starts: Array, rows: Array, stack: Array, sums: Array
) -> None:
    """Add every tree's prediction for every row to `sums`, in blocks that fill half of `rows`."""
    first = 0
    while first < sums.shape[1]:
        count = min(len(rows) // 2, sums.shape[1] - first)
        for tree in range(len(starts) - 1):
            for at in range(count):
                rows[at] = first + at
            # A tree has one leaf more than it has splits.
            node, leaf = starts[tree], (starts[tree] + tree) // 2
            _route(codes, nodes[node:], leaves[leaf:], rows, count, stack, sums)
        first += count
