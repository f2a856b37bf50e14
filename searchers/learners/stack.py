"""The stack: a weighted mean of whole-bank models. Its margins are the summary."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features.target import Target, Task
from ..metrics.functions import squared_error
from ..metrics.links import to_margin
from ..runtime.workers import Workers
from .base import Inputs, Learner, LearnerError, Params, Sample, afford, validate
from .catalog import BUILT_IN

#: The prior spread of the weights around equal shares. Few rows cannot tell models apart.
WEIGHT_SPREAD = 0.1


@dataclass(frozen=True)
class BaseModel:
    """One model of a stack. `columns` are positions in the bank; the rest is as in `BaseSpec`."""

    learner: str
    params: Params
    weight: float
    columns: Ints
    states: list[Any]
    share: float = 1.0
    focus: float = 0.0


@dataclass(frozen=True)
class Stack:
    task: Task
    models: list[BaseModel]

    def outputs(self, matrix: Floats, learners: dict[str, Learner], workers: Workers) -> Floats:
        """Each base model's predictions for rows of the whole bank."""

        def predict(model: BaseModel) -> Floats:
            learner = (BUILT_IN | learners)[model.learner]
            return learner.predict_mean(model.states, Inputs(matrix[:, model.columns]))

        return np.array(list(workers.map(predict, self.models)))

    def blend(self, outputs: Floats) -> Floats:
        """The margins of the base models' weighted mean."""
        weighted = [model.weight * one for model, one in zip(self.models, outputs, strict=True)]
        return to_margin(self.task, np.sum(weighted, axis=0))

    def margins(self, matrix: Floats, learners: dict[str, Learner], workers: Workers) -> Floats:
        return self.blend(self.outputs(matrix, learners, workers))

    def reweighed(self, outputs: Floats, target: Target) -> "Stack":
        """Weigh the base models by how well their `outputs` for unseen rows fit the target."""
        pairs = zip(self.models, _weights(outputs, target).tolist(), strict=True)
        return replace(self, models=[replace(model, weight=weight) for model, weight in pairs])

    def recipe(self) -> "Stack":
        """The weights and hyperparameters alone."""
        return replace(self, models=[replace(model, states=[]) for model in self.models])


def validate_stack(
    sample: Sample, learners: dict[str, Learner], importance: Floats, seed: int
) -> tuple[Stack, Floats]:
    """Return a stack of the learners, and its cross-fitted margins for the rows of `sample`."""
    models, predictions = [], []
    specs = [(learner, spec) for learner in learners.values() for spec in learner.base_models]
    # Little effort buys few columns, as every model passes over all that it reads.
    most = afford(sample.effort, len(sample) * 1e-6, 20, len(importance))
    total = round(sum(spec.share for _, spec in specs), 9)
    for learner, (params, share, count, focus) in specs:
        columns, narrowed = _narrow(sample, importance, min(count, most), share / total, focus)
        try:
            found = validate(learner, narrowed, params, seed)
        except LearnerError:
            # The linear learner stands in, so that every fold has the same number of models.
            learner = BUILT_IN["linear"]
            found = learner.validate(narrowed, {}, seed)
        models.append(BaseModel(learner.name, found.params, 0, columns, found.states, share, focus))
        predictions.append(found.predictions)
    rows, outputs = sample.is_scored(), np.array(predictions)
    stack = Stack(sample.target.task, models).reweighed(outputs[:, rows], sample.target.take(rows))
    return stack, stack.blend(outputs)


def agree(recipes: list[Stack]) -> Stack:
    """Take each base model from the fold whose boosting went the median distance."""

    def distance(model: BaseModel) -> float:
        return float(model.params.get("rounds", 0) * model.params.get("eta", 0))

    by_model = zip(*(recipe.models for recipe in recipes), strict=True)
    return Stack(recipes[0].task, [sorted(own, key=distance)[len(own) // 2] for own in by_model])


def fit_stack(
    sample: Sample,
    learners: dict[str, Learner],
    importance: Floats,
    recipe: Stack,
    seed: int,
    workers: Workers,
) -> Stack:
    """Fit the base models that have any weight to every row. The others' effort goes to them."""
    models = [model for model in recipe.models if model.weight]
    total = sum((model.share * model.weight) ** 0.5 for model in models)

    def fit(model: BaseModel) -> BaseModel:
        share, learner = (
            (model.share * model.weight) ** 0.5 / total,
            (BUILT_IN | learners)[model.learner],
        )
        columns, narrowed = _narrow(sample, importance, len(model.columns), share, model.focus)
        state = learner.fit(learner.affordable(narrowed, seed), model.params, seed)
        return replace(model, columns=columns, states=[state])

    return replace(recipe, models=list(workers.map(fit, models)))


def _narrow(
    sample: Sample, importance: Floats, count: int, share: float, focus: float
) -> tuple[Ints, Sample]:
    """The `count` most important columns, with a `share` of the effort."""
    columns = np.sort(np.argsort(-importance, kind="stable")[:count])
    emphasis = (importance[columns] + 0.01 * importance[columns].mean()) ** focus
    return columns, replace(
        sample,
        inputs=Inputs(sample.inputs.matrix[:, columns]),
        effort=sample.effort * share,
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
