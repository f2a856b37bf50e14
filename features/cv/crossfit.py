"""Cross-fitting: no row's label-using features have seen its label, or its held-out fold's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from .._utils.arrays import Floats, Ints
from ..family import Evidence
from ..target import Target

#: The greatest size of a feature's value.
LARGEST = 1e18


@dataclass(frozen=True)
class Blocks:
    """A partition of the training rows into blocks numbered from 0.

    With `forward`, blocks follow each other in time and learn from earlier ones alone: from all of
    them, or from as many of the earliest as `reach` gives for each block.
    """

    numbers: Ints
    forward: bool = False
    reach: tuple[int, ...] | None = None

    @cached_property
    def count(self) -> int:
        return int(self.numbers.max()) + 1

    def training_blocks(self, block: int, hidden: int | None = None) -> tuple[int, ...]:
        """The blocks whose labels `block` may learn from while `hidden` is held out."""
        if self.forward:
            return tuple(range(block if self.reach is None else self.reach[block]))
        return tuple(other for other in range(self.count) if other not in (block, hidden))

    @property
    def predictable(self) -> tuple[int, ...]:
        """The blocks that have others to learn from, or the only one."""
        return tuple(block for block in range(self.count) if self.training_blocks(block)) or (0,)

    def rows(self, *blocks: int) -> Ints:
        chosen = np.array([block in blocks for block in range(self.count)])
        return np.flatnonzero(chosen[self.numbers])


#: Gives the blocks on which to cross-fit while a block is held out, or with None while none is.
Dealer: TypeAlias = Callable[[int | None], Blocks]


def cross_fit(
    evidence: Evidence, target: Target, blocks: Blocks, nested: bool, dealer: Dealer | None = None
) -> tuple[Floats, Any]:
    """Return the columns, of shape (views, outputs, rows), and the state fitted on all rows.

    The last view is cross-fitted once. With `nested`, view k comes before it for every block k,
    and has seen no label of that block. Rows that have nothing to learn from are NaN.
    """
    views = [*(range(blocks.count) if nested and not blocks.forward else ()), None]
    if dealer is None:
        return _cross_fit(evidence, target, blocks, views)
    each = [_cross_fit(evidence, target, dealer(view), [view]) for view in views]
    return np.concatenate([columns for columns, _ in each]), each[-1][1]


def _cross_fit(
    evidence: Evidence, target: Target, blocks: Blocks, views: list[int | None]
) -> tuple[Floats, Any]:
    """Views that share their blocks share fits too. Only the view None has a state."""
    everything = tuple(range(blocks.count))
    trained_on = {(view, b): blocks.training_blocks(b, view) for view in views for b in everything}
    fits = sorted({*[everything] * (None in views), *trained_on.values()} - {()})
    encoder = evidence.encoder
    fitted = encoder.fit(evidence.matrix, target, [blocks.rows(*fit) for fit in fits])
    states = dict(zip(fits, fitted, strict=True))

    outputs = len(encoder.outputs(evidence.name, target))
    columns = np.full((len(views), outputs, len(target)), np.nan, np.float32)
    for block in everything:
        rows = blocks.rows(block)
        part = evidence.matrix[rows]
        fit_by_view = [trained_on[view, block] for view in views]
        values = {key: encoder.apply(states[key], part) for key in set(fit_by_view) - {()}}
        for view, fit in zip(columns, fit_by_view, strict=True):
            if fit:
                view[:, rows] = narrow(values[fit]).T
    return columns, states.get(everything)


def narrow(values: Any) -> Floats:
    """Convert to float32, with room left for any learner to square the largest value."""
    return np.clip(np.asarray(values, dtype=np.float64), -LARGEST, LARGEST).astype(np.float32)
