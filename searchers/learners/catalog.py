"""Finds learners by name."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from ...features.bank import unique_name
from ...features.errors import InputError, suggest
from .base import Learner
from .boosting.learner import Boosting
from .forest.learner import Forest
from .gaussian_process import GaussianProcess
from .kernel_ridge import KernelRidge
from .linear import Linear
from .sklearn_models import NAMES, Named
from .xgboost_trees import XGBoost

BUILT_IN: dict[str, Learner] = {
    learner.name: learner
    for learner in (
        Forest(),
        Boosting(),
        XGBoost(),
        KernelRidge(),
        GaussianProcess(),
        Linear(),
        *map(Named, NAMES),
    )
}
_ALIASES = {"logistic": "linear", "ridge": "linear", "knn": "neighbours", "svm": "bagged_svm"}


def resolve_learners(given: Iterable[Any]) -> dict[str, Learner]:
    """Find the learners for names, `Learner`s and scikit-learn estimators, each by its own name."""
    learners: dict[str, Learner] = {}
    taken = set(BUILT_IN)
    for item in given:
        if isinstance(item, str):
            name = _ALIASES.get(item, item)
            if name not in BUILT_IN:
                raise InputError(f"Unknown learner {item!r}. {suggest(item, BUILT_IN)}")
            learner = BUILT_IN[name]
        else:
            learner = _adapt(item)
            learner.name = unique_name(getattr(learner, "name", type(learner).__name__), taken)
        learners[learner.name] = learner
    return learners


def subset_learners(learners: dict[str, Learner]) -> dict[str, Learner]:
    """Those of a study's learners that fit subsets."""
    return {name: one for name, one in learners.items() if not one.too_slow_for_subsets} or learners


def _adapt(item: Any) -> Learner:
    item = item() if isinstance(item, type) else item
    if isinstance(item, Learner):
        return copy(item)
    if not hasattr(item, "get_params"):
        raise InputError(
            f"{item!r} is no learner. Give a name, a `Learner` or a scikit-learn estimator."
        )
    from .estimator import Estimator

    return Estimator(item)
