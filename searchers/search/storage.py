"""The record of a search, in Optuna storage: one finished trial for each task."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.storages import InMemoryStorage
from optuna.trial import FrozenTrial, TrialState

from ...features.invented.expressions import Expression, from_json
from ...features.notices import Notice
from ...features.persist.migrations import upgrade_subset
from ..runtime.logs import quiet_optuna
from ..settings import SEARCHERS
from ..subset import Subset, slot_names
from .tasks import Evaluation, SearchResult

if TYPE_CHECKING:
    import polars as pl

    from ...features.bank import Bank

BEST_KEPT = 10
#: The range of folds that Optuna is told of. Its importances give each of these a cell of its own.
_FOLDS = 20
_COLUMNS: dict[str, Any] = {
    "unit": int,
    "fold": int,
    "searcher": str,
    "step": int,
    "accepted": bool,
    "learner": str,
    "size": int,
    "features": list[str],
    "loss": float,
}
_ABOUT = (
    "Each trial is one annealing chain or one private Optuna study, on one fold. Its value is the "
    "loss of its best subset as a share of that of predicting a constant, and is optimistic. "
    "covey does not run enqueued trials."
)
#: What Optuna's plots call a trial's value.
_VALUE_NAME = "search loss (optimistic)"


@dataclass(frozen=True)
class Totals:
    """`best` holds the learner, features, loss and fold of the best subsets."""

    evaluations: int = 0
    failures: int = 0
    best: list[dict[str, Any]] = field(default_factory=list)

    def adding(self, result: SearchResult, leader: dict[str, Any] | None) -> "Totals":
        best = sorted([*self.best, *filter(None, [leader])], key=lambda one: one["loss"])
        evaluations = self.evaluations + len(result.evaluations) + result.failures
        return Totals(evaluations, self.failures + result.failures, best[:BEST_KEPT])


class SearchStorage:
    """Only the coordinator writes. With no `url`, the record lives in memory.

    Without `create`, the study must exist, and opening it writes nothing.
    """

    def __init__(self, url: str | None, name: str, create: bool = False) -> None:
        self.name = name
        self._totals: Totals | None = None
        self._results: dict[int, SearchResult] | None = None if url else {}
        self._database = None
        if url:
            # SQLAlchemy takes a fifth of a second to import.
            from .database import Database

            self._database = Database(url, None if create else name)
        self.storage = self._database.storage if self._database else InMemoryStorage()
        with self._explaining_failures():
            self.study = self._open(name, create)

    def add(self, result: SearchResult, names: Sequence[str], largest: int = 1) -> None:
        """Store a result, whole or not at all.

        Optuna's own trials go to a companion study, for Optuna's plots and importances.
        `largest` is the greatest size of subset that the search tries.
        """
        trial, totals = _as_trial(result, names, largest, self.totals())
        for own, evaluation in zip(result.trials, result.evaluations, strict=False):
            features = evaluation.subset.named(names)
            own.user_attrs = {"unit": result.number, "fold": result.fold, "features": features}
            own.system_attrs = {}
        with self._explaining_failures():
            batches = {self._companion: result.trials} if result.trials else {}
            self._append({**batches, self.study: [trial]})
        self._totals = totals
        if self._results is not None:
            self._results[result.number] = replace(result, trials=[])

    def results(self, bank_size: int) -> list[SearchResult]:
        """Every stored result, by number. A write that landed twice counts once."""
        if self._results is None:
            self._results = {
                r["number"]: _unpack(r, bank_size) for r in self._records("covey:unit")
            }
        return [self._results[number] for number in sorted(self._results)]

    def totals(self) -> Totals:
        if self._totals is None and (stored := self._records("covey:totals", 1)):
            return Totals(*(stored[0][key] for key in ("evaluations", "failures", "best")))
        return self._totals or Totals()

    def inventions(self) -> dict[int, tuple[float, list[Expression]]]:
        """For each fold, the work of the run that last invented, and all its features so far."""
        with self._explaining_failures():
            stored = self.storage.get_study_system_attrs(self.study._study_id)
        entries = stored.get("covey:inventions", ())
        return {fold: (work, list(from_json(own))) for fold, work, own in entries}

    def keep_inventions(self, by_fold: dict[int, tuple[float, list[Expression]]]) -> None:
        """Stored subsets number a fold's features by their order, so its list may only grow."""
        entries: list[Any] = [[fold, work, own] for fold, (work, own) in by_fold.items()]
        with self._explaining_failures():
            self.storage.set_study_system_attr(self.study._study_id, "covey:inventions", entries)

    def notices(self) -> list[Notice]:
        """Tell of trials that were enqueued through Optuna."""
        if self._database is None:
            return []
        waiting = self._database.count_waiting([self.name, f"{self.name}-trials"])
        text = (
            f"Optuna's study holds {waiting:,} waiting trials, which covey does not run: the study "
            "is a record of the search. Steer the search with the `search` settings."
        )
        return [Notice(text)] if waiting else []

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _explaining_failures(self) -> AbstractContextManager[None]:
        return self._database.explaining_failures() if self._database else nullcontext()

    @cached_property
    def _companion(self) -> optuna.Study:
        return self._open(f"{self.name}-trials", create=True)

    def _append(self, batches: dict[optuna.Study, list[FrozenTrial]]) -> None:
        if self._database:
            self._database.append({study._study_id: trials for study, trials in batches.items()})
        else:
            for study, trials in batches.items():
                study.add_trials(trials)

    def _records(self, key: str, most: int | None = None) -> list[Any]:
        """What earlier runs stored, the newest first. Memory has seen no earlier run."""
        if self._database is None:
            return []
        return self._database.system_attributes(self.study._study_id, key, most)

    def _open(self, name: str, create: bool) -> optuna.Study:
        storage, sampler = self.storage, optuna.samplers.RandomSampler()
        if not create:
            return optuna.load_study(study_name=name, storage=storage, sampler=sampler)
        with quiet_optuna():
            study = optuna.create_study(
                study_name=name, storage=storage, sampler=sampler, load_if_exists=True
            )
        if name == self.name and not study.user_attrs:
            study.set_user_attr("about", _ABOUT)
        # `set_metric_names` does the same, with a warning that it is experimental.
        storage.set_study_system_attr(study._study_id, "study:metric_names", [_VALUE_NAME])
        return study


