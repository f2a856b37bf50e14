"""One fold's invention: fit a quick model, anneal for what it misses, keep what helps, repeat."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from random import Random
from statistics import NormalDist

import numpy as np

from ...features._utils.arrays import Floats, Ints, some_of
from ...features.invented.evaluating import CrossFitter, Evaluator
from ...features.invented.expressions import CROSSES, Expression, name_of, operands, shortened
from ...features.invented.sources import Sources
from ..learners.base import Inputs, Sample
from ..learners.boosting.learner import Boosting
from ..metrics.losses import fitting_loss, gradients
from ..runtime.chain import Chain
from .grammars import Arithmetic, Choice, Crosses, EventStatistics, Grammar, WholeRows
from .residuals import evidence, explained

#: The columns that the quick model reads, and those of them that arithmetic draws on.
MODEL_COLUMNS, OPERANDS = 64, 30
#: A chain's steps, and its first and last temperatures in the logarithm of the evidence.
STEPS, HOTTEST, COLDEST = 40, 0.3, 0.03
#: The chance that one round of one grammar finds anything in pure noise is about this.
FALSE_ALARM = 0.002
#: The least share of that bar which a grammar's later features must pass.
LENIENCE = 0.2
#: The most features from one round of one grammar, and the most candidates that it tries.
PER_ROUND, MOST_TRIED = 12, 40_000
#: Fewer rows than this cannot show that one feature of thousands is real.
FEWEST_ROWS = 50
#: Whole rows are crossed if this share of them repeat another.
LEAST_RECURRING = 0.03


@dataclass(frozen=True)
class _Fit:
    """The quick model's columns, its out-of-fold residuals of shape (width, rows), and its loss."""

    sample: Sample
    residuals: Floats
    loss: float


