"""Kernel ridge regression on a bounded number of landmark rows (Nyström's approximation)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...features._utils.arrays import Floats
from ...features._utils.scaling import SCALINGS, Scaler, fit_scaler
from ...features.target import Task
from ..metrics.links import from_margin
from .base import BaseSpec, Chooser, Inputs, Learner, Params, Sample, Validation
from .linear import FREE
from .patches import Patches, nearest_centres
from .solvers import logistic, ridge, with_intercept

FEWEST_LANDMARKS, MOST_LANDMARKS = 48, 2000
#: The landmarks in all of an ensemble's models that only correct the summary.
CORRECTING_LANDMARKS = 3600
#: Bounds the memory of the kernel matrix.
MOST_CELLS = 30_000_000
#: Rows predicted at a time, so that their kernel matrix stays in the cache.
CHUNK_ROWS = 384


@dataclass(frozen=True)
class KernelState:
    """`calibration` takes least-squares scores to margins. `smoothness` is as in `similarity`.

    With `patches` of the landmarks, each has coefficients of its own.
    """

    task: Task
    scaler: Scaler
    stretch: Floats
    landmarks: Floats
    coefficients: Floats
    calibration: Floats
    smoothness: float | None = None
    patches: Patches | None = None


class Solution(NamedTuple):
    """Cross-fitted `scores`, and `coefficients` for the landmarks, columns and a constant."""

    scores: Floats
    stretch: Floats
    landmarks: Floats
    coefficients: Floats
    smoothness: float | None
    patches: Patches | None = None


class KernelRidge(Learner):
    """A Gaussian kernel plus a linear one. A feature drawn twice counts twice in the distance.

    `gamma` is the kernel's sharpness: typical rows are exp(-gamma) alike.
    """

    name, column_cost, row_cost, sizes_itself = "kernel_ridge", 1e-7, 3e-6, True
    base_models: tuple[BaseSpec, ...] = (BaseSpec({"gamma": 0.5}, 0.1, 200, 0.3),)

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
        offset = inputs.offset()
        wanted = target.matrix() - (0 if inputs.summary is None else from_margin(task, offset))
        mean = np.average(wanted, 0, target.weights)
        found = self.solve(scaler.transform(inputs.joined()), wanted - mean, sample, params, seed)
        calibration = np.vstack([np.eye(target.width), mean])
        if task != "regression":
            rows = sample.is_scored()
            penalties = np.append(np.full(target.width, 0.02), FREE)
            seen = with_intercept(found.scores[rows])
            calibration = logistic(seen, target.take(rows), offset[rows], penalties, sample.effort)
        state = KernelState(task, scaler, *found[1:4], calibration, *found[4:])
        predictions = from_margin(task, with_intercept(found.scores) @ calibration + offset)
        return Validation(predictions, [state], params)

    def solve(
        self, scaled: Floats, wanted: Floats, sample: Sample, params: Params, seed: int
    ) -> Solution:
        """Fit centred targets by least squares."""
        emphasis = np.ones(scaled.shape[1]) if sample.emphasis is None else sample.emphasis
        stretch = np.sqrt(emphasis * params.get("gamma", 1.0) / (2 * emphasis.sum()))
        alpha = 1.0 if sample.inputs.summary is None else 16.0
        return on_landmarks(scaled, stretch, None, wanted, sample, alpha, seed)

    def predict(self, state: KernelState, inputs: Inputs) -> Floats:
        # In double precision, a row scores the same alone and in any batch.
        points = state.scaler.transform(inputs.joined()) * state.stretch
        if state.patches is None:
            scores = _scores(points, state.landmarks, state.coefficients, state.smoothness)
        else:
            centres, held = state.patches
            homes = nearest_centres(points, centres)
            scores = np.empty((len(points), state.coefficients.shape[-1]))
            for patch in np.unique(homes):
                rows, given = homes == patch, (state.coefficients[patch], state.smoothness)
                scores[rows] = _scores(points[rows], state.landmarks[held[patch]], *given)
        return from_margin(state.task, with_intercept(scores) @ state.calibration + inputs.offset())


def _scores(
    points: Floats, landmarks: Floats, coefficients: Floats, smoothness: float | None
) -> Floats:
    count, landmarks = len(landmarks), landmarks.astype(np.float64)
    scores = with_intercept(points) @ coefficients[count:]
    for start in range(0, len(points), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        scores[rows] += similarity(points[rows], landmarks, smoothness) @ coefficients[:count]
    return np.asarray(scores)


def on_landmarks(
    scaled: Floats,
    stretch: Floats,
    smoothness: float | None,
    wanted: Floats,
    sample: Sample,
    alpha: float,
    seed: int,
) -> Solution:
    """Solve with as many landmarks as the effort affords, and a penalty near `alpha`."""
    points = (scaled * stretch).astype(np.float32)
    chosen = np.random.default_rng(seed).permutation(len(sample))[: _landmarks(sample)]
    design = with_intercept(similarity(points, points[chosen], smoothness), points)
    penalty = np.diag(np.append(np.ones(design.shape[1] - 1), 0))
    landmarks = points[chosen].astype(np.float64)
    penalty[: len(chosen), : len(chosen)] = similarity(landmarks, landmarks, smoothness)
    # The design is computed in single precision, and the system must stay positive definite.
    penalty[range(len(chosen)), range(len(chosen))] += 1e-3
    scores, coefficients = ridge(design, wanted, penalty, sample, alpha)
    return Solution(scores, stretch, points[chosen], coefficients, smoothness)


def _landmarks(sample: Sample) -> int:
    """The most landmarks whose kernel, Gram matrices and factorisations fit in the effort."""
    most = MOST_LANDMARKS
    if sample.inputs.summary is not None:
        most = min(most, max(FEWEST_LANDMARKS, CORRECTING_LANDMARKS // sample.company))
    counts = np.arange(FEWEST_LANDMARKS, most + 1, 16)
    size, solves = counts + sample.inputs.matrix.shape[1], 4 * len(sample.scored) + 1
    cost = len(sample) * size * (12e-9 + size * 2.5e-11) + solves * size**2 * (4e-9 + size * 1e-11)
    fitting = counts[(cost <= sample.effort) & (counts * len(sample) <= MOST_CELLS)]
    return int(fitting.max(initial=counts[0]))


def similarity(points: Floats, landmarks: Floats, smoothness: float | None) -> Floats:
    """The kernel at each distance r: exp(-r²), or with a `smoothness`, (1 + smoothness r) exp(-r).

    A smoothness of 0 is Matérn's kernel of order 1/2, and 1 is that of order 3/2.
    """
    exponents = negated_squares(points, landmarks)
    if smoothness is not None:
        exponents = np.negative(distances_from(exponents), out=exponents)
    if exponents.dtype == np.float32:
        # The floor keeps denormal numbers, which are very slow, out of later products.
        exponents.clip(-30, 0, out=exponents)
    factor = 1 - smoothness * exponents if smoothness else 1
    return np.asarray(np.multiply(np.exp(exponents, out=exponents), factor, out=exponents))


def negated_squares(points: Floats, landmarks: Floats) -> Floats:
    """Minus the squared distances. Two more columns let one product give them whole."""
    ours, theirs = (np.square(side).sum(axis=1, keepdims=True) for side in (points, landmarks))
    return np.asarray(
        np.hstack([points, ours, np.ones_like(ours)])
        @ np.hstack([2 * landmarks, -np.ones_like(theirs), -theirs]).T
    )


def distances_from(negated: Floats) -> Floats:
    """Take roots in place. If rounding parted equal rows, a kernel matrix might not factorise."""
    np.subtract(-1e-8, negated, out=negated)
    return np.sqrt(negated.clip(min=0, out=negated), out=negated)
