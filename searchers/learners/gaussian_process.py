"""A Gaussian process with a fitted length for each column. It is exact where the effort allows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...features._utils.arrays import Floats
from .base import BaseSpec, Chooser, Params, Sample
from .kernel_ridge import (
    CHUNK_ROWS,
    KernelRidge,
    Solution,
    distances_from,
    negated_squares,
    on_landmarks,
    similarity,
)
from .patches import OVERLAP, cut_patches

#: The share of the effort that goes into the hyperparameters, and their steps of gradient ascent.
TUNING, STEPS = 0.45, 30
MOST_EXACT = 8000
#: A model in patches stores all its rows, so they are bounded too.
FEWEST_PATCHED, MOST_PATCHED, PATCH_SIZES = 1000, 100_000, np.arange(256, 1201, 16)
#: The least effort for each row that allows patches. The smallest take five times as much.
PATCH_ROW = 5e-6
#: The prior spread of the lengths' logarithms around their start, with up to so many columns. More
#: lengths would fit noise, and so would those of classes, whose labels tell less.
LENGTH_SPREAD, FEW_COLUMNS = 1.2, 16


class Hyperparameters(NamedTuple):
    """`linear` and `noise` are variances, as multiples of the kernel's."""

    stretch: Floats
    smoothness: float
    linear: float
    noise: float


class GaussianProcess(KernelRidge):
    """A Matérn kernel plus a linear one, tuned for the marginal likelihood of batches of rows.

    With `local`, a batch is a row and its neighbours, which show the kernel at short range.
    A long table is then solved in patches, and not on landmarks.
    """

    name, row_cost = "gaussian_process", 6e-6
    too_slow_for_subsets = True
    base_models = (
        BaseSpec({}, 0.16, 100, 0.5),
        BaseSpec({"local": True}, 0.14, 100, 0.3, plain=True, unskews=True),
    )

    def suggest(self, trial: Chooser) -> Params:
        return {}

    def solve(
        self, scaled: Floats, wanted: Floats, sample: Sample, params: Params, seed: int
    ) -> Solution:
        local = params.get("local", False)
        found = _tune(scaled, wanted, sample, local, seed)
        sample, rows = replace(sample, effort=(1 - TUNING) * sample.effort), len(sample)
        if not sample.blocks.forward:
            if rows <= MOST_EXACT and _solving_cost(rows) <= 2.5 * sample.effort:
                return _exact(scaled, wanted, sample, found)
            if local and FEWEST_PATCHED < rows <= min(MOST_PATCHED, sample.effort / PATCH_ROW):
                return _in_patches(scaled, wanted, sample, found, seed)
        return on_landmarks(
            scaled, found.stretch, found.smoothness, wanted, sample, found.noise, seed
        )


def _solving_cost(rows: Any) -> Any:
    """Nominal seconds to fill and invert a kernel matrix."""
    return rows**2 * (1e-8 + rows * 1.2e-11)