class Inventor:
    """Sees one fold's training rows alone.

    Args:
        sample: The fold's rows of the bank, whose columns have `names` and `importance`.
        rows: Where those rows are in `sources`.
    """

    def __init__(
        self,
        sample: Sample,
        names: list[str],
        importance: Floats,
        sources: Sources,
        rows: Ints,
        seed: int,
    ) -> None:
        self.sample, self.names, self.importance = sample, names, importance
        self.sources, self.rows, self.seed, self.rng = sources, rows, seed, Random(seed)
        columns = dict(zip(names, sample.inputs.matrix.T, strict=True))
        self.evaluator = Evaluator(
            sources, rows, len(rows), lambda n: np.ascontiguousarray(columns[n])
        )
        self.fitter = CrossFitter(self.evaluator, sample.target, sample.blocks)
        self.scored = np.flatnonzero(sample.is_scored())
        self.bins = np.empty(len(self.scored), np.uint8)
        self.strongest: dict[Grammar, float] = defaultdict(lambda: 1.0)
        self.taken, self.spent = set(names), 0.0

    def invent(self, effort: float, known: list[Expression]) -> list[Expression]:
        """Return the `known` features, and then the new ones. A grammar that finds none stops."""
        kinds, found = self._grammars(), list(known)
        if not kinds or len(self.scored) < FEWEST_ROWS:
            return found
        self.taken.update(map(self._name, known))
        rounds = int(np.clip(3 + math.log2(effort / (1e-5 * len(self.rows) + 0.2) + 1), 3, 10))
        leaders = np.sort(np.argsort(-self.importance, kind="stable")[:MODEL_COLUMNS])
        emphasis, each = np.sqrt(self.importance[leaders]), effort / (2 * rounds)
        fit = self._fit(replace(self.sample.select(leaders), emphasis=emphasis, effort=each), known)
        while kinds and self.spent < effort:
            share, fruitful = max(effort - self.spent, 0) / (2 * len(kinds) + 1), []
            for kind in kinds:
                batch = self._round(kind, fit.residuals, share)
                if batch and (trial := self._fit(fit.sample, batch)).loss < fit.loss:
                    fit, found = trial, found + batch
                    fruitful.append(kind)
            kinds, rounds = fruitful * (rounds > 1), rounds - 1
        return found

    def _grammars(self) -> list[list[Grammar]]:
        """For each kind of expression, a grammar for each column of the residuals."""
        matrix, width = self.sample.inputs.matrix, self.sample.target.width
        some = matrix[some_of(len(matrix), 200)]
        ranked = np.argsort(-self.importance, kind="stable")[: 4 * OPERANDS]
        numbers = [i for i in ranked if len(np.unique(some[:, i])) > 2][:OPERANDS]
        kinds: list[list[Grammar]] = [
            [EventStatistics(*entry)] * width for entry in self.sources.events.items()
        ]
        if columns := list(self.sources.levels):
            whole = self.evaluator.keys(WholeRows(columns, 0).expression)
            if len(np.unique(whole)) < (1 - LEAST_RECURRING) * len(whole):
                kinds.append([WholeRows(columns, label) for label in range(width)])
            choice = Choice(columns, np.ones(len(columns)))
            kinds.append([Crosses(choice, label) for label in range(width)])
        if len(numbers) > 1:
            choice = Choice([self.names[i] for i in numbers], self.importance[numbers] ** 0.5)
            kinds.append([Arithmetic(choice)] * width)
        return kinds

    def _round(self, kind: list[Grammar], residuals: Floats, effort: float) -> list[Expression]:
        """Run chains, and return the best expressions that explain different things."""
        energies: list[dict[Expression, float]] = [{} for _ in kind]
        leaders: dict[tuple[int, Expression], float] = {}
        end, tried, stale = self.spent + effort, 0, 0
        while not tried or (self.spent < end and tried < MOST_TRIED and stale < 3):
            label = self.rng.randrange(len(kind))

            def energy(expression: Expression, _: float, label: int = label) -> float:
                if expression not in energies[label]:
                    found = self._evidence(expression, residuals[label])
                    energies[label][expression] = _size_cost(expression) - math.log(2 + found)
                return energies[label][expression]

            chain = Chain(kind[label].draw(self.rng), kind[label].neighbour, energy, self.rng)
            chain.run(STEPS, math.inf, HOTTEST, COLDEST)
            self.spent += 2.5e-5 * len(chain.losses)
            before, tried = tried, sum(map(len, energies))
            stale = stale + 1 if tried == before else 0
            for expression in sorted(chain.losses, key=chain.losses.__getitem__)[:6]:
                leaders[label, expression] = chain.losses[expression]
        return self._distinct(
            kind[0], sorted(leaders, key=leaders.__getitem__), residuals.copy(), tried
        )

    def _distinct(
        self, kind: Grammar, ranked: list[tuple[int, Expression]], residuals: Floats, tried: int
    ) -> list[Expression]:
        """Take each pick's part out of the residuals, so that the next explains something else."""
        batch: list[Expression] = []
        sure = 2 * math.log(tried / FALSE_ALARM)
        if isinstance(kind, WholeRows):
            # That bound allows for a search among tests and cuts. This is one planned test.
            sure = NormalDist().inv_cdf(FALSE_ALARM / tried) ** 2
        for label, candidate in ranked[: 5 * PER_ROUND]:
            expression, found = self._simplest(candidate, residuals[label])
            if len(batch) >= PER_ROUND or self._name(expression) in self.taken:
                continue
            strongest = self.strongest[kind]
            # Where one feature is far beyond doubt, weaker ones of its kind are likely real.
            if found < sure * max(LENIENCE, min(1, 1.2 * sure / strongest)):
                continue
            self.strongest[kind] = max(found, strongest)
            residuals[label] -= explained(self._values(expression), residuals[label])
            # A cell's frequency tells a model how far to trust its mean.
            trust = [("frequency", expression[1])] if expression[0] == "target_mean" else []
            batch += [one for one in (expression, *trust) if self._name(one) not in self.taken]
            self.taken.update(map(self._name, batch))
        return batch

    def _simplest(self, expression: Expression, residuals: Floats) -> tuple[Expression, float]:
        """Drop the operands that add next to nothing. Also return the evidence."""
        found = self._evidence(expression, residuals)
        for shorter in shortened(expression):
            if shorter[0] != "feature" and self._evidence(shorter, residuals) >= 0.85 * found:
                return self._simplest(shorter, residuals)
        return expression, found

    def _evidence(self, expression: Expression, residuals: Floats) -> float:
        before = self.evaluator.statistics.cache_info().misses
        values = self._values(expression)
        self.spent += 2e-5 + len(self.rows) * (3e-8 if expression[0] in CROSSES else 4e-9)
        if passes := self.evaluator.statistics.cache_info().misses - before:
            events = self.sources.events[next(operands(expression))[1]]
            self.spent += passes * 3e-9 * (events.stops[self.rows] - events.starts[self.rows]).sum()
        return evidence(values, residuals, self.bins, expression[0] == "target_mean")

    def _values(self, expression: Expression) -> Floats:
        values = self.fitter.values(expression)
        return values if len(self.scored) == len(values) else values[self.scored]

    def _name(self, expression: Expression) -> str:
        target = self.sample.target
        return name_of(expression, target.labels if target.width > 1 else [])

    def _fit(self, sample: Sample, added: list[Expression]) -> _Fit:
        assert sample.emphasis is not None
        emphasis = np.r_[sample.emphasis, np.full(len(added), sample.emphasis.mean())]
        matrix = np.column_stack([sample.inputs.matrix, *map(self.fitter.values, added)])
        sample = replace(sample, inputs=Inputs(matrix), emphasis=emphasis)
        found = Boosting().validate(sample, {"eta": 0.12}, self.seed)
        self.spent += found.spent or 0
        target, predictions = sample.target.take(self.scored), found.predictions[self.scored]
        residuals = gradients(target, predictions).T
        residuals = np.array(residuals / (residuals.std() or 1), np.float32, order="C")
        # Any strong feature would explain a mere lack of confidence, so that is taken out.
        for own, predicted in zip(residuals, predictions.T, strict=True):
            own -= explained(np.array(predicted, np.float32), own)
        return _Fit(sample, residuals, fitting_loss(target, predictions))


def _size_cost(expression: Expression) -> float:
    """A longer expression must explain more, since there are more of them to choose from."""
    return 0.08 * len(expression[1] if expression[0] in CROSSES else list(operands(expression)))
