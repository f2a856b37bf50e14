"""A fitted stack, or its recipe."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....features._utils.arrays import Floats, Ints
from ....features.target import Target, Task
from ...metrics.links import to_margin
from ...metrics.losses import mean_loss, spread
from ...runtime.workers import Workers
from ..base import Inputs, Learner, Params
from ..catalog import BUILT_IN
from ..fused.fusion import Fusion, Part
from ..linear import NEARLY_EXACT
from .powers import Power
from .weights import blend_weights


@dataclass(frozen=True)
class BaseModel:
    """One model of a stack. `columns` are positions in the bank. Its states learned under `power`.

    The rest is as in `BaseSpec`.
    """

    learner: str
    params: Params
    weight: float
    columns: Ints
    states: list[Any]
    share: float = 1.0
    focus: float = 0.0
    plain: bool = False
    power: Power | None = None


@dataclass(frozen=True)
class Stack:
    """With `of_margins`, it averages the base models' margins, and otherwise their predictions."""

    task: Task
    models: list[BaseModel]
    of_margins: bool = True

    def outputs(self, matrix: Floats, learners: dict[str, Learner]) -> Floats:
        """Each base model's predictions for rows of the whole bank."""
        return self.restored(self.fused(learners).outputs(Inputs(matrix), Workers(1)))

    def fused(self, learners: dict[str, Learner]) -> Fusion:
        """The base models, ready to predict any number of times."""
        known = BUILT_IN | learners
        return Fusion([Part(known[m.learner], m.states, m.columns) for m in self.models])

    def restored(self, outputs: Floats) -> Floats:
        """Take what the fused models predict to the target's own scale, in place."""
        for model, own in zip(self.models, outputs, strict=True):
            if model.power:
                own[:] = model.power.undo(own)
        return outputs

    def blend(self, outputs: Floats) -> Floats:
        """The margins that the base models' `outputs` give together."""
        weights = np.array([model.weight for model in self.models])[:, None, None]
        if self.of_margins:
            return np.asarray(sum(weights * to_margin(self.task, outputs)))
        return to_margin(self.task, np.asarray(sum(weights * outputs)))

    def margins(self, matrix: Floats, learners: dict[str, Learner]) -> Floats:
        return self.blend(self.outputs(matrix, learners))

    def reweighed(self, outputs: Floats, target: Target) -> "Stack":
        """Weigh the base models by how well their `outputs` for unseen rows fit the target."""
        weights = blend_weights(outputs, target)
        linear = np.array([model.learner == "linear" for model in self.models], float)
        # Where a straight line is as good as the blend, it alone goes on beyond the training range.
        if self.task == "regression" and linear.any():
            line, blend = (
                mean_loss(target, np.tensordot(w / w.sum(), outputs, 1)) for w in (linear, weights)
            )
            if line < min(NEARLY_EXACT * spread(target), 1.05 * blend):
                weights = linear / linear.sum()
        pairs = zip(self.models, weights.tolist(), strict=True)
        return Stack(self.task, [replace(model, weight=weight) for model, weight in pairs])

    def recipe(self) -> "Stack":
        """The weights and hyperparameters alone."""
        return replace(self, models=[replace(model, states=[]) for model in self.models])