def evaluations_frame(results: Sequence[SearchResult], bank: "Bank") -> "pl.DataFrame":
    """One row for each evaluation. `accepted` marks the steps that a chain took."""
    import polars as pl

    rows, names = [], {fold: slot_names(bank, fold) for fold in {r.fold for r in results}}
    for result in results:
        about, path = (result.number, result.fold, result.searcher), set(result.path)
        for step, (subset, learner, _, loss) in enumerate(result.evaluations):
            features = subset.named(names[result.fold])
            rows.append((*about, step, step in path, learner, subset.size, features, loss))
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def _as_trial(
    result: SearchResult, names: Sequence[str], largest: int, totals: Totals
) -> tuple[FrozenTrial, Totals]:
    """Show a result by its best subset. Running totals let `totals` read the last trial alone."""
    best, shown = result.best(), {"evaluations": len(result.evaluations), "fold": result.fold}
    if best is None:
        trial = optuna.trial.create_trial(state=TrialState.FAIL, user_attrs=shown)
        totals = totals.adding(result, None)
    else:
        leader = {"learner": best.learner, "features": best.subset.named(names)}
        params = {
            "searcher": result.searcher,
            "size": best.subset.size,
            "summary": best.subset.summary,
            # Folds differ in how hard they are, which must not be put down to the other parameters.
            "fold": result.fold,
        }
        # Optuna's importances put a range on a coarse grid, so a loose one would hide all effect.
        ranges: dict[str, optuna.distributions.BaseDistribution] = {
            "searcher": CategoricalDistribution(list(SEARCHERS)),
            "size": IntDistribution(1, max(largest, best.subset.size)),
            "summary": CategoricalDistribution([False, True]),
            "fold": IntDistribution(0, max(_FOLDS, result.fold)),
        }
        trial = optuna.trial.create_trial(
            value=best.loss, params=params, distributions=ranges, user_attrs=shown | leader
        )
        totals = totals.adding(result, {**leader, "loss": best.loss, "fold": result.fold})
    if result.period:
        trial.datetime_start, trial.datetime_complete = result.period
    record = {key: value for key, value in vars(result).items() if key not in ("trials", "period")}
    trial.system_attrs = {"covey:unit": record, "covey:totals": vars(totals)}
    return trial, totals


def _unpack(record: dict[str, Any], bank_size: int) -> SearchResult:
    evaluations = [
        Evaluation(Subset(*upgrade_subset(subset, bank_size)), *rest)
        for subset, *rest in record["evaluations"]
    ]
    return SearchResult(**{**record, "evaluations": evaluations})
