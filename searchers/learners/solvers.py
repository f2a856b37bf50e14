"""Penalised least squares and logistic regression, with the penalty chosen by validation."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...features._utils.arrays import Floats
from ...features.cv.folds import bounded_rows
from ...features.target import Target
from ..metrics.links import from_margin
from .base import Sample, afford

#: The ratio between neighbouring penalties.
_STEP = 4.0
#: Beyond a few classes: the nominal seconds for each row and class, and the fewest rows a class.
FEW_CLASSES, CELL_COST, CLASS_ROWS = 6, 4e-7, 50


def ridge(
    design: Floats, wanted: Floats, penalty: Floats, sample: Sample, alpha: float
) -> tuple[Floats, Floats]:
    """Return held-out fits (0 outside the scored blocks) and the coefficients for all rows.

    Each block's Gram matrix is computed once, and serves every split and every penalty. The
    search for the penalty's multiplier starts at `alpha`.
    """
    from scipy.linalg import cho_factor, cho_solve

    blocks, weights = sample.blocks, sample.target.weights
    roots = np.sqrt(weights)[:, None]
    grams, moments = [], []
    for block in range(blocks.count):
        rows = blocks.rows(block)
        part = design[rows] * roots[rows]
        grams.append(part.T @ part)
        moments.append(part.T @ (wanted[rows] * roots[rows]))

    def solve(training_blocks: tuple[int, ...], multiplier: float) -> Floats:
        system = sum((grams[block] for block in training_blocks), multiplier * penalty)
        system.flat[:: len(system) + 1] += 1e-10 * np.trace(system) / len(system)
        factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
        right = sum((moments[block] for block in training_blocks), np.zeros_like(moments[0]))
        return np.asarray(cho_solve(factor, right, check_finite=False))

    parts = {block: design[blocks.rows(block)] for block in sample.scored}

    @cache
    def held_out(multiplier: float) -> Floats:
        fits = np.zeros_like(wanted)
        for block, part in parts.items():
            fits[blocks.rows(block)] = part @ solve(blocks.training_blocks(block), multiplier)
        return fits

    best = descend(lambda at: float(weights @ np.square(held_out(at) - wanted).sum(axis=1)), alpha)
    return held_out(best), solve(tuple(range(blocks.count)), best)


def descend(loss: Callable[[float], float], start: float, steps: int = 6) -> float:
    """Walk from a penalty by whole factors, upwards first, for as long as the loss falls."""
    at, best = cache(lambda step: loss(start * _STEP**step)), 0
    for direction in (1, -1):
        while abs(best) < steps and at(best + direction) < at(best):
            best += direction
    return float(start * _STEP**best)


def logistic(
    design: Floats, target: Target, offset: Floats, penalties: Floats, effort: float
) -> Floats:
    """Return the coefficients, of shape (columns, width), of a binary or softmax regression.

    With many classes, it learns from as many rows as the `effort` affords.
    """
    from scipy.linalg import solve_triangular
    from scipy.optimize import minimize

    if target.width > FEW_CLASSES:
        limit = afford(effort, CELL_COST * target.width, CLASS_ROWS * target.width, len(target))
        rows, target = bounded_rows(target, limit, np.random.default_rng(0))
        design, offset = design[rows], offset[rows]
    truth, weights = target.matrix(), target.weights[:, None]
    # In these coordinates the loss is nearly round, and few steps reach its minimum.
    curvature = 0.1 * design.T @ (design * weights) + np.diag(penalties)
    whiten = solve_triangular(np.linalg.cholesky(curvature), np.eye(len(penalties)), lower=True).T

    def objective(flat: Floats) -> tuple[float, Floats]:
        coefficients = whiten @ flat.reshape(-1, target.width)
        shares = from_margin(target.task, design @ coefficients + offset)
        right = (shares * truth).sum(axis=1) if target.width > 1 else 1 - abs(truth - shares)[:, 0]
        pull = penalties[:, None] * coefficients
        loss = np.sum(pull * coefficients) / 2 - np.log(right + 1e-15) @ target.weights
        return loss, (whiten.T @ (design.T @ ((shares - truth) * weights) + pull)).ravel()

    start = np.zeros(len(penalties) * target.width)
    options = {"maxiter": 40, "gtol": 0.02}
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    return np.asarray(whiten @ found.x.reshape(-1, target.width))


def with_intercept(*parts: Floats) -> Floats:
    return np.hstack([*parts, np.ones((len(parts[0]), 1))])
