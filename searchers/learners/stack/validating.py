"""Builds one fold's stack: tries each base model briefly, then spends more on the best."""

from dataclasses import dataclass, replace

import numpy as np

from ....features._utils.arrays import Floats, Ints
from ..base import BaseSpec, Inputs, Learner, LearnerError, Sample, Validation, afford, validate
from ..catalog import BUILT_IN
from .model import BaseModel, Stack

#: A model is left out where its least cost is this many times its share of the effort.
TOO_DEAR = 4
#: A model that used all its effort runs again only with at least this many times as much.
WORTH_RERUNNING = 2


@dataclass(frozen=True)
class Trial:
    """A base model, as validation left it. `effort` is what it was given."""

    learner: Learner
    spec: BaseSpec
    columns: Ints
    effort: float
    found: Validation

    @property
    def spent(self) -> float:
        return self.effort if self.found.spent is None else self.found.spent


class StackBuilder:
    """Holds a fold's rows of the whole bank, and the base models that were tried on them."""

    def __init__(self, sample: Sample, importance: Floats, seed: int) -> None:
        self.sample, self.importance, self.seed = sample, importance, seed
        self.scored = sample.is_scored()
        self.target = sample.target.take(self.scored)
        self.trials: list[Trial] = []
        self.spent = 0.0

    def probe(self, learners: dict[str, Learner], effort: float) -> None:
        """Try each of the learners' base models."""
        specs = [(one, spec) for one in learners.values() for spec in one.base_models]
        unit = effort / sum(spec.share for _, spec in specs)
        # Every fold of a study must decide alike, so the rows are rounded to a power of two.
        rows = 2 ** round(np.log2(len(self.sample)))
        cheap = [
            (one, spec)
            for one, spec in specs
            if rows * one.row_cost <= TOO_DEAR * max(unit * spec.share, 0.01)
        ]
        waiting = sum(spec.share for _, spec in cheap or specs[:1])
        for learner, spec in cheap or specs[:1]:
            # What a model leaves of its share goes to the later ones.
            own = max(effort - self.spent, 0) * spec.share / waiting
            self.trials.append(self.run(learner, spec, max(own, 0.5 * unit * spec.share)))
            waiting -= spec.share

    def widen(self, sample: Sample, importance: Floats) -> None:
        """Go on with more columns, which come after the others."""
        self.sample, self.importance = sample, importance

    def deepen(self, effort: float, widened: bool) -> None:
        """Run again the models with weight that can use new columns or more effort."""
        weights = np.array([model.weight for model in self.stack().models])
        hungry = np.array([widened or one.spent > 0.8 * one.effort for one in self.trials])
        claims = hungry * np.sqrt(weights * [one.spec.share for one in self.trials])
        for place in np.argsort(claims, kind="stable"):
            old, own = self.trials[place], effort * claims[place] / (claims.sum() or 1)
            if claims[place] and own >= (0.5 if widened else WORTH_RERUNNING) * old.spent:
                self.trials[place] = self.run(old.learner, old.spec, own)
                effort -= self.trials[place].spent
            claims[place] = 0

    def run(self, learner: Learner, spec: BaseSpec, effort: float) -> Trial:
        columns, sample = narrow(
            replace(self.sample, effort=effort), self.importance, learner, spec
        )
        try:
            found = validate(learner, sample, spec.params, self.seed)
        except LearnerError:
            # The linear learner stands in, so that every fold has the same number of models.
            learner, spec = BUILT_IN["linear"], spec._replace(params={})
            found = validate(learner, sample, {}, self.seed)
        trial = Trial(learner, spec, columns, effort, found)
        self.spent += trial.spent
        return trial

    def outputs(self) -> Floats:
        """The base models' cross-fitted predictions for the scored rows."""
        return np.array([one.found.predictions[self.scored] for one in self.trials])

    def stack(self) -> Stack:
        models = [
            BaseModel(
                t.learner.name,
                t.found.params,
                0,
                t.columns,
                t.found.states,
                t.spec.share,
                t.spec.focus,
            )
            for t in self.trials
        ]
        return Stack(self.target.task, models).reweighed(self.outputs(), self.target)


def narrow(
    sample: Sample, importance: Floats, learner: Learner, spec: BaseSpec
) -> tuple[Ints, Sample]:
    """The most important columns that the spec asks for and that the sample's effort affords."""
    count = afford(sample.effort, len(sample) * learner.column_cost, 20, spec.columns)
    columns = np.sort(np.argsort(-importance, kind="stable")[: min(count, spec.columns)])
    emphasis = (importance[columns] + 0.01 * importance[columns].mean()) ** spec.focus
    inputs = Inputs(sample.inputs.matrix[:, columns])
    return columns, replace(sample, inputs=inputs, emphasis=emphasis / emphasis.mean())
