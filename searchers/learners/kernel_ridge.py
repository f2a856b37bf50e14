"""Kernel ridge regression on a bounded number of landmark rows (Nyström's approximation)."""

from dataclasses import dataclass

import numpy as np

from ...features._utils.arrays import Floats
from ...features._utils.scaling import SCALINGS, Scaler, fit_scaler
from ...features.target import Task
from ..metrics.links import from_margin
from .base import BaseSpec, Chooser, Inputs, Learner, Params, Sample, Validation
from .linear import FREE
from .solvers import logistic, ridge, with_intercept

MOST_LANDMARKS = 2000
#: Bounds the memory of the kernel matrix.
MOST_CELLS = 30_000_000
#: Rows predicted at a time, so that their kernel matrix stays in the cache.
CHUNK_ROWS = 384


@dataclass(frozen=True)
class KernelState:
    """`calibration` takes least-squares scores to margins."""

    task: Task
    scaler: Scaler
    stretch: Floats
    landmarks: Floats
    coefficients: Floats
    calibration: Floats


class KernelRidge(Learner):
    """A Gaussian kernel plus a linear one. A feature drawn twice counts twice in the distance.

    `gamma` is the kernel's sharpness: typical rows are exp(-gamma) alike.
    """

    name, cell_cost = "kernel_ridge", 0
    base_models = (
        BaseSpec({"gamma": 0.5}, 0.16, 200, 0.3),
        BaseSpec({"gamma": 1.2}, 0.16, 30, 1.2),
    )

    def suggest(self, trial: Chooser) -> Params:
        return {
            "gamma": trial.suggest_float("kernel_ridge.gamma", 0.4, 6, log=True),
            "scaling": trial.suggest_categorical("kernel_ridge.scaling", SCALINGS),
        }

    def fit(self, sample: Sample, params: Params, seed: int) -> KernelState:
        state: KernelState = self.validate(sample, params, seed).states[0]
        return state

    def validate(self, sample: Sample, params: Params, seed: int) -> Validation:
        target, inputs, task = sample.target, sample.inputs, sample.target.task
        scaler = fit_scaler(inputs.joined(), params.get("scaling", "power"))
        scaled = scaler.transform(inputs.joined())
        emphasis = np.ones(scaled.shape[1]) if sample.emphasis is None else sample.emphasis
        stretch = np.sqrt(emphasis * params.get("gamma", 1.0) / (2 * emphasis.sum()))
        points = (scaled * stretch).astype(np.float32)
        chosen = np.random.default_rng(seed).permutation(len(sample))[: _landmarks(sample)]
        design = with_intercept(_similarity(points, points[chosen]), points)

        penalty = np.diag(np.append(np.ones(design.shape[1] - 1), 0))
        penalty[: len(chosen), : len(chosen)] = design[chosen, : len(chosen)]
        # The kernel is computed in single precision, and must stay positive definite.
        penalty[range(len(chosen)), range(len(chosen))] += 1e-3
        offset = inputs.offset()
        wanted = target.matrix() - (0 if inputs.summary is None else from_margin(task, offset))
        mean = np.average(wanted, 0, target.weights)
        alpha = 1.0 if inputs.summary is None else 16.0
        scores, coefficients = ridge(design, wanted - mean, penalty, sample, alpha)

        calibration = np.vstack([np.eye(target.width), mean])
        if task != "regression":
            rows = sample.is_scored()
            penalties = np.append(np.full(target.width, 0.02), FREE)
            seen = with_intercept(scores[rows])
            calibration = logistic(seen, target.take(rows), offset[rows], penalties)
        state = KernelState(task, scaler, stretch, points[chosen], coefficients, calibration)
        predictions = from_margin(task, with_intercept(scores) @ calibration + offset)
        return Validation(predictions, [state], params)

    def predict(self, state: KernelState, inputs: Inputs) -> Floats:
        # In double precision, a row scores the same alone and in any batch.
        points = state.scaler.transform(inputs.joined()) * state.stretch
        count, landmarks = len(state.landmarks), state.landmarks.astype(np.float64)
        scores = with_intercept(points) @ state.coefficients[count:]
        for start in range(0, len(points), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            scores[rows] += _similarity(points[rows], landmarks) @ state.coefficients[:count]
        return from_margin(state.task, with_intercept(scores) @ state.calibration + inputs.offset())


def _landmarks(sample: Sample) -> int:
    """The most landmarks whose kernel, Gram matrices and factorisations fit in the effort."""
    counts = np.arange(48, MOST_LANDMARKS + 1, 16)
    size, solves = counts + sample.inputs.matrix.shape[1], 4 * len(sample.scored) + 1
    cost = len(sample) * size * (12e-9 + size * 2.5e-11) + solves * size**2 * (4e-9 + size * 1e-11)
    fitting = counts[(cost <= sample.effort) & (counts * len(sample) <= MOST_CELLS)]
    return int(fitting.max(initial=counts[0]))


def _similarity(points: Floats, landmarks: Floats) -> Floats:
    """exp(-squared distance). Two more columns let one product give the whole exponent."""
    ours, theirs = (np.square(side).sum(axis=1, keepdims=True) for side in (points, landmarks))
    exponents = (
        np.hstack([points, ours, np.ones_like(ours)])
        @ np.hstack([2 * landmarks, -np.ones_like(theirs), -theirs]).T
    )
    if exponents.dtype == np.float32:
        # The floor keeps denormal numbers, which are very slow, out of later products.
        exponents.clip(-30, 0, out=exponents)
    return np.asarray(np.exp(exponents, out=exponents))
