"""Ranks the bank's features inside one fold, for pruning and for proposals."""

from dataclasses import replace

import numpy as np

from ...features._utils.arrays import Floats
from ...features._utils.scaling import fit_scaler
from ..learners.base import Inputs, Sample
from ..learners.forest.learner import Forest

#: Past this many columns, a second forest on the leaders sharpens their importance.
LEADERS = 120


def rank_features(sample: Sample, gains: Floats, seed: int) -> Floats:
    """Turn the gains of a forest on the whole bank into shares that are never 0."""
    importance = _shares(gains)
    if len(gains) > len(sample):
        # A forest sees too few of so many columns, and each of them too seldom.
        importance = _shares(importance + _shares(_correlations(sample) ** 4))
    if len(gains) > LEADERS:
        leaders = np.argsort(-importance, kind="stable")[:LEADERS]
        narrowed = replace(sample, inputs=Inputs(sample.inputs.matrix[:, leaders]))
        again = Forest().grow(narrowed, {"leaf": 3, "share": 0.2}, seed + 1)[1].gains
        importance *= 0.25
        importance[leaders] += 0.75 * _shares(again)
    return _shares(importance + 1e-6 / len(gains))


def _shares(values: Floats) -> Floats:
    return np.asarray(values / (values.sum() or 1))


def _correlations(sample: Sample) -> Floats:
    """How far each column goes with the target, in proportion to their correlation."""
    matrix, target = sample.inputs.matrix, sample.target
    deviations = (target.matrix() - sample.prior()) * target.weights[:, None]
    products = fit_scaler(matrix, "plain").transform(matrix).T @ deviations
    return _shares(np.linalg.norm(products, axis=1))
