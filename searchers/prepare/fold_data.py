"""A fold's own view of the problem. Nothing in it has seen the labels that the fold holds out."""

from dataclasses import dataclass, field

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features.cv.crossfit import Blocks
from ...features.invented.expressions import Expression
from ...features.target import Target
from ..learners.base import Inputs, Sample
from ..learners.stack.model import Stack
from ..subset import Subset


@dataclass(frozen=True)
class FoldData:
    """All that a searcher reads, and so all that a worker is sent.

    Attributes:
        features: The rising positions of the short list among the fold's features, whose
            columns `matrix` holds.
        summary: Cross-fitted margins, if subsets may hold the summary.
    """

    fold: int
    features: Ints
    names: list[str]
    importance: Floats
    matrix: Floats
    summary: Floats | None
    target: Target
    blocks: Blocks
    groups: Ints | None

    def sample(self, with_summary: bool) -> Sample:
        """The short list's columns, with the summary if `with_summary`."""
        inputs = Inputs(self.matrix, self.summary if with_summary else None)
        # In time order only the newest block is scored. Many classes make each split costly.
        count = 1 if self.blocks.forward else 2 if self.target.width > 6 else self.blocks.count
        scored = tuple(range(self.blocks.count))[-count:]
        return Sample(inputs, self.target, self.blocks, scored, self.groups)

    def columns(self, subset: Subset) -> Ints:
        """Where a subset's features are in `matrix`."""
        return np.searchsorted(self.features, subset.features)


@dataclass(frozen=True)
class PreparedFold:
    """A fold's search data, and what its whole-bank models predict for the rows it holds out.

    Attributes:
        rows: The training rows in `data`.
        importance: Of each of the fold's features.
        held_outputs: Of shape (base models, rows, width).
        baseline: The predictions of a forest on the whole bank.
        unsearched: The margins of the stack as it was before any invention or tuning.
        invented: The fold's invented features, and the work of the run that last invented.
        inner_outputs: The base models' cross-fitted predictions for `rows`, where rows have copies.
    """

    data: FoldData
    rows: Ints
    importance: Floats
    recipe: Stack | None
    held_outputs: Floats
    baseline: Floats
    unsearched: Floats | None = None
    invented: tuple[float, list[Expression]] = field(default_factory=lambda: (0.0, []))
    inner_outputs: Floats | None = None

    @property
    def held_summary(self) -> Floats | None:
        return self.recipe.blend(self.held_outputs) if self.recipe else None
