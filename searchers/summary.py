"""The summary: a blend of whole-bank models, which a subset may hold in one of its slots."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..features.archive import storable
from ..features.arrays import Floats, Ints
from ..features.target import Target, Task
from .learners.base import Inputs, Params, Sample, afford
from .learners.catalog import BUILT_IN
from .links import to_margin
from .metrics import squared_error
from .work import Workers


class Ingredient(NamedTuple):
    """A whole-bank model.

    Attributes:
        share: Its share of the effort.
        columns: How many of the most important columns it reads.
        focus: Columns weigh as their importance to this power.
    """

    learner: str
    params: Params
    share: float
    columns: int
    focus: float = 0.0


INGREDIENTS = (
    Ingredient("xgboost", {"max_depth": 5, "colsample_bytree": 0.35}, 0.52, 100),
    Ingredient("forest", {"leaf": 2, "share": 0.1}, 0.12, 300),
    Ingredient("linear", {"alpha": 50.0}, 0.04, 200, 0.3),
    Ingredient("kernel_ridge", {"gamma": 0.5}, 0.16, 200, 0.3),
    Ingredient("kernel_ridge", {"gamma": 1.2}, 0.16, 30, 1.2),
)
#: The prior spread of a blend's weights around equal shares. Few rows cannot tell models apart.
WEIGHT_SPREAD = 0.1


@storable
@dataclass(frozen=True)
class Part:
    """A fitted ingredient. `columns` are positions in the bank."""

    learner: str
    params: Params
    weight: float
    columns: Ints
    states: list[Any]


@storable
@dataclass(frozen=True)
class Summary:
    task: Task
    parts: list[Part]

    def margins(self, matrix: Floats, workers: Workers) -> Floats:
        """Blend the models' predictions for rows of the whole bank."""

        def weighted(part: Part) -> Floats:
            inputs = Inputs(matrix[:, part.columns])
            return part.weight * BUILT_IN[part.learner].predict_mean(part.states, inputs)

        used = [part for part in self.parts if part.weight]
        return to_margin(self.task, np.sum(list(workers.map(weighted, used)), axis=0))

    def recipe(self) -> "Summary":
        """The weights and hyperparameters alone."""
        return replace(self, parts=[replace(part, states=[]) for part in self.parts])


def validate_summary(sample: Sample, importance: Floats, seed: int) -> tuple[Summary, Floats]:
    """Return the summary, and its cross-fitted margins for the rows of `sample`."""
    parts, predictions = [], []
    # Little effort buys few columns, as every model passes over all that it reads.
    most = afford(sample.effort, len(sample) * 1e-6, 20, len(importance))
    for ingredient in INGREDIENTS:
        columns, narrowed = _narrow(sample, importance, ingredient, most)
        found = BUILT_IN[ingredient.learner].validate(narrowed, ingredient.params, seed)
        parts.append(Part(ingredient.learner, found.params, 0.0, columns, found.states))
        predictions.append(found.predictions)
    rows, stack = sample.is_scored(), np.array(predictions)
    weights = _blend(stack[:, rows], sample.target.take(rows))
    parts = [replace(p, weight=float(w)) for p, w in zip(parts, weights, strict=True)]
    task = sample.target.task
    return Summary(task, parts), to_margin(task, np.tensordot(weights, stack, 1))


def fit_summary(
    sample: Sample, importance: Floats, recipes: list[Summary], seed: int, workers: Workers
) -> Summary:
    """Fit to every row, with the mean weights and the middle hyperparameters of the folds."""

    def fit(place: int) -> Part:
        ingredient, votes = INGREDIENTS[place], [recipe.parts[place] for recipe in recipes]
        votes.sort(key=lambda part: part.params.get("rounds", 0) * part.params.get("eta", 0))
        middle, weight = votes[len(votes) // 2], float(np.mean([vote.weight for vote in votes]))
        columns, narrowed = _narrow(sample, importance, ingredient, len(middle.columns))
        states = [BUILT_IN[middle.learner].fit(narrowed, middle.params, seed)] if weight else []
        return Part(middle.learner, middle.params, weight, columns, states)

    return Summary(sample.target.task, list(workers.map(fit, range(len(INGREDIENTS)))))


def _narrow(
    sample: Sample, importance: Floats, ingredient: Ingredient, most: int
) -> tuple[Ints, Sample]:
    count = min(ingredient.columns, most)
    columns = np.sort(np.argsort(-importance, kind="stable")[:count])
    emphasis = (importance[columns] + 0.01 * importance[columns].mean()) ** ingredient.focus
    return columns, replace(
        sample,
        inputs=Inputs(sample.inputs.matrix[:, columns]),
        effort=sample.effort * ingredient.share,
        emphasis=emphasis / emphasis.mean(),
    )


def _blend(predictions: Floats, target: Target) -> Floats:
    """Weights that are positive, sum to 1 and minimise the squared error, drawn towards equal."""
    from scipy.optimize import nnls

    count = len(predictions)
    noise = min(squared_error(target, one) for one in predictions) / target.width
    errors = (predictions - target.matrix()) * np.sqrt(target.weights)[:, None]
    errors = errors.reshape(count, -1).T / np.sqrt(noise + 1e-12 * np.square(errors).mean() or 1)
    heavy = 100 * (np.linalg.norm(errors) + 100)
    system = np.vstack([errors, np.eye(count) / WEIGHT_SPREAD, np.full(count, heavy)])
    wanted = np.r_[np.zeros(len(errors)), np.full(count, 1 / count / WEIGHT_SPREAD), heavy]
    weights = nnls(system, wanted)[0]
    weights[weights < 0.01] = 0
    return np.asarray(weights / weights.sum())
