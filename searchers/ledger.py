"""The record of a search, in Optuna storage: one finished trial for each unit of work."""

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

from .errors import StorageError
from .trial_tables import append_trials, system_attributes
from .units import Evaluation, Unit

if TYPE_CHECKING:
    import polars as pl

BEST_KEPT = 10
_DISTRIBUTIONS: dict[str, optuna.distributions.BaseDistribution] = {
    "searcher": CategoricalDistribution(["annealing", "optuna"]),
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

    units: int = 0
    evaluations: int = 0
    failures: int = 0
    best: list[dict[str, Any]] = field(default_factory=list)

    def adding(self, unit: Unit, leader: dict[str, Any] | None) -> "Totals":
        best = sorted([*self.best, *filter(None, [leader])], key=lambda one: one["loss"])
        evaluations = self.evaluations + len(unit.evaluations) + unit.failures
        return Totals(self.units + 1, evaluations, self.failures + unit.failures, best[:BEST_KEPT])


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


class Ledger:
    """Only the coordinator writes. With no `url`, the record lives in memory."""

    def __init__(self, url: str | None, name: str, create: bool = False) -> None:
        self.url, self.name = url, name
        self._totals: Totals | None = None
        self._units: dict[int, Unit] | None = None if url else {}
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

    def add(self, unit: Unit, names: Sequence[str]) -> None:
        """Store a unit, whole or not at all.

        Optuna's own trials go to a companion study, for Optuna's plots and importances.
        """
        trial, totals = _as_trial(unit, names, self.summary())
        for own, evaluation in zip(unit.trials, unit.evaluations, strict=False):
            features = [names[feature] for feature in evaluation.subset]
            own.user_attrs = {"unit": unit.number, "fold": unit.fold, "features": features}
            own.system_attrs = {}
        with self._guard():
            batches = {self._companion: unit.trials} if unit.trials else {}
            self._append({**batches, self.study: [trial]})
        self._totals = totals
        if self._units is not None:
            self._units[unit.number] = replace(unit, trials=[])

    def units(self) -> list[Unit]:
        """Every stored unit, by number. A write that landed twice counts once."""
        if self._units is None:
            self._units = {r["number"]: _unpack(r) for r in self._records("covey:unit")}
        return [self._units[number] for number in sorted(self._units)]

    def summary(self) -> Totals:
        return self._totals or Totals(**next(iter(self._records("covey:totals", 1)), {}))

    def frame(self, names: Sequence[str]) -> "pl.DataFrame":
        """One row for each evaluation. `accepted` marks the steps that a chain took."""
        import polars as pl

        rows = []
        for unit in self.units():
            about, path = (unit.number, unit.fold, unit.searcher), set(unit.path)
            for step, (subset, learner, _, loss) in enumerate(unit.evaluations):
                features = [names[feature] for feature in subset]
                rows.append((*about, step, step in path, learner, len(subset), features, loss))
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


def _as_trial(unit: Unit, names: Sequence[str], totals: Totals) -> tuple[FrozenTrial, Totals]:
    """Show a unit by its best subset. Running totals let `summary` read the last trial alone."""
    best, shown = unit.best(), {"evaluations": len(unit.evaluations), "fold": unit.fold}
    if best is None:
        trial = optuna.trial.create_trial(state=TrialState.FAIL, user_attrs=shown)
        totals = totals.adding(unit, None)
    else:
        leader = {"learner": best.learner, "features": [names[i] for i in best.subset]}
        params = {
            "searcher": unit.searcher,
            "size": len(best.subset),
            "summary": best.subset[-1] == len(names) - 1,
        }
        trial = optuna.trial.create_trial(
            value=best.loss, params=params, distributions=_DISTRIBUTIONS, user_attrs=shown | leader
        )
        totals = totals.adding(unit, {**leader, "loss": best.loss, "fold": unit.fold})
    record = {key: value for key, value in vars(unit).items() if key != "trials"}
    trial.system_attrs = {"covey:unit": record, "covey:totals": vars(totals)}
    return trial, totals


def _unpack(record: dict[str, Any]) -> Unit:
    evaluations = [Evaluation(tuple(subset), *rest) for subset, *rest in record["evaluations"]]
    return Unit(**{**record, "evaluations": evaluations})
