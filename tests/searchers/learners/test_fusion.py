"""Fused models predict what each one's own learner does."""

from dataclasses import replace

import numpy as np
import pytest

from covey.features.cv.crossfit import Blocks
from covey.features.target import Target
from covey.searchers.learners.base import Inputs, Sample
from covey.searchers.learners.catalog import BUILT_IN
from covey.searchers.learners.fused.fusion import Fusion, Part
from covey.searchers.runtime.workers import Workers

RECIPES = [
    ("boosting", {"leaves": 4}),
    ("boosting", {"leaves": 40, "leaf": 1.0}),
    ("boosting", {"mixes": 7}),
    ("forest", {"leaf": 2}),
    ("forest", {"leaf": 1, "random_cuts": True}),
    ("linear", {"scaling": "rank", "squares": True}),
    ("linear", {"scaling": "power"}),
    ("kernel_ridge", {"scaling": "rank"}),
    ("kernel_ridge", {"scaling": "power"}),
    ("gaussian_process", {}),
    ("neighbours", {}),
]


def table(rows, rng):
    """Skewed, signed, repeating, constant and blank columns, with holes."""
    normal = rng.normal(size=(4, rows))
    columns = [normal[0], np.exp(2 * normal[1]), -(normal[2] ** 2), normal[3].round()]
    matrix = np.column_stack([*columns, np.ones(rows), np.full(rows, np.nan)]).astype(np.float32)
    matrix[:, :2][rng.random((rows, 2)) < 0.15] = np.nan
    return matrix, normal.sum(axis=0) + 2 * np.isnan(matrix[:, 0])


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression", "tweedie"])
def test_fused_models_agree_with_their_learners_in_any_batch(kind):
    rng = np.random.default_rng(0)
    matrix, signal = table(1001, rng)
    weights = np.ones(len(signal))
    target = {
        "binary": Target("binary", (signal > 0).astype(int), weights, [0, 1]),
        "multiclass": Target("multiclass", np.digitize(signal, [-1, 1]), weights, [0, 1, 2]),
        "regression": Target("regression", signal, weights, []),
        "tweedie": Target("regression", np.exp(signal / 3), weights, [], ("tweedie", 1.5)),
    }[kind]
    summary = rng.random((len(signal), target.width)) + 0.5
    whole = Sample(Inputs(matrix), target, Blocks(np.arange(len(signal)) % 2), (0, 1), effort=0.01)
    parts = []
    for seed, (name, params) in enumerate(RECIPES):
        for given in (None, summary):
            columns = np.append(rng.permutation(6)[:5], 0)
            sample = replace(whole, inputs=Inputs(matrix[:, columns], given))
            states = BUILT_IN[name].validate(sample, params, seed).states
            parts.append(Part(BUILT_IN[name], states, columns, given is not None))

    new = table(1900, rng)[0]
    new[:3], new[3:300] = np.array([[np.nan], [1e18], [-1e18]]), matrix[3:300]
    rows = Inputs(new, rng.random((len(new), target.width)) + 0.5)
    fusion = Fusion(parts)
    found = fusion.outputs(rows, Workers(2))
    for (learner, states, columns, with_summary), ours in zip(parts, found, strict=True):
        own = Inputs(new[:, columns], rows.summary if with_summary else None)
        np.testing.assert_allclose(ours, learner.predict_mean(states, own), 1e-7, 1e-8)
    for some in (slice(1850, 1851), slice(3), slice(10, 14), slice(258)):
        np.testing.assert_allclose(
            fusion.outputs(rows.take(some), Workers(1)), found[:, some], 1e-12
        )
