"""The scikit-learn estimators. They run the same code as the commands."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target

from ...features._utils.arrays import Array, Floats
from ...features.errors import InputError
from ...features.target import Task
from ..metrics.links import per_class, weigh
from .base import SubsetEnsemble


@dataclass(kw_only=True, eq=False, repr=False)
class SubsetEnsembleClassifier(ClassifierMixin, SubsetEnsemble):  # type: ignore[misc]
    """Searches subsets of a feature bank, and averages the best subset models.

    A parameter that is None takes the study file's default.

    Args:
        sizes: The numbers of features in a subset.
        evaluations: How many subsets to score. By default the data's shape decides.
        time: A limit for the whole of `fit`, in seconds or as "30s", "5m" or "2h".
        members: How many subset models to average.
        learners: Names, `Learner`s or scikit-learn estimators.
        scoring: A metric's name, a `Metric`, or a scikit-learn scorer or its name.
        cv: A number of folds, a splitter, its splits, or the column that gives each row's fold.
        storage: A database URL or a SQLite file. Fitting the same data again resumes from it.
        n_jobs: As in joblib. It never changes the model.
        random_state: With no `time`, a seed gives the same model on one kind of processor.
        verbose: Show a progress bar, in a terminal or a notebook.
        searchers: "annealing", "optuna" or both.
        replacement: Whether a subset may hold a feature twice.
        summaries: Whether a subset may hold a blend of whole-bank models in one slot.
        selection: "complementary" or "top".
        keep_features: Keep the training rows' features, for `transform_features`.
        class_weight: "balanced", or a weight for each label. Probabilities stay calibrated.
        select: Read only a few input columns, as in `{"columns": 12}`. The keys are the first
            five parameters of `SubsetSelector`, whose fitted attributes it then has too.
        data, features, validation, search, ensemble: Other keys of the study file's tables.

    Attributes:
        classes_: The labels, sorted, whichever is the positive one.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = SubsetEnsembleClassifier(evaluations=20, members=10).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    """

    class_weight: str | Mapping[Any, float] | None = None

    def predict_proba(self, X: Any, events: Any = None) -> Floats:
        """Return a column for each of `classes_`. The training events serve if none are given."""
        return self._shaped(self._predict(X, events))

    def predict(self, X: Any, events: Any = None) -> Array:
        """Return the likeliest label, after any class weights.

        A metric of labels, such as F1, decides as it did for the estimate instead.
        """
        predictions = self._predict(X, events)
        if self.model_.metric.on_labels:
            places = self.model_.decide(predictions)
            return np.asarray(self.classes_[np.argsort(self._places)[places]])
        weighted = self._shaped(weigh(predictions, self.model_.scale.class_weights))
        return np.asarray(self.classes_[weighted.argmax(axis=1)])

    def _task(self, y: Array) -> Task:
        kind = type_of_target(y, input_name="y", raise_unknown=True)
        if kind == "continuous":
            raise InputError("`y` is continuous, not classes. Use SubsetEnsembleRegressor.")
        return "binary" if kind == "binary" else "multiclass"

    def _after_fit(self, y: Array) -> None:
        target = self.model_.assessment.target
        self.classes_, firsts = np.unique(y, return_index=True)
        self._places = target.values[firsts]

    def _shaped(self, predictions: Floats) -> Floats:
        return per_class(predictions)[:, self._places]


class SubsetEnsembleRegressor(RegressorMixin, SubsetEnsemble):  # type: ignore[misc]
    """`SubsetEnsembleClassifier` for a number, with the same parameters but `class_weight`.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = SubsetEnsembleRegressor(evaluations=20, members=10).fit(X, y)
    >>> bool(model.estimate_ < y.std())
    True
    """

    def predict(self, X: Any, events: Any = None) -> Floats:
        """Predict in the target's own units. The training events serve if none are given."""
        return self._shaped(self._predict(X, events))

    def predict_interval(self, X: Any, level: float = 0.9, events: Any = None) -> Floats:
        """Lower and upper bounds that hold that share of new rows' values, of shape (rows, 2)."""
        chunks = self._chunks(X, events)
        return np.concatenate([self.model_.predict_interval(c, level, self._jobs) for c in chunks])

    def _task(self, y: Array) -> Task:
        return "regression"
