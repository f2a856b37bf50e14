"""What the classifier and the regressor share: parameters, fitting and the fitted attributes."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...features._utils.arrays import Array, Floats, Ints, Mask
from ...features._utils.processes import keeping_start_method
from ...features.errors import InputError
from ...features.notices import Notice
from ...features.tables.frames import to_frame
from ...features.tables.layout import Layout
from ..column_choice import ColumnChoice
from ..model.predictor import Member
from ..model.support import supported
from ..pipeline import fit_ensemble
from ..prepare.problem import Problem
from ..runtime.budget import Budget
from ..runtime.display import Overview, score_facts, warn_of
from ..runtime.urls import sqlite_url
from ..runtime.workers import Workers
from ..search.storage import SearchStorage, evaluations_frame
from ..settings import Settings
from .selecting import ColumnEstimator
from .sensitivity import Sensitivity, draw_rows

LISTED_FEATURES = 5


@dataclass(kw_only=True, eq=False, repr=False)
class SubsetEnsemble(ColumnEstimator):
    """The parameters are described with `SubsetEnsembleClassifier`."""

    sizes: Sequence[int] | None = None
    evaluations: int | None = None
    time: str | float | None = None
    members: int | None = None
    learners: Sequence[Any] | None = None
    scoring: Any = None
    cv: Any = None
    storage: str | PathLike[str] | None = None
    n_jobs: int | None = -1
    random_state: Any = 0
    searchers: Sequence[str] | None = None
    replacement: bool | None = None
    summaries: bool | None = None
    selection: str | None = None
    keep_features: bool = False
    data: Mapping[str, Any] | None = None
    features: Mapping[str, Any] | None = None
    validation: Mapping[str, Any] | None = None
    search: Mapping[str, Any] | None = None
    ensemble: Mapping[str, Any] | None = None
    select: Mapping[str, Any] | None = None
    verbose: int = False

    @keeping_start_method()
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        events: Any = None,
        lookups: Any = None,
    ) -> Self:
        """Build the bank, search it and fit the members.

        Args:
            X: An array, or a pandas or Polars frame with any categories, text and dates.
            groups: A value for each row. Rows that share one are held out together.
            events: One-to-many tables: a frame or a path, a list of them, or a dict by name.
                Any may be a dict such as `{"table": bids, "key": "bidder_id", "time": "time"}`.
            lookups: Many-to-one tables, in the same forms.
        """
        with self._running() as budget:
            unsaid = self._fit(X, y, sample_weight, groups, events, lookups, budget)
        warn_of(unsaid)
        return self

    def _fit(
        self, X: Any, y: Any, weights: Any, groups: Any, events: Any, lookups: Any, budget: Budget
    ) -> list[Notice]:
        """Return the notices that are still to be warned of."""
        workers = Workers(self._jobs)
        X, y, groups = self._check_training(X, y, groups)
        given = weights, groups, events, lookups
        training, settings, problem = self._build(X, y, given, budget, self.select)
        self.study_name_ = None if self.storage is None else _study_name(problem, settings)
        with closing(
            SearchStorage(self._url(), self.study_name_ or "covey", create=True)
        ) as storage:
            self.model_ = fit_ensemble(problem, settings, budget, workers, storage)
            self._results, self._totals = storage.results(problem.width), storage.totals()
            ignored = storage.notices()
        self._training_features = (
            self.model_.feature_table(problem.fitted(self.model_.bank).matrix.take())
            if self.keep_features
            else None
        )
        self._ids = training.row_names
        layout = self.model_.reading(self.layout_)
        rows = draw_rows(to_frame(X), layout)
        self._sensitivity = Sensitivity(self.model_, layout, self._events, rows, self._jobs)
        self._after_fit(y)
        self.notices_ = [notice.text for notice in (*self.model_.notices, *ignored)]
        # Those about the tables were warned of as the tables were read.
        prominent = [n for n in self.model_.notices if n.prominent and n not in training.notices]
        return prominent + ignored

    def explain(self, X: Any, count: int = 3, events: Any = None) -> list[list[tuple[str, float]]]:
        """For each row, the `count` features that moved its score most, and by how much."""
        matrix = np.concatenate(list(self._chunks(X, events)))
        return self.model_.explain(matrix, count, self._jobs)

    def transform_features(self, X: Any = None, events: Any = None) -> pd.DataFrame:
        """The features that the model reads, invented ones included, to hand to another model.

        With no `X`, they are the training rows', cross-fitted so that none has seen its label.
        That needs `keep_features`.
        """
        if X is not None:
            matrix = np.concatenate(list(self._chunks(X, events)))
            return self.model_.feature_table(matrix).to_pandas()
        check_is_fitted(self)
        if self._training_features is None:
            raise InputError(
                "The training rows' features were not kept. Fit with keep_features=True."
            )
        return self._training_features.to_pandas()

    def notices_for(self, X: Any, events: Any = None) -> list[str]:
        """Say how new rows differ from the training rows: unseen categories and shifts."""
        rows = self._load_rows(X, events)
        shifts = self.model_.shift_notices(next(self.model_.chunks(rows.data, self._jobs)))
        return [notice.text for notice in (*rows.notices, *shifts)]

    @property
    def members_(self) -> list[Member]:
        return self.model_.members

    @property
    def estimate_(self) -> float:
        """The metric on rows that no search, pick or label-using feature saw."""
        return self.model_.assessment.estimate

    @property
    def interval_(self) -> tuple[float, float]:
        return self.model_.assessment.interval

    @property
    def baselines_(self) -> dict[str, float]:
        return self.model_.assessment.baselines

    @property
    def held_out_(self) -> Floats:
        """The training rows' held-out predictions, shaped as `predict_proba` or `predict`."""
        return self._shaped(self.model_.assessment.held_out)

    @property
    def folds_(self) -> Ints:
        """The fold that held each training row out, or -1 for a row that none did."""
        folds = self.model_.assessment.folds
        return np.where(np.isin(folds.blocks.numbers, folds.held_out), folds.blocks.numbers, -1)

    @property
    def features_(self) -> pd.DataFrame:
        """The bank's features that the ensemble reads, the most important first."""
        return self.model_.ranked_features().to_pandas()

    @property
    def feature_importances_(self) -> Floats:
        """How much shuffling each column of X changes the predictions, as shares of 1."""
        check_is_fitted(self)
        return self._sensitivity.shares

    @property
    def evaluations_(self) -> pd.DataFrame:
        """One row for each subset that the search scored. Its losses are optimistic."""
        return evaluations_frame(self._results, self.model_.bank).to_pandas()

    @property
    def _repr_html_(self) -> Callable[[], str]:
        return self._overview().html if self.__sklearn_is_fitted__() else super()._repr_html_

    def _repr_mimebundle_(self, **options: Any) -> Any:
        if self.__sklearn_is_fitted__():
            return self._overview().bundle()
        return super()._repr_mimebundle_(**options)

    def _overview(self) -> Overview:
        model, found = self.model_, self.model_.assessment
        facts = score_facts(found.metric, found.estimate, found.interval, found.baselines) | {
            "Members": f"{len(model.members)}, from {len(model.bank.names):,} features in the bank",
            "Evaluations": f"{self._totals.evaluations:,}",
            "Leading features": ", ".join(model.ranked_features()["feature"][:LISTED_FEATURES]),
        }
        return Overview(repr(self), facts, [n.text for n in model.notices if n.prominent])

    def _choice(self) -> ColumnChoice:
        check_is_fitted(self)
        if self.model_.column_choice is None:
            raise AttributeError("No columns were chosen. Fit with `select={...}`.")
        return self.model_.column_choice

    def _layout_to_read(self) -> Layout:
        return self.model_.reading(self.layout_)

    def _after_fit(self, y: Array) -> None:
        """Set the attributes that belong to one kind of task."""

    def _shaped(self, predictions: Floats) -> Floats:
        return predictions[:, 0]

    def _chunks(self, X: Any, events: Any) -> Iterator[Floats]:
        data = self._load_rows(X, events).data
        return self.model_.chunks(data, self._jobs)

    def _predict(self, X: Any, events: Any) -> Floats:
        data = self._load_rows(X, events).data
        # Counting the cores reads system files, and a lone row has no use for them.
        return self.model_.predict(data, self._jobs if data.rows > 1 or data.events else 1)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        if self.model_.column_choice is not None:
            return self._mask_of(self.columns_)
        return supported(self.feature_importances_, self.model_.assessment)

    def _url(self) -> str | None:
        if self.storage is None:
            return None
        given = str(self.storage)
        return given if "://" in given else sqlite_url(Path(given).expanduser())


def _study_name(problem: Problem, settings: Settings) -> str:
    """A digest of all that the search reads, so that other data or settings never mix in."""
    search = re.sub(r" at 0x\w+", "", repr((settings.search, settings.validation.metric)))
    parts = problem.names, problem.matrix, problem.target, problem.folds, search
    return f"covey-{joblib.hash(parts, 'sha1')[:20]}"
