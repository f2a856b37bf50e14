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
    Ingredient("xgboost", {"max_depth": 5, "colsample_bytree": 0.35, "subsample": 1}, 0.52, 100),
    Ingredient("forest", {"leaf": 2, "share": 0.1}, 0.12, 300),
    Ingredient("linear", {}, 0.04, 200, 0.3),
    Ingredient("kernel_ridge", {"gamma": 0.5}, 0.16, 200, 0.3),
    Ingredient("kernel_ridge", {"gamma": 1.2}, 0.16, 30, 1.2),
)
#: The prior spread of a blend's weights around equal shares. Few rows cannot tell models apart.
WEIGHT_SPREAD = 0.1
#: The most important features, among which the summary's importance is shared.
TRACED = 40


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

    def outputs(self, matrix: Floats, workers: Workers) -> Floats:
        """Each part's predictions for rows of the whole bank."""

        def predict(part: Part) -> Floats:
            return BUILT_IN[part.learner].predict_mean(part.states, Inputs(matrix[:, part.columns]))

        return np.array(list(workers.map(predict, self.parts)))

    def blend(self, outputs: Floats) -> Floats:
        """The margins of the parts' weighted mean."""
        weighted = [part.weight * one for part, one in zip(self.parts, outputs, strict=True)]
        return to_margin(self.task, np.sum(weighted, axis=0))

    def margins(self, matrix: Floats, workers: Workers) -> Floats:
        return self.blend(self.outputs(matrix, workers))

    def reweighed(self, outputs: Floats, target: Target) -> "Summary":
        """Weigh the parts by how well their `outputs` for unseen rows fit the target."""
        weights = _weights(outputs, target).tolist()
        parts = [replace(p, weight=w) for p, w in zip(self.parts, weights, strict=True)]
        return replace(self, parts=parts)

    def sources(self, matrix: Floats, importance: Floats) -> Floats:
        """Share the summary among the features it reads, by how far shuffling each moves it."""
        read = np.unique(np.concatenate([part.columns for part in self.parts]))
        traced = read[np.argsort(-importance[read], kind="stable")[:TRACED]]
        copies = np.repeat(matrix[None], len(traced) + 1, axis=0)
        for copy, feature in zip(copies[1:], traced, strict=True):
            copy[:, feature] = np.roll(copy[:, feature], 1)
        margins = self.margins(np.concatenate(copies), Workers(1)).reshape(len(copies), -1)
        shares = np.zeros(len(importance))
        shares[traced] = np.square(margins[1:] - margins[0]).mean(axis=1)
        shares[read] += 1e-6 * (shares.sum() or 1) * importance[read]
        return np.asarray(shares / shares.sum())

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
    rows, outputs = sample.is_scored(), np.array(predictions)
    summary = Summary(sample.target.task, parts).reweighed(
        outputs[:, rows], sample.target.take(rows)
    )
    return summary, summary.blend(outputs)


def agree(recipes: list[Summary]) -> Summary:
    """Take each part from the fold whose boosting went the middle distance."""
    parts = [
        sorted(votes, key=lambda p: p.params.get("rounds", 0) * p.params.get("eta", 0))[
            len(votes) // 2
        ]
        for votes in zip(*(recipe.parts for recipe in recipes), strict=True)
    ]
    return Summary(recipes[0].task, parts)


def fit_summary(
    sample: Sample, importance: Floats, recipe: Summary, seed: int, workers: Workers
) -> Summary:
    """Fit the parts that have any weight to every row. The others' effort goes to them."""
    pairs = [pair for pair in zip(INGREDIENTS, recipe.parts, strict=True) if pair[1].weight]
    shares = [(ingredient.share * part.weight) ** 0.5 for ingredient, part in pairs]

    def fit(place: int) -> Part:
        ingredient, part = pairs[place]
        ingredient = ingredient._replace(share=shares[place] / sum(shares))
        columns, narrowed = _narrow(sample, importance, ingredient, len(part.columns))
        state = BUILT_IN[part.learner].fit(narrowed, part.params, seed)
        return replace(part, columns=columns, states=[state])

    return replace(recipe, parts=list(workers.map(fit, range(len(pairs)))))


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


def _weights(predictions: Floats, target: Target) -> Floats:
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
    weights[weights < 0.03] = 0
    return np.asarray(weights / weights.sum())
