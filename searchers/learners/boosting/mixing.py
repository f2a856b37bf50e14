"""Random weighted sums of columns, on which trees can cut across the axes."""

from typing import TypeAlias

import numpy as np

from ....features._utils.arrays import Floats, Ints, some_of
from ....features._utils.scaling import Scaler, fit_scaler
from ..base import Sample

#: The leading columns that are mixed, and the most of them in one sum.
MIXED, MOST_TERMS = 24, 4
#: The mixed columns, their scaler, and their weights in each sum.
Mixing: TypeAlias = tuple[Ints, Scaler, Floats]


def draw_mixing(sample: Sample, count: int, seed: int) -> Mixing:
    """Each column takes the sign with which it goes with the target, so that the terms add up."""
    rng, sample = np.random.default_rng(seed), sample.take(some_of(len(sample), 5000))
    matrix = sample.inputs.joined()
    chances = np.ones(matrix.shape[1]) if sample.emphasis is None else sample.emphasis**1.5
    columns = np.argsort(-chances, kind="stable")[:MIXED]
    scaler, chances = fit_scaler(matrix[:, columns], "power"), chances[columns]
    deviations = (sample.target.matrix() - sample.prior()) * sample.target.weights[:, None]
    signs = np.sign(scaler.transform(matrix[:, columns]).T @ deviations)
    weights = np.zeros((len(columns), count))
    for place in range(count):
        size = min(len(columns), int(rng.integers(2, MOST_TERMS + 1)))
        terms = rng.choice(len(columns), size, replace=False, p=chances / chances.sum())
        weights[terms, place] = rng.uniform(0.4, 1, size) * signs[terms, place % signs.shape[1]]
    return columns, scaler, weights


def with_mixes(matrix: Floats, mixing: Mixing | None) -> Floats:
    if mixing is None:
        return matrix
    columns, scaler, weights = mixing
    return np.hstack([matrix, scaler.transform(matrix[:, columns]) @ weights], dtype=np.float32)
