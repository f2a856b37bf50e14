"""What a learner is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from ...features._utils.arrays import Array, Floats, Ints, Mask
from ...features.cv.crossfit import Blocks
from ...features.cv.folds import bounded_rows
from ...features.target import Target
from ..metrics.losses import best_constant, curvatures, mean_loss

#: The rounds of reweighting by which a least-squares learner follows another loss.
REWEIGHTINGS = 3

Params: TypeAlias = dict[str, Any]


class Chooser(Protocol):
    """The part of an Optuna trial that picks hyperparameters."""

    def suggest_float(self, name: str, low: float, high: float, *, log: bool = False) -> float: ...

    def suggest_int(self, name: str, low: int, high: int, *, log: bool = False) -> int: ...

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any: ...


@dataclass(frozen=True)
class Inputs:
    """A subset's columns, a feature drawn twice standing twice. NaN means missing.

    Attributes:
        summary: The summary's margins, of shape (rows, width), if the subset holds it. The
            built-in learners start from it and learn a correction.

    >>> Inputs(np.ones((3, 5), np.float32), summary=np.zeros((3, 1))).joined().shape
    (3, 6)
    """

    matrix: Floats
    summary: Floats | None = None

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: Array | slice) -> "Inputs":
        return Inputs(self.matrix[rows], None if self.summary is None else self.summary[rows])

    def offset(self) -> Floats:
        """The margins to start from."""
        return np.zeros((len(self), 1)) if self.summary is None else self.summary

    def joined(self) -> Floats:
        """The matrix, with the summary as its last columns."""
        if self.summary is None:
            return self.matrix
        return np.hstack([self.matrix, self.summary.clip(-1e18, 1e18)], dtype=np.float32)


@dataclass(frozen=True)
class Sample:
    """Rows to learn from.

    Attributes:
        blocks: How to split them for validation.
        scored: The blocks that validation must predict.
        effort: The nominal seconds that one call should take at most.
        emphasis: Each column's weight in a distance. Only a stack's base models get one.
        company: How many models the result will be averaged with, itself included. The more
            there are, the less each need smooth its own noise, at a cost to every prediction.

    >>> target = Target("regression", np.arange(4.0), np.ones(4), [])
    >>> sample = Sample(Inputs(np.eye(4)), target, Blocks(np.array([0, 0, 1, 1])), scored=(1,))
    >>> [(train.tolist(), test.tolist()) for train, test in sample.splits()]
    [([0, 1], [2, 3])]
    """

    inputs: Inputs
    target: Target
    blocks: Blocks
    scored: tuple[int, ...]
    groups: Ints | None = None
    effort: float = 0.1
    emphasis: Floats | None = None
    company: int = 1

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Array) -> "Sample":
        return replace(
            self,
            inputs=self.inputs.take(rows),
            target=self.target.take(rows),
            blocks=replace(self.blocks, numbers=self.blocks.numbers[rows]),
            groups=None if self.groups is None else self.groups[rows],
        )

    def select(self, columns: Ints) -> "Sample":
        return replace(self, inputs=replace(self.inputs, matrix=self.inputs.matrix[:, columns]))

    def bounded(self, limit: int, seed: int) -> "Sample":
        """About `limit` of the rows, sparing rare classes."""
        if len(self) <= limit:
            return self
        rows, target = bounded_rows(self.target, limit, np.random.default_rng(seed))
        return replace(self.take(rows), target=target)

    def splits(self) -> list[tuple[Ints, Ints]]:
        """The rows to fit and the rows to predict, for each scored block that has both."""
        blocks = self.blocks
        pairs = [(blocks.rows(*blocks.training_blocks(b)), blocks.rows(b)) for b in self.scored]
        return [(train, test) for train, test in pairs if len(train) and len(test)]

    def is_scored(self) -> Mask:
        return np.isin(self.blocks.numbers, self.scored)

    def prior(self) -> Floats:
        """The best constant for every row, for a learner to overwrite."""
        return np.tile(best_constant(self.target), (len(self), 1))

    def as_squares(self, predictions: Floats) -> "Sample":
        """Reweigh the rows, so that least squares steps from `predictions` down their loss."""
        weights = self.target.weights * curvatures(self.target, predictions)
        weights /= weights.mean() or 1
        return replace(self, target=replace(self.target, weights=weights, loss=("squared", 0.0)))


class Validation(NamedTuple):
    """What validating a learner leaves.

    Attributes:
        predictions: Of shape (rows, width). Those of scored rows never saw their own labels.
        states: Fitted models, whose mean predicts other rows.
        params: The hyperparameters, with those that validation chose.
        spent: The nominal seconds that it took; None for all of its effort.
    """

    predictions: Floats
    states: list[Any]
    params: Params
    spent: float | None = None


class BaseSpec(NamedTuple):
    """How a learner takes part in the stack.

    Attributes:
        share: Its share of the stack's effort, relative to the others'.
        columns: How many of the most important columns it reads.
        focus: Columns weigh as their importance to this power.
        plain: It passes over derived features, such as ratios and components, which can be noise.
        unskews: It learns a root of a skewed amount.
    """

    params: Params
    share: float
    columns: int
    focus: float = 0.0
    plain: bool = False
    unskews: bool = False


class LearnerError(Exception):
    """A learner raised, or predicted something that is not a number."""


class Learner(ABC):
    """A kind of model. It need only fit and predict.

    >>> class Mean(Learner):
    ...     def fit(self, sample, params, seed):
    ...         return sample.prior()[0]
    ...     def predict(self, state, inputs):
    ...         return np.tile(state, (len(inputs), 1))
    >>> Mean().predict(np.array([0.25]), Inputs(np.zeros((2, 6)))).tolist()
    [[0.25], [0.25]]

    Attributes:
        base_models: The whole-bank models that it adds to the stack.
        column_cost: The nominal seconds that each cell of a wide table costs it.
        row_cost: The least that each row costs it, however little its effort.
        sizes_itself: It keeps to `sample.effort`. Otherwise a base model gets a sample of the rows.
        follows_loss: It fits `sample.target.loss` itself. Otherwise its rows are reweighted.
        tuned: Optuna may tune its base models, through `suggest`.
        too_slow_for_subsets: It fits subsets only where no other learner is named.
    """

    name: str
    base_models: tuple[BaseSpec, ...] = (BaseSpec({}, 0.15, 50),)
    column_cost: float = 2e-6
    row_cost: float = 0
    sizes_itself = follows_loss = tuned = too_slow_for_subsets = False

    @abstractmethod
    def fit(self, sample: Sample, params: Params, seed: int) -> Any:
        """Return the state of a model fitted to every row."""

    @abstractmethod
    def predict(self, state: Any, inputs: Inputs) -> Floats:
        """Return numbers or probabilities, of shape (rows, width)."""

    def suggest(self, trial: Chooser) -> Params:
        """Pick hyperparameters."""
        return {}

    def validate(self, sample: Sample, params: Params, seed: int) -> Validation:
        """Cross-validate. A learner with a cheaper way overrides this."""
        predictions, states = sample.prior(), []
        splits = sample.splits()
        part = replace(sample, effort=sample.effort / (len(splits) + 1))
        for train, test in splits:
            states.append(self.fit(self.affordable(part.take(train), seed), params, seed))
            predictions[test] = self.predict(states[-1], sample.inputs.take(test))
        if sample.blocks.forward or not states:
            states = [self.fit(self.affordable(part, seed), params, seed)]
        return Validation(predictions, states, params)

    def affordable(self, sample: Sample, seed: int) -> Sample:
        """The rows that a base model's effort pays for. Subset models have no `emphasis`."""
        if sample.emphasis is None or self.sizes_itself:
            return sample
        row_cost = self.column_cost * len(sample.emphasis)
        return sample.bounded(afford(sample.effort, row_cost, 1000, len(sample)), seed)

    def predict_mean(self, states: list[Any], inputs: Inputs) -> Floats:
        return np.asarray(np.mean([self.predict(state, inputs) for state in states], axis=0))


