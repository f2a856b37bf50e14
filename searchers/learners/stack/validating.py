"""Builds one fold's stack: tries each base model briefly, then spends more on the best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....features._utils.arrays import Floats, Ints
from ...metrics.losses import fitting_loss
from ..base import BaseSpec, Inputs, Learner, LearnerError, Sample, Validation, afford, validate
from ..catalog import BUILT_IN
from .model import BaseModel, Stack
from .powers import Power, choose_power

#: A model is left out where its least cost is this many times its share of the effort.
TOO_DEAR = 4
#: A model that used all its effort runs again only with at least this many times as much.
WORTH_RERUNNING = 2
#: With new columns, a model of no weight may earn some, and claims effort as if it had this much.
HOPED_WEIGHT = 0.01


@dataclass(frozen=True)
class Trial:
    """A base model, as validation left it. `effort` is what it was given."""

    learner: Learner
    spec: BaseSpec
    columns: Ints
    effort: float
    found: Validation
    power: Power | None
    loss: float

    @property
    def spent(self) -> float:
        return self.effort if self.found.spent is None else self.found.spent


class StackBuilder:
    """Holds a fold's rows of the whole bank, and the base models that were tried on them.

    Args:
        derived: The positions of the columns that `plain` models pass over.
    """

    def __init__(
        self, sample: Sample, importance: Floats, seed: int, derived: Sequence[int] = ()
    ) -> None:
        self.sample, self.importance, self.seed, self.derived = sample, importance, seed, derived
        self.power = choose_power(sample.target)
        self.scored = sample.is_scored()
        self.target = sample.target.take(self.scored)
        self.trials: list[Trial] = []
        self.spent = 0.0

    def probe(self, learners: dict[str, Learner], effort: float) -> None:
        """Try each of the learners' base models."""
        specs = [(one, spec) for one in learners.values() for spec in one.base_models]
        # Learners that declare no base model still stack, as the linear learner.
        specs = specs or [(BUILT_IN["linear"], BUILT_IN["linear"].base_models[0])]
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
        weights = np.array([model.weight + HOPED_WEIGHT * widened for model in self.stack().models])
        hungry = np.array([widened or one.spent > 0.8 * one.effort for one in self.trials])
        claims = hungry * np.sqrt(weights * [one.spec.share for one in self.trials])
        for place in np.argsort(claims, kind="stable"):
            old, own = self.trials[place], effort * claims[place] / (claims.sum() or 1)
            if claims[place] and own >= (0.5 if widened else WORTH_RERUNNING) * old.spent:
                new = self.run(old.learner, old.spec, own)
                self.trials[place], effort = new if new.loss < old.loss else old, effort - new.spent
            claims[place] = 0

    def run(self, learner: Learner, spec: BaseSpec, effort: float) -> Trial:
        power = self.power if spec.unskews else None
        sample = replace(self.sample, effort=effort)
        columns, sample = narrow(sample, self.importance, self.derived, learner, spec, power)
        try:
            found = validate(learner, sample, spec.params, self.seed)
        except LearnerError:
            # The linear learner stands in, so that every fold has the same number of models.
            learner, spec = BUILT_IN["linear"], spec._replace(params={})
            found = validate(learner, sample, {}, self.seed)
        if power:
            power = power.unbiased(found.predictions[self.scored], self.target)
            found = found._replace(predictions=power.undo(found.predictions))
        loss = fitting_loss(self.target, found.predictions[self.scored])
        trial = Trial(learner, spec, columns, effort, found, power, loss)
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
                t.spec.plain,
                t.power,
            )
            for t in self.trials
        ]
        return Stack(self.target.task, models).reweighed(self.outputs(), self.target)


def narrow(
    sample: Sample,
    importance: Floats,
    derived: Sequence[int],
    learner: Learner,
    spec: BaseSpec,
    power: Power | None,
) -> tuple[Ints, Sample]:
    """The most important columns that the spec asks for and that the sample's effort affords."""
    count = afford(sample.effort, len(sample) * learner.column_cost, 20, spec.columns)
    ranked = np.argsort(-importance, kind="stable")
    if spec.plain and len(derived) < len(ranked):
        ranked = ranked[~np.isin(ranked, derived)]
    columns = np.sort(ranked[: min(count, spec.columns)])
    emphasis = (importance[columns] + 0.01 * importance[columns].mean()) ** spec.focus
    inputs = Inputs(sample.inputs.matrix[:, columns])
    target = power.apply(sample.target) if power else sample.target
    return columns, replace(
        sample, inputs=inputs, target=target, emphasis=emphasis / emphasis.mean()
    )
