"""What the ensembles and the selector share: from `fit`'s arguments to a problem, and back to X."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import _safe_indexing

from ...features._utils.arrays import Mask
from ...features._utils.processes import require_working_threads
from ...features.errors import InputError
from ...features.estimating import TableEstimator, checked
from ...features.tables.keys import columns_of
from ...features.tables.loading import Training
from ..column_choice import ColumnChoice, CurvePoint
from ..prepare.building import CHOOSING, build_problem
from ..prepare.problem import Problem
from ..runtime.budget import Budget, parse_duration
from ..runtime.progress import Bar
from ..runtime.workers import Workers
from ..settings import Settings

#: The study file's table and key for each parameter that is a setting.
SETTINGS = {
    "sizes": ("search", "sizes"),
    "learners": ("search", "learners"),
    "searchers": ("search", "searchers"),
    "replacement": ("search", "replacement"),
    "summaries": ("search", "summaries"),
    "random_state": ("search", "seed"),
    "members": ("ensemble", "members"),
    "selection": ("ensemble", "selection"),
    "scoring": ("validation", "metric"),
    "cv": ("validation", "folds"),
    "class_weight": ("validation", "class_weight"),
}


class ColumnEstimator(SelectorMixin, TableEstimator):  # type: ignore[misc]
    """A subclass declares these parameters too, and gives `_choice` and `_get_support_mask`."""

    evaluations: int | None
    time: str | float | None
    verbose: int

    def transform(self, X: Any) -> Any:
        """Keep the columns of `get_support`, as they are. A frame stays a frame."""
        X = self._check_rows(X)
        kept = self.get_feature_names_out() if self._by_name(X) else self.get_support(indices=True)
        return _safe_indexing(X, kept.tolist(), axis=1)

    @property
    def columns_(self) -> list[str]:
        """The chosen input columns, those of event tables included."""
        return self._choice()["chosen"]

    @property
    def curve_(self) -> list[CurvePoint]:
        """The held-out score against the number of columns, each fold making its own choice."""
        return self._choice()["curve"]

    @property
    def stability_(self) -> dict[str, float]:
        """Each column's share of the folds that chose it."""
        return self._choice()["stability"]

    @property
    def stand_ins_(self) -> dict[str, list[str]]:
        """For each chosen column, the others that can take its place."""
        return self._choice()["stand_ins"]

    def _choice(self) -> ColumnChoice:
        raise NotImplementedError

    def _mask_of(self, names: list[str]) -> Mask:
        """Mark some input columns in X, and the keys that link its event tables."""
        links = [link for link in self.layout_.events if link.parent is None]
        kept = {*names, *(name for link in links for name in columns_of(link.parent_key))}
        return np.array([name in kept for name in self.layout_.schema.columns])

    def _check_rows(self, X: Any) -> Any:
        require_working_threads()
        return super()._check_rows(X)

    @contextmanager
    def _running(self) -> Iterator[Budget]:
        """Start the budget's clock, and with `verbose` a progress bar."""
        require_working_threads()
        evaluations = self.evaluations
        if evaluations is not None and not (isinstance(evaluations, Integral) and evaluations > 0):
            raise InputError(f"`evaluations` is {evaluations!r}. Give a whole number above zero.")
        seconds = None if self.time is None else parse_duration(self.time)
        budget = Budget(evaluations and int(evaluations), seconds)
        if not self.verbose:
            yield budget
            return
        bar = Bar()
        try:
            bar.show("building the bank", 0)
            yield replace(budget, progress=lambda now: bar.show(*now))
            bar.finish()
        finally:
            bar.stop()

    def _build(
        self,
        X: Any,
        y: Any,
        given: tuple[Any, Any, Any, Any],
        budget: Budget,
        select: Mapping[str, Any] | None,
        choosing: float = CHOOSING,
    ) -> tuple[Training, Settings, Problem]:
        """`X` and `y` have been checked. `given` holds the weights, groups, events and lookups."""
        weights, groups, events, lookups = given
        splits = self._splits(X, y, groups)
        settings = self._settings(select, with_folds=splits is None)
        reserved, clock = settings.validation.columns(), settings.validation.time
        training = self._load_training(
            X, y, weights, events, lookups, reserved=reserved, clock=clock
        )
        workers = Workers(self._jobs)
        problem = build_problem(
            training, settings, budget, workers, groups=groups, splits=splits, choosing=choosing
        )
        return training, settings, problem

    def _settings(self, select: Mapping[str, Any] | None, with_folds: bool) -> Settings:
        given = self.get_params(deep=False) | {"random_state": self._seed()}
        given["cv"] = self.cv if with_folds else None
        for name in ("sizes", "learners", "searchers"):
            if not isinstance(given.get(name), list | tuple | range | np.ndarray | None):
                given[name] = [given[name]]
        tables = {
            table: dict(given.get(table) or {})
            for table in Settings.model_fields
            if table != "select"
        }
        for name, (table, key) in SETTINGS.items():
            if key in tables[table] and name in given:
                raise InputError(f"`{table}` takes no {key!r} in Python. Use `{name}`.")
            if given.get(name) is not None:
                tables[table][key] = given[name]
        return checked(Settings, {**tables, "select": select}).completed()
