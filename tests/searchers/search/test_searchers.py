"""One suite for every searcher, read from the evaluations that a fit leaves."""

import re
from itertools import combinations

import numpy as np
import optuna
import pandas as pd
import pytest
from search_tasks import PLAIN, LeastSquares, estimator, flat
from sklearn.linear_model import Ridge

from covey.features import InputError

every_searcher = pytest.mark.parametrize("searcher", ["annealing", "optuna"])


def search(searcher, X, y, learner=None, search=None, **params):
    learner = learner or LeastSquares()
    params = {"evaluations": 24, "sizes": [2, 3], "learners": [learner], **PLAIN, **params}
    search = {"scorer": learner, **(search or {})}
    return estimator("regression", searchers=[searcher], search=search, **params).fit(X, y)


@every_searcher
def test_a_seed_repeats_and_another_does_not(searcher):
    X, y = flat("regression")
    first, again, other = (search(searcher, X, y, random_state=s).evaluations_ for s in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again, check_exact=True)
    assert list(map(tuple, first["features"])) != list(map(tuple, other["features"]))


@every_searcher
@pytest.mark.parametrize("replacement", [True, False])
def test_the_budget_sizes_and_replacement_are_kept(searcher, replacement):
    X, y = flat("regression", columns=12)
    found = search(searcher, X, y, evaluations=41, sizes=[4, 7], replacement=replacement)
    found = found.evaluations_
    assert len(found) == 41
    assert set(found["searcher"]) == {searcher}
    assert set(found["fold"]) == {0, 1}
    assert set(found["features"].map(len)) == {4, 7}
    assert any(len(set(names)) < len(names) for names in found["features"]) == replacement


@pytest.mark.parametrize(
    ("searcher", "columns", "evaluations"), [("annealing", 16, 500), ("optuna", 9, 96)]
)
def test_it_comes_near_the_best_of_all_subsets(searcher, columns, evaluations):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, columns))
    y = X[:, [1, 4, 6, 7]] @ [3, -2, 1.5, 0.5] + 0.3 * rng.normal(size=200)
    errors = {
        tuple(f"x{i}" for i in subset): np.linalg.lstsq(X[:, subset], y)[1][0]
        for subset in combinations(range(columns), 3)
    }
    params = {"sizes": [3], "replacement": False, "evaluations": evaluations}
    found = search(searcher, X, y, search={"proposals": "uniform"}, **params).evaluations_
    leaders = found.loc[found.groupby("fold")["loss"].idxmin(), "features"]
    assert all(errors[tuple(names)] <= sorted(errors.values())[1] for names in leaders)
    # The search gets better as it goes, which drawing at random would not.
    late = found["step"] >= found["step"].max() * 0.6
    assert found["loss"][late].mean() < 0.9 * found["loss"][~late].mean()


def test_a_chain_scores_no_subset_twice_and_stops_when_none_is_left():
    X, y = flat("regression", columns=4)
    params = {"sizes": [2], "evaluations": 10**6, "learners": ["linear"]}
    found = search("annealing", X, y, "forest", {"proposals": "uniform"}, **params).evaluations_
    found["features"] = found["features"].map(tuple)
    assert not found.duplicated(["unit", "features"]).any()
    assert found["features"].nunique() == 10
    assert len(found) < 1000


class Fussy(LeastSquares):
    """Fails on any subset with the column of large values."""

    def __init__(self, fault):
        self.fault = fault

    def fit(self, sample, params, seed):
        if np.nanmax(sample.inputs.matrix) < 50:
            return super().fit(sample, params, seed)
        if self.fault == "raises":
            raise RuntimeError("too large")
        return super().fit(sample, params, seed) * self.fault


@every_searcher
@pytest.mark.parametrize("fault", ["raises", np.nan])
def test_failures_are_counted_and_skipped(searcher, fault):
    X, y = flat("regression")
    X[:, 1] += 100
    model = search(searcher, X, y, Fussy(fault), evaluations=40, members=4)
    found = model.evaluations_
    (notice,) = (text for text in model.notices_ if "failed" in text)
    assert int(re.search(r"\d+", notice)[0]) >= 40 - len(found) > 0
    assert np.isfinite(found["loss"]).all()
    assert "x1" not in set(found["features"].explode())
    assert len(model.members_) == 4
    assert model.score(X, y) > 0.6


@every_searcher
def test_a_learner_that_always_fails_is_an_error_that_gives_its_reason(searcher):
    X, y = flat("regression")
    with pytest.raises(InputError, match="too large"):
        search(searcher, X + 100, y, Fussy("raises"), evaluations=4)


@pytest.mark.parametrize("learner", ["forest", "xgboost", "kernel_ridge", "cart", Ridge()], ids=str)
def test_any_learner_can_be_the_scorer(learner):
    X, y = flat("regression", 200, 4)
    found = search("annealing", X, y, learner, sizes=[2], learners=["linear"]).evaluations_
    assert set(found["learner"]) == {learner if isinstance(learner, str) else "Ridge"}
    with_signal = found["features"].map(lambda names: "x0" in names)
    assert found["loss"][with_signal].max() < 0.7 < found["loss"][~with_signal].min()


def test_optuna_searches_learners_and_their_settings():
    X, y = flat("regression")
    params = {"learners": ["linear", "kernel_ridge"], "selection": "top", "members": 4}
    model = search("optuna", X, y, **params)
    assert set(model.evaluations_["learner"]) == {"linear", "kernel_ridge"}
    assert any(member.params for member in model.members_)


@pytest.mark.parametrize("sampler", ["RandomSampler", "nsgaii", optuna.samplers.RandomSampler])
def test_other_samplers_repeat_too(sampler):
    X, y = flat("regression")
    first, again = (
        search("optuna", X, y, search={"sampler": sampler}, evaluations=8) for _ in range(2)
    )
    pd.testing.assert_frame_equal(first.evaluations_, again.evaluations_)
    assert len(first.evaluations_) == 8


def test_a_function_of_the_seed_makes_the_sampler():
    def sampler(seed):
        return optuna.samplers.PartialFixedSampler({"size": 3}, optuna.samplers.RandomSampler(seed))

    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        model = search("optuna", *flat("regression"), search={"sampler": sampler})
    assert set(model.evaluations_["size"]) == {3}


@every_searcher
def test_an_unknown_sampler_is_refused_whether_or_not_its_turn_comes(searcher):
    with pytest.raises(InputError, match="Did you mean 'TPESampler'"):
        search(searcher, *flat("regression"), search={"sampler": "TPESamplr"})
