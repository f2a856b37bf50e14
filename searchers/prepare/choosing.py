"""Chooses a problem's input columns: once on all the rows, and once in each fold for the curve."""

import math
import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features._utils.threads import one_thread_each
from ...features.cv.folds import bounded_rows
from ..column_choice import ColumnChoice, CurvePoint
from ..columns.curve import HeldOutRows, Predicted, QuickModel, Score, fewest_within_error
from ..columns.judging import consensus, fewest, stand_ins
from ..columns.menu import Choice, Menu
from ..columns.scorer import Scorer
from ..columns.search import ColumnSearch
from ..learners.base import Sample
from ..learners.catalog import resolve_learners
from ..runtime.budget import Budget, Progress
from ..runtime.seeds import derive_seed
from ..runtime.workers import Workers
from ..settings import Settings
from .problem import Problem

#: The numbers of columns on the curve, beside the one asked for and the greatest.
SIZES = 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 64, 128
#: Shares of the work: the search on all the rows, the folds' searches, and their quick models.
FINAL, SEARCHING, SCORING = 0.22, 0.48, 0.3
#: For each nominal second of work, the rows that a quick model learns from and predicts.
LEARNED_ROWS, PREDICTED_ROWS = 600, 300
#: The rows on which a search of one nominal second scores its choices.
SEARCHED_ROWS = 4000
#: More work than this, in nominal seconds for each cell of the bank, finds nothing more.
MOST_WORK = 2e-4
#: Among more columns than this, a booster cannot tell what swapping one of them does.
MOST_COMPARED = 32


@dataclass(frozen=True)
class _FoldResult:
    """A fold's choice of each size, its own best size, and its predictions for some `rows`."""

    choices: dict[int, Choice]
    size: int
    predicted: dict[Choice, Predicted]
    rows: Ints
    weights: Floats


