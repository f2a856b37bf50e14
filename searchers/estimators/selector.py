"""The choice of columns by itself, as a scikit-learn selector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ...features._utils.arrays import Mask
from ...features._utils.processes import keeping_start_method
from ..column_choice import ColumnChoice
from ..settings import SelectSettings
from .selecting import ColumnEstimator

#: The share of the budget that it spends. Reading and the bank have been paid for by then.
SHARE = 0.7


@dataclass(kw_only=True, eq=False, repr=False)
class SubsetSelector(ColumnEstimator):
    """Chooses input columns under a count or a cost, for classes or a number, and fits no model.

    Args:
        columns: The most columns to keep. By default, the fewest within one standard error of the
            best held-out score.
        require: Columns or bundles to keep in any case.
        costs: By column or bundle. The others cost 1.
        max_cost: The most that the kept columns may cost together.
        bundles: By name, columns that are had together and paid for once.
        data: Keys of the study file's table. `{"task": "regression"}` settles what `y` is.

    The other parameters are those of `SubsetEnsembleClassifier`.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SubsetSelector(columns=2, evaluations=20, cv=2).fit(X, y).columns_
    ['bmi', 's5']
    """

    columns: int | None = None
    require: Sequence[str] | None = None
    costs: Mapping[str, float] | None = None
    max_cost: float | None = None
    bundles: Mapping[str, Sequence[str]] | None = None
    evaluations: int | None = None
    time: str | float | None = None
    scoring: Any = None
    cv: Any = None
    n_jobs: int | None = -1
    random_state: Any = 0
    data: Mapping[str, Any] | None = None
    features: Mapping[str, Any] | None = None
    validation: Mapping[str, Any] | None = None
    verbose: int = 0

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
        """Take what the estimators' `fit` does."""
        select = {k: v for k in SelectSettings.model_fields if (v := getattr(self, k)) is not None}
        with self._running() as budget:
            X, y, groups = self._check_training(X, y, groups)
            given = sample_weight, groups, events, lookups
            problem = self._build(X, y, given, budget, select, SHARE)[2]
        assert problem.column_choice is not None
        self.choice_ = problem.column_choice
        self.notices_ = [notice.text for notice in problem.notices]
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _choice(self) -> ColumnChoice:
        check_is_fitted(self)
        return self.choice_

    def _get_support_mask(self) -> Mask:
        return self._mask_of(self.columns_)
