"""The forest's slow, obvious twin: plain NumPy that tries every cut and walks row by row."""

import numpy as np

from covey.features.target import Target


def make_target(task, values, weights=None):
    values = np.asarray(values)
    labels = [] if task == "regression" else list(range(max(2, values.max() + 1)))
    return Target(task, values, np.ones(len(values)) if weights is None else weights, labels)


def bags_and_judges(bags):
    spans = bags.spans.reshape(-1, 4)
    return [(bags.lists[a:b].astype(int), bags.lists[c:d].astype(int)) for a, b, c, d in spans]


def mean(target, rows):
    return np.average(target.matrix()[rows], axis=0, weights=target.weights[rows])


def squared_error(target, rows):
    return target.weights[rows] @ ((target.matrix()[rows] - mean(target, rows)) ** 2).sum(axis=1)


def goes_left(codes, cut, missing_right):
    return np.where(codes == 0, not missing_right, codes <= cut)


def gain(target, rows, left):
    after = squared_error(target, rows[left]) + squared_error(target, rows[~left])
    return squared_error(target, rows) - after


def best_gain(codes, target, rows, leaf):
    splits = [
        goes_left(column, cut, missing_right)
        for column in codes[:, rows]
        for cut in np.unique(column)
        for missing_right in (False, True)
    ]
    allowed = [left for left in splits if leaf <= left.sum() <= len(rows) - leaf]
    return max((gain(target, rows, left) for left in allowed), default=0)


def split_trees(trees):
    """Return each tree's nodes, and its leaves in the target's units."""
    all_nodes = np.split(trees.nodes.astype(int), trees.starts[1:-1])
    ends = np.cumsum([(nodes[:, 3] == 0).sum() for nodes in all_nodes])
    leaves = trees.centre + trees.scale * trees.leaves.astype(float)
    return list(zip(all_nodes, np.split(leaves, ends[:-1]), strict=True))


def visit(nodes, codes, rows, at=0):
    """Yield each node's slot, its rows and which of them go left, which is None in a leaf."""
    slot, cut, missing_right, child = nodes[at]
    left = goes_left(codes[slot, rows], cut, missing_right) if child else None
    yield slot, rows, left
    if child:
        yield from visit(nodes, codes, rows[left], child)
        yield from visit(nodes, codes, rows[~left], child + 1)


def walk(nodes, leaves, row):
    slot, cut, missing_right, child = nodes[0]
    while child:
        right = missing_right if row[slot] == 0 else row[slot] > cut
        slot, cut, missing_right, child = nodes[child + right]
    return leaves[slot]


def predict_each(trees, codes):
    """Return (trees, rows, width)."""
    return np.array([[walk(*tree, row) for row in codes.T] for tree in split_trees(trees)])
