"""Weighs a stack's base models."""

from dataclasses import replace

import numpy as np

from ....features._utils.arrays import Floats, some_of
from ....features.target import Target
from ...metrics.links import from_margin, to_margin
from ...metrics.losses import curvatures, fitting_loss

#: Few rows cannot settle the weights, so they are drawn towards a prior with this spread. In it, a
#: model's weight falls by a factor of e for each such share by which its loss passes the least.
SPREAD, TOLERANCE = 0.25, 0.06
#: The prior spread of their sum around 1. For classes it sets how confident the blend is.
SUM_SPREAD = 0.05
#: A model of less weight is not worth fitting and running.
LEAST_WEIGHT = 0.04
STEPS, MOST_CELLS = 4, 60_000
#: A row counts half where the models' squared error is this many times their mean one.
OUTLYING = 6


def blend_weights(outputs: Floats, target: Target) -> Floats:
    """Weights for the models' margins that are never negative and minimise the target's loss.

    Each of Newton's steps is a least-squares fit. `outputs` has shape (models, rows, width).
    """
    from scipy.optimize import nnls

    rows, count = some_of(len(target), MOST_CELLS // target.width), len(outputs)
    target, is_number = target.take(rows), target.task == "regression"
    if is_number and target.loss[0] == "squared":
        target = _damped(target, outputs[:, rows])
    margins = np.array([to_margin(target.task, one[rows]) for one in outputs])
    losses = np.array([fitting_loss(target, one) for one in outputs[:, rows]])
    merits = np.exp((losses.min() - losses) / (TOLERANCE * losses.min() or 1))
    truth, prior = target.matrix(), merits / merits.sum()
    weights = prior
    wanted: Floats
    curvature: Floats
    design: Floats
    for _ in range(1 if is_number and target.loss[0] == "squared" else STEPS):
        blended = np.tensordot(weights, margins, 1)
        if is_number:
            # Against errors, the sum of the weights must be 1 exactly.
            design, wanted = margins - truth, np.zeros_like(truth)
            curvature = (target.weights * curvatures(target, blended))[:, None]
            noises = np.sum(design**2 * curvature, axis=(1, 2)) / (target.weights.sum() or 1)
            curvature = curvature / (noises.min() + 1e-12 * noises.mean() or 1)
        else:
            shares = from_margin(target.task, blended)
            curvature = shares * (1 - shares) if target.width == 1 else shares
            centre = (margins * shares).sum(axis=2, keepdims=True) * (target.width > 1)
            design = margins - centre
            wanted = np.tensordot(weights, design, 1) + (truth - shares) / curvature
            curvature = curvature * target.weights[:, None]
        system = (design * np.sqrt(curvature)).reshape(count, -1).T
        tight = 100 * (np.linalg.norm(system) + 100) if is_number else 1 / SUM_SPREAD
        system = np.vstack([system, np.eye(count) / SPREAD, np.full(count, tight)])
        weights = nnls(system, np.r_[(wanted * np.sqrt(curvature)).ravel(), prior / SPREAD, tight])[
            0
        ]
    kept = np.where(weights >= min(LEAST_WEIGHT, weights.max()), weights, 0)
    total = 1.0 if is_number else weights.sum()
    return np.asarray(kept * total / kept.sum()) if kept.any() else prior


def _damped(target: Target, outputs: Floats) -> Target:
    """Weigh down the few rows that all the models miss, or luck on them would set the weights."""
    errors = np.square(outputs[:, :, 0] - target.values).mean(axis=0)
    typical = errors @ target.weights / (target.weights.sum() or 1)
    weights = target.weights / (1 + errors / (OUTLYING * typical or 1))
    return replace(target, weights=weights * target.weights.sum() / (weights.sum() or 1))