def validate(learner: Learner, sample: Sample, params: Params, seed: int) -> Validation:
    """Validate, turning every way that a learner can fail into `LearnerError`."""
    try:
        found = learner.validate(_following(learner, sample, params, seed), params, seed)
    except Exception as error:
        raise LearnerError(f"{learner.name}: {type(error).__name__}: {error}") from error
    if not np.isfinite(found.predictions).all():
        raise LearnerError(f"{learner.name} predicted NaN or infinity")
    return found


def fit(learner: Learner, sample: Sample, params: Params, seed: int) -> Any:
    """Fit to the target's own loss."""
    return learner.fit(
        learner.affordable(_following(learner, sample, params, seed), seed), params, seed
    )


def _following(learner: Learner, sample: Sample, params: Params, seed: int) -> Sample:
    """Weigh the rows so that a least-squares fit nears the target's loss, as in IRLS.

    The steps start from the summary, or else from the better of a constant and the plain fit.
    """
    if learner.follows_loss or sample.target.loss[0] == "squared":
        return sample
    if sample.inputs.summary is not None:
        return sample.as_squares(sample.inputs.summary)
    sample = replace(sample, effort=sample.effort / (REWEIGHTINGS + 1))
    whole = replace(sample, scored=sample.blocks.predictable)
    plain = replace(whole, target=replace(sample.target, loss=("squared", 0.0)))
    best = sample.prior()
    for step in range(REWEIGHTINGS):
        found = learner.validate(whole.as_squares(best) if step else plain, params, seed)
        best = min(best, found.predictions, key=lambda one: mean_loss(sample.target, one))
    return sample.as_squares(best)


def afford(effort: float, cost: float, least: int, most: int) -> int:
    """How many things of a nominal `cost` in seconds fit in `effort`, within bounds."""
    return int(min(most, max(least, effort / cost)))
