"""The bank as a scikit-learn transformer."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted

from ._utils.arrays import Array, Floats
from .bank import build_bank
from .cv.crossfit import Blocks
from .cv.groups import find_groups, fingerprints
from .cv.splits import from_splits, stratified
from .errors import InputError
from .estimating import TableEstimator, checked
from .settings import FeatureSettings
from .tables.loading import Training


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureBank(TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Turns raw tables into named float32 features, with NaN where one is missing.

    `fit_transform` cross-fits the features that use labels, so that no row's features have seen
    its own label. It therefore differs from `fit` and then `transform`, which is for new rows.

    Args:
        cv: The number of blocks to cross-fit on, a splitter, or its splits.
        data, features: Keys of the study file's tables.

    >>> bank = FeatureBank(features={"only": ["numbers", "categories"]})
    >>> bank.fit_transform(pl.DataFrame({"size": [1.5, 4.0, 2.5], "pet": ["cat", "dog", "cat"]}))
    array([[1.5, 0. ],
           [4. , 1. ],
           [2.5, 0. ]], dtype=float32)
    >>> bank.get_feature_names_out().tolist()
    ['size', 'pet=dog']
    """

    cv: Any = 5
    n_jobs: int | None = -1
    random_state: Any = 0
    data: Mapping[str, Any] | None = None
    features: Mapping[str, Any] | None = None

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        events: Any = None,
        lookups: Any = None,
    ) -> Self:
        """Take what the estimators' `fit` does. With no `y`, no feature uses labels."""
        self._fit(X, y, sample_weight, groups, events, lookups)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        events: Any = None,
        lookups: Any = None,
    ) -> Floats:
        """Fit, and return the training rows' cross-fitted features."""
        return self._fit(X, y, sample_weight, groups, events, lookups)

    def transform(self, X: Any, events: Any = None) -> Floats:
        """Return the features of new rows. The training events serve if none are given."""
        data = self._load_rows(X, events).data
        return self.bank_.transform(data, self._jobs)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        _check_feature_names_in(self, input_features)
        return np.array(self.bank_.names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _fit(self, X: Any, y: Any, weights: Any, groups: Any, events: Any, lookups: Any) -> Floats:
        X, y, groups = self._check_training(X, y, groups)
        settings, seed = checked(FeatureSettings, self.features or {}), self._seed()
        training = self._load_training(X, y, weights, events, lookups)
        if (splits := self._splits(X, y, groups)) is None:
            blocks = self._blocks(training, groups, seed)
        else:
            blocks = from_splits(splits, training.data.rows)
        self.bank_, matrix = build_bank(
            training.data,
            training.target,
            blocks,
            settings,
            nested=False,
            seed=seed,
            jobs=self._jobs,
        )
        self.notices_ = [notice.text for notice in (*training.notices, *self.bank_.notices)]
        return matrix.take()

    def _blocks(self, training: Training, groups: Array | None, seed: int) -> Blocks:
        """Split as a study does, with groups, entities and copies of a row kept together."""
        if not isinstance(self.cv, Integral) or int(self.cv) < 2:
            raise InputError(f"`cv` is {self.cv!r}. Give at least 2, a splitter or its splits.")
        data = training.data
        if training.target is None:
            return Blocks(np.zeros(data.rows, np.int64))
        named = [] if groups is None else [pl.Series(groups)]
        together = find_groups(data, named, fingerprints(data), by_entity=True)
        return stratified(training.target, together, int(self.cv), seed)