class Chooser:
    """Spends a `share` of the budget's work, and of the time that it has left."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        menu: Menu,
        budget: Budget,
        workers: Workers,
        share: float,
    ) -> None:
        assert settings.select is not None
        self.problem, self.menu, self.budget, self.workers = problem, menu, budget, workers
        self.metric, self.seed = (
            problem.metric(settings),
            partial(derive_seed, settings.search.seed),
        )
        self.model = QuickModel(
            resolve_learners(settings.search.learners), self.metric, problem.scale
        )
        self.needs = menu.needs((f.inputs for f in problem.bank.features), problem.origins)
        cells = len(problem.truth) * len(self.needs)
        work = budget.shared_out(len(problem.truth), 1, 1, workers.cores, stacked=False).work
        self.work = min(share * work, 3 + MOST_WORK * cells)
        self.deadline = time.monotonic() + min(1.2 * share, 0.9) * max(budget.left(), 1.0)
        by_price = sorted(menu.everything, key=lambda item: menu.costs[item] / menu.count([item]))
        most = menu.count(menu.filled(menu.required, by_price, math.inf))
        columns = settings.select.columns
        self.wanted = columns and min(columns, len(menu.columns))
        least = menu.count(menu.required)
        self.sizes = sorted({*(s for s in SIZES if least <= s < most), most, self.wanted or most})

    def choose(self, earlier: ColumnChoice | None = None) -> ColumnChoice:
        """The columns of an `earlier` choice stand whatever the search finds, as in a refit."""
        menu, size, kept = self.menu, self.wanted, dict[int, Choice]()
        if earlier is not None:
            fixed = menu.holding(earlier["chosen"])
            size = menu.count(fixed)
            self.sizes, kept = sorted({*self.sizes, size}), {size: fixed}
        with one_thread_each():
            search, finals, results = self._search_everywhere()
            finals |= kept
            rows = np.concatenate([fold.rows for fold in results])
            weights = np.concatenate([fold.weights for fold in results])
            held_out = HeldOutRows(
                self.problem.truth, self.problem.folds, self.metric, rows, weights
            )
            scores = {
                one: held_out.score([fold.predicted[fold.choices[one]] for fold in results])
                for one in self._distinct(finals, size)
            }
            if size is None:
                size = fewest_within_error(scores, self.metric.greater_is_better)
            if size is None:
                size = fewest(search, finals)
            everything = held_out.score([fold.predicted[menu.everything] for fold in results])
            others = self._stand_ins(search, finals[size])
        shares = {
            name: sum(item in fold.choices[size] for fold in results) / len(results)
            for item, names in enumerate(menu.items)
            for name in names
        }
        return ColumnChoice(
            chosen=menu.names(finals[size]),
            cost=menu.cost(finals[size]),
            curve=[self._point(finals[one], score) for one, score in scores.items()],
            all_columns=self._point(menu.everything, everything),
            stability=dict(sorted(shares.items(), key=lambda entry: -entry[1])),
            stand_ins=others,
            folds=[menu.names(fold.choices[fold.size]) for fold in results],
        )

    def _search_everywhere(self) -> tuple[ColumnSearch, dict[int, Choice], list[_FoldResult]]:
        """All the rows are searched first, so that a shortage of time falls on the folds."""
        folds, budget, results = self.problem.folds.held_out, self.budget, []
        search = self._start(None, self._draw(None), FINAL * self.work, self._part(2 * FINAL))

        def one(place: int | None) -> dict[int, Choice] | _FoldResult:
            if place is None:
                return search.run(self.sizes, self.wanted)
            return self._in_fold(folds[place], place)

        for found in self.workers.map(one, [None, *range(len(folds))]):
            if isinstance(found, _FoldResult):
                results.append(found)
            else:
                finals = found
            if budget.progress is not None:
                done = min(budget.spent() / budget.seconds, 1.0) if budget.seconds else 0.0
                budget.progress(Progress("choosing columns", done))
        for size in (size for size in self.sizes if size <= MOST_COMPARED):
            theirs = [fold.choices[size] for fold in results]
            finals[size] = consensus(search, finals[size], theirs)
        return search, finals, results

    def _part(self, share: float) -> float:
        """The deadline of a task that may take a share of the time left, on each core."""
        now = time.monotonic()
        return now + min(share * self.workers.cores, 1) * max(self.deadline - now, 0.01)

    def _stand_ins(self, search: ColumnSearch, choice: Choice) -> dict[str, list[str]]:
        menu = self.menu
        found = stand_ins(search, choice) if len(choice) <= MOST_COMPARED else {}
        items = {name: item for item in choice for name in menu.items[item]}
        return {
            name: [other for one in found.get(items[name], ()) for other in menu.items[one]]
            for name in menu.names(choice)
        }

    def _draw(self, fold: int | None) -> Sample:
        problem, seed = self.problem, self.seed("columns", str(fold))
        rows = np.arange(len(problem.truth)) if fold is None else problem.folds.training_rows(fold)
        limit = int(max(3000, LEARNED_ROWS * self.work))
        return problem.draw(fold, rows, limit, seed)[1]

    def _start(
        self, fold: int | None, sample: Sample, effort: float, deadline: float
    ) -> ColumnSearch:
        seed = self.seed("columns", "search", str(fold))
        sample = sample.bounded(int(max(1500, SEARCHED_ROWS * effort**0.5)), seed)
        return ColumnSearch(Scorer(sample, self.needs, seed), self.menu, effort, deadline)

    def _in_fold(self, fold: int, place: int) -> _FoldResult:
        problem, count = self.problem, len(self.problem.folds.held_out)
        # A fold that starts late has its part of the time that is left, and no more.
        now, turns = time.monotonic(), math.ceil((count - place) / self.workers.cores)
        seconds = max(self.deadline - now, 0.01) / turns
        work = min((SEARCHING + SCORING) * self.work / count, seconds)
        searching = SEARCHING / (SEARCHING + SCORING)
        sample, seed = self._draw(fold), self.seed("columns", "curve", fold)
        search = self._start(fold, sample, searching * work, now + searching * seconds)
        choices = search.run(self.sizes, self.wanted)
        size = self.wanted or fewest(search, choices)

        rows, limit = problem.folds.blocks.rows(fold), int(max(1500, PREDICTED_ROWS * self.work))
        drawn, target = bounded_rows(problem.truth.take(rows), limit, np.random.default_rng(seed))
        weights = target.weights * problem.truth.weights[rows].sum() / (target.weights.sum() or 1)
        matrix = problem.view(fold)(rows[drawn])
        distinct = dict.fromkeys([*choices.values(), self.menu.everything])
        sample = replace(sample, effort=(1 - searching) * work / len(distinct))
        search.scorer.redraw(12)

        def predict(choice: Choice) -> Predicted:
            if not len(features := self._features(choice)):
                constant = np.tile(sample.prior()[0], (len(drawn), 1))
                return Predicted(problem.scale.restore(constant), 0.5)
            importance = search.scorer.gains(features) + 1e-9
            return self.model.predict(
                sample.select(features), importance, matrix[:, features], seed
            )

        predicted = {choice: predict(choice) for choice in distinct}
        return _FoldResult(choices, size, predicted, rows[drawn], weights)

    def _features(self, choice: Choice) -> Ints:
        return np.flatnonzero([need <= choice for need in self.needs])

    def _distinct(self, finals: dict[int, Choice], chosen: int | None) -> list[int]:
        """One size for each number of columns, as a cost or a bundle can leave a size unfilled."""
        by_count: dict[int, int] = {}
        for size in sorted(finals, key=lambda size: (size != chosen, size)):
            if len(self._features(finals[size])):
                by_count.setdefault(self.menu.count(finals[size]), size)
        return [by_count[count] for count in sorted(by_count)]

    def _point(self, choice: Choice, score: Score) -> CurvePoint:
        return CurvePoint(
            columns=self.menu.count(choice),
            estimate=score.estimate,
            interval=score.interval,
            chosen=self.menu.names(choice),
            cost=self.menu.cost(choice),
        )