def _inverse(matrix: Floats) -> Floats:
    """Invert a positive definite matrix in its own precision. Only the upper triangle is filled."""
    from scipy.linalg import get_lapack_funcs

    factorise, invert = get_lapack_funcs(("potrf", "potri"), (matrix,))
    factor, failed = factorise(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")
    return np.asarray(invert(factor, lower=True, overwrite_c=True)[0].T)


def _tune(
    scaled: Floats, wanted: Floats, sample: Sample, local: bool, seed: int
) -> Hyperparameters:
    """Climb the marginal likelihood by Adam, on fresh rows at each step."""
    from scipy.special import expit

    emphasis = np.ones(scaled.shape[1]) if sample.emphasis is None else sample.emphasis
    prior = np.r_[0.5 * np.log(0.5 * emphasis / emphasis.sum()), 1.0, -2.0, -0.5]
    spread = LENGTH_SPREAD * min(1, FEW_COLUMNS / len(emphasis)) ** 0.75
    spread *= 1 if sample.target.task == "regression" else 0.5
    sizes = np.arange(64, 1500, 16)
    size = sizes[STEPS * 1.8 * _solving_cost(sizes) <= TUNING * sample.effort].max(initial=64)
    weights, rng = sample.target.weights, np.random.default_rng(seed)
    usable = np.flatnonzero(weights) if weights.any() else np.arange(len(weights))
    at, mean, square = prior.copy(), np.zeros_like(prior), np.zeros_like(prior)
    for step in range(1, STEPS + 1):
        found = Hyperparameters(np.exp(at[:-3]), expit(at[-3]), np.exp(at[-2]), np.exp(at[-1]))
        rows = rng.permutation(usable)[: MOST_EXACT if local else size]
        if len(rows) > size:
            distances = np.square(scaled[rows] - scaled[rows[0]]) @ found.stretch**2
            rows = rows[np.argsort(distances, kind="stable")[:size]]
        slope = _slope(scaled[rows] * found.stretch, wanted[rows], found)
        slope -= (
            (at - prior)
            / np.r_[np.full(len(at) - 3, spread), 2, 2, 4] ** 2
            * len(rows)
            / len(usable)
        )
        mean, square = 0.7 * mean + 0.3 * slope, 0.9 * square + 0.1 * slope**2
        rate = 0.5 * min(1, 2.2 * (1 - step / (STEPS + 1)))
        at += rate * mean / (1 - 0.7**step) / (np.sqrt(square / (1 - 0.9**step)) + 1e-3)
        at = at.clip(prior - 7, prior + 4)
    return Hyperparameters(np.exp(at[:-3]), float(expit(at[-3])), np.exp(at[-2]), np.exp(at[-1]))


def _slope(points: Floats, wanted: Floats, found: Hyperparameters) -> Floats:
    """The gradient of the log likelihood, with the kernel's variance at its best value.

    It is taken with respect to the logarithms of the stretches, the logit of the smoothness, and
    the logarithms of the linear part and the noise.
    """
    count, smoothness = len(points), found.smoothness
    distances = distances_from(negated_squares(points, points))
    decay, products = np.exp(-distances.clip(max=30)), found.linear * (points @ points.T)
    matrix = (1 + smoothness * distances) * decay + products
    matrix.flat[:: count + 1] += found.noise
    inverse = _inverse(matrix)
    inverse += np.triu(inverse, 1).T
    solved = inverse @ wanted
    variance = np.sum(solved * wanted) / wanted.size or 1.0
    # The slope along any parameter is the sum of this times the kernel's derivative.
    pull = (solved @ solved.T / variance - wanted.shape[1] * inverse) / 2
    damped = pull * decay
    radial = damped * ((smoothness - 1) / (distances + 1e-4) - smoothness)
    linear = 2 * found.linear * np.sum(points * (pull @ points), axis=0)
    lengths = 2 * (radial.sum(axis=1) @ points**2 - np.sum(points * (radial @ points), axis=0))
    by_smoothness = np.vdot(damped, distances) * smoothness * (1 - smoothness)
    return np.append(
        lengths + linear, [by_smoothness, linear.sum() / 2, found.noise * np.trace(pull)]
    )


def _exact(scaled: Floats, wanted: Floats, sample: Sample, found: Hyperparameters) -> Solution:
    """One inverse gives the fit to all the rows, and each block's fit from the other blocks."""
    from scipy.linalg import get_blas_funcs, solve

    landmarks = (scaled * found.stretch).astype(np.float32)
    points, count = landmarks.astype(np.float64), len(scaled)
    matrix = np.empty((count, count), np.float32 if count > 1200 else np.float64)
    for start in range(0, count, CHUNK_ROWS):
        part = points[start : start + CHUNK_ROWS]
        own = similarity(part, points[start:], found.smoothness)
        matrix[start : start + CHUNK_ROWS, start:] = own + found.linear * (part @ points[start:].T)
    rounding = 8 * np.finfo(matrix.dtype).eps * np.trace(matrix)
    matrix.flat[:: count + 1] += found.noise / (sample.target.weights + 1e-6) + rounding
    inverse = _inverse(matrix)
    solved = get_blas_funcs("symm", (inverse,))(1.0, inverse.T, wanted, lower=True).astype(float)
    scores = np.zeros_like(wanted)
    for rows in filter(len, map(sample.blocks.rows, sample.scored)):
        own = inverse[np.ix_(rows, rows)].astype(np.float64)
        scores[rows] = wanted[rows] - solve(own, solved[rows], assume_a="pos", check_finite=False)
    coefficients = np.vstack([solved, found.linear * points.T @ solved, np.zeros(wanted.shape[1])])
    return Solution(scores, found.stretch, landmarks, coefficients, found.smoothness)


def _in_patches(
    scaled: Floats, wanted: Floats, sample: Sample, found: Hyperparameters, seed: int
) -> Solution:
    """Solve each patch exactly. The cost grows only in proportion to the rows."""
    costs = OVERLAP * len(scaled) / PATCH_SIZES * _solving_cost(PATCH_SIZES)
    affordable = (costs <= sample.effort) & (len(scaled) > OVERLAP * PATCH_SIZES)
    size, points = int(PATCH_SIZES[affordable].max(initial=PATCH_SIZES[0])), scaled * found.stretch
    patches, homes = cut_patches(points, size, seed)
    scores, coefficients = np.zeros_like(wanted), []
    for patch, rows in enumerate(patches[1]):
        own, at_home = _exact(scaled[rows], wanted[rows], sample.take(rows), found), homes == patch
        # Rows that a crowded patch has no room for are mostly copies of those that it holds.
        scores[at_home] = own.scores[at_home[rows]].mean(axis=0)
        scores[rows[at_home[rows]]] = own.scores[at_home[rows]]
        coefficients.append(own.coefficients)
    landmarks = points.astype(np.float32)
    return Solution(
        scores, found.stretch, landmarks, np.array(coefficients), found.smoothness, patches
    )
