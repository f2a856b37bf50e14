"""The mean of subset models. A fold's picks and the final model both predict through it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ..learners.base import Inputs, Learner, Params
from ..learners.fused.fusion import Fusion, Part
from ..runtime.workers import Workers


@dataclass(frozen=True)
class Member:
    """One subset model.

    Attributes:
        features: A name for each slot, the summary's last.
        fold: The fold that chose it.
        loss: Its squared error there, as a share of the mean's. It is optimistic.
        columns: Where its features are in the matrix that it predicts from, the summary apart.
        states: Fitted models, whose mean it predicts: one, or one for each inner split of a fold.
    """

    learner: str
    features: list[str]
    params: Params
    fold: int
    loss: float
    columns: Ints
    states: list[Any]

    @property
    def with_summary(self) -> bool:
        return len(self.features) > len(self.columns)

    def __repr__(self) -> str:
        return f"Member({self.learner!r}, {self.features!r})"

    def select(self, inputs: Inputs) -> Inputs:
        """The part of all the features, and of the summary, that it reads."""
        return Inputs(inputs.matrix[:, self.columns], inputs.summary if self.with_summary else None)


@dataclass(frozen=True)
class Predictor:
    """Predicts on the scale that the members learned."""

    members: list[Member]
    learners: dict[str, Learner]
    width: int

    def outputs(self, inputs: Inputs, workers: Workers) -> Floats:
        """Each member's predictions, of shape (members, rows, width)."""
        if not len(inputs):
            return np.empty((len(self.members), 0, self.width))
        return self._fusion.outputs(inputs, workers)

    @cached_property
    def _fusion(self) -> Fusion:
        return Fusion(
            [
                Part(self.learners[m.learner], m.states, m.columns, m.with_summary)
                for m in self.members
            ]
        )
