"""The record of a search, in Optuna storage: one finished trial for each task."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.exc import SQLAlchemyError

from ...features.persist.migrations import upgrade_subset
from ..runtime.errors import StorageError
from ..settings import SEARCHERS
from ..subset import Subset
from .tasks import Evaluation, SearchResult
from .trial_tables import append_trials, system_attributes

if TYPE_CHECKING:
    import polars as pl

BEST_KEPT = 10
_DISTRIBUTIONS: dict[str, optuna.distributions.BaseDistribution] = {
    "searcher": CategoricalDistribution(list(SEARCHERS)),
    "size": IntDistribution(1, 1000),
    "summary": CategoricalDistribution([False, True]),
}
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
    "Each trial is one annealing chain or one private Optuna study. Its value is the squared "
    "error of its best subset as a share of that of predicting the mean, and is optimistic."
)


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


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Drop Optuna's line about each new study, and leave the user's logging as it was."""
    loggers = [
        logging.getLogger(f"optuna.storages.{name}") for name in ("_in_memory", "_rdb.storage")
    ]

    def keep(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO

    for logger in loggers:
        logger.addFilter(keep)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(keep)


class SearchStorage:
    """Only the coordinator writes. With no `url`, the record lives in memory."""

    def __init__(self, url: str | None, name: str, create: bool = False) -> None:
        self.url, self.name = url, name
        self._totals: Totals | None = None
        self._results: dict[int, SearchResult] | None = None if url else {}
        with self._guard():
            self.storage = (
                optuna.storages.RDBStorage(url) if url else optuna.storages.InMemoryStorage()
            )
            if not create and name not in optuna.get_all_study_names(self.storage):
                self.close()
                raise StorageError(
                    f"{self._where()} holds no study named {name!r}. "
                    "Give the storage that the study was run with."
                )
            self.study = self._open(name)
            if create and not self.study.user_attrs:
                self.study.set_user_attr("about", _ABOUT)

    def add(self, result: SearchResult, names: Sequence[str]) -> None:
        """Store a result, whole or not at all.

        Optuna's own trials go to a companion study, for Optuna's plots and importances.
        """
        trial, totals = _as_trial(result, names, self.totals())
        for own, evaluation in zip(result.trials, result.evaluations, strict=False):
            features = evaluation.subset.named(names)
            own.user_attrs = {"unit": result.number, "fold": result.fold, "features": features}
            own.system_attrs = {}
        with self._guard():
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

    def frame(self, names: Sequence[str]) -> "pl.DataFrame":
        """One row for each evaluation. `accepted` marks the steps that a chain took."""
        import polars as pl

        rows = []
        for result in self.results(len(names) - 1):
            about, path = (result.number, result.fold, result.searcher), set(result.path)
            for step, (subset, learner, _, loss) in enumerate(result.evaluations):
                features = subset.named(names)
                rows.append((*about, step, step in path, learner, subset.size, features, loss))
        return pl.DataFrame(rows, _COLUMNS, orient="row")

    def close(self) -> None:
        if isinstance(self.storage, optuna.storages.RDBStorage):
            self.storage.engine.dispose()

    @cached_property
    def _companion(self) -> optuna.Study:
        return self._open(f"{self.name}-trials")

    def _append(self, batches: dict[optuna.Study, list[FrozenTrial]]) -> None:
        if isinstance(self.storage, optuna.storages.RDBStorage):
            by_id = {study._study_id: trials for study, trials in batches.items()}
            append_trials(self.storage.engine, by_id)
        else:
            for study, trials in batches.items():
                study.add_trials(trials)

    def _records(self, key: str, most: int | None = None) -> list[Any]:
        """What earlier runs stored, the newest first. Memory has seen no earlier run."""
        if not isinstance(self.storage, optuna.storages.RDBStorage):
            return []
        with self._guard():
            return system_attributes(self.storage.engine, self.study._study_id, key, most)

    def _open(self, name: str) -> optuna.Study:
        sampler = optuna.samplers.RandomSampler()
        if name in optuna.get_all_study_names(self.storage):
            return optuna.load_study(study_name=name, storage=self.storage, sampler=sampler)
        with quiet_optuna():
            return optuna.create_study(study_name=name, storage=self.storage, sampler=sampler)

    def _where(self) -> str:
        return f"The storage {_hide_passwords(self.url or 'in memory')}"

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            raise StorageError(
                f"{self._where()} needs a driver. For PostgreSQL, install covey's `postgres` extra."
            ) from error
        except (SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
            cause = getattr(error.__cause__, "orig", None) or getattr(error, "orig", error)
            raise StorageError(
                f"{self._where()} failed: {_hide_passwords(str(cause)).splitlines()[0]}. "
                "Check the database and the free space; the stored work is kept."
            ) from None


def _hide_passwords(text: str) -> str:
    return re.sub(r"(://[^:/\s]*:|^\w+:(?!//)).*(?=@)|(password=)[^&\s]*", r"\1\2***", text)


def _as_trial(
    result: SearchResult, names: Sequence[str], totals: Totals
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
        }
        trial = optuna.trial.create_trial(
            value=best.loss, params=params, distributions=_DISTRIBUTIONS, user_attrs=shown | leader
        )
        totals = totals.adding(result, {**leader, "loss": best.loss, "fold": result.fold})
    record = {key: value for key, value in vars(result).items() if key != "trials"}
    trial.system_attrs = {"covey:unit": record, "covey:totals": vars(totals)}
    return trial, totals


def _unpack(record: dict[str, Any], bank_size: int) -> SearchResult:
    evaluations = [
        Evaluation(Subset(*upgrade_subset(subset, bank_size)), *rest)
        for subset, *rest in record["evaluations"]
    ]
    return SearchResult(**{**record, "evaluations": evaluations})
