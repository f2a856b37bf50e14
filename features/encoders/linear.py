"""A regularised linear score, solved for several sets of training rows at once.

The fits share one matrix, so a pass over it serves them all. Each fit has its own column of weights
and of labels, both 0 outside its training rows. No step mixes columns or stops early, so no fit
depends on another's labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._utils.arrays import Floats, Ints, Matrix
from ..target import Target
from .responses import response_names

#: With more classes than these add up to, scores are for groups of classes: those that leave the
#: same remainder. Grouping by frequency would let held-out labels choose the outputs.
MODULI = (9, 11)
#: The curvature of squared error that gives a number about as much smoothing as a class gets.
REGRESSION_CURVATURE = 0.125


def _goals(target: Target) -> Floats:
    """What to predict, of shape (rows, outputs), with a bounded number of outputs."""
    if target.width <= sum(MODULI):
        return target.matrix()
    return np.hstack([np.eye(modulus)[target.values % modulus] for modulus in MODULI])


@dataclass(frozen=True)
class LinearScore:
    """Logistic regression for each class, or ridge regression for a number.

    The matrix is CSR or dense, finite, with rows of about unit length. Scores are log-odds, or
    in the target's units, less their mean over the training rows. An intercept would leak: it is
    lowest for the held-out block whose labels are highest.

    Attributes:
        variance: The prior variance of a coefficient, which is scikit-learn's `C`. Being a prior,
            it suits any number of rows.
        bayes: Give more of that variance to columns that separate the labels on their own, by
            their naive Bayes log-ratio. The matrix must not be negative.
        steps: Conjugate-gradient steps, each of two passes over the matrix.
    """

    variance: float = 4.0
    bayes: bool = False
    steps: int = 16

    def outputs(self, name: str, target: Target) -> list[str]:
        return response_names(name, target, sum(MODULI), "class group")

    def fit(self, matrix: Matrix, target: Target, training_rows: Sequence[Ints]) -> list[Floats]:
        """Return arrays of shape (outputs, columns + 1): coefficients, then an offset."""
        design = _with_intercept(matrix)
        weights = np.zeros((len(target), len(training_rows)), np.float32)
        for fit, rows in enumerate(training_rows):
            weights[rows, fit] = target.weights[rows] / (target.weights[rows].mean() or 1)
        squares = _mapped(design, np.square).T @ weights
        sums = design.T @ weights
        means = sums / np.maximum(sums[-1], 1)
        logistic = target.task != "regression"
        fitted = []
        for goal in _goals(target).T:
            labels, scales = _spread(goal, training_rows, logistic)
            variances = np.full_like(sums, self.variance)
            if self.bayes:
                variances *= _log_ratios(design, labels if logistic else labels > 0, weights) ** 2
            variances[-1] = 100
            solved = _solve(design, labels, weights, variances, squares, logistic, self.steps)
            solved[-1] = -_dots(means[:-1], solved[:-1])
            fitted.append(solved.T * scales[:, None])
        return [np.array(outputs) for outputs in zip(*fitted, strict=True)]

    def apply(self, state: Floats, matrix: Matrix) -> Floats:
        if sparse.issparse(matrix):
            scores = matrix @ state[:, :-1].T
        else:
            # BLAS would round a row differently in batches of different sizes.
            scores = np.einsum("rc,oc->ro", np.ascontiguousarray(matrix, float), state[:, :-1])
        return np.asarray(scores + state[:, -1])

    def leading(self, state: Floats) -> Floats:
        """The coefficients; with several classes, each column's greatest."""
        return np.asarray(state[:, :-1].max(axis=0))


def _with_intercept(matrix: Matrix) -> Matrix:
    ones = np.ones((matrix.shape[0], 1), np.float32)
    if sparse.issparse(matrix):
        parts = [sparse.csr_array(matrix), sparse.csr_array(ones)]
        if matrix.shape[0] < matrix.shape[1]:
            # A product then jumps about only in the shorter of its two arrays, which stays cached.
            return sparse.hstack([part.tocsc() for part in parts], "csc", np.float32)
        return sparse.hstack(parts, format="csr", dtype=np.float32)
    return np.hstack([matrix, ones], dtype=np.float32)


def _mapped(design: Matrix, function: np.ufunc) -> Matrix:
    """Apply a function that keeps 0, without copying a sparse matrix's indices."""
    if sparse.issparse(design):
        values = function(design.data)
        return type(design)((values, design.indices, design.indptr), design.shape)
    return function(design)


def _spread(goal: Floats, training_rows: Sequence[Ints], logistic: bool) -> tuple[Floats, Floats]:
    """Return a column of labels for each fit, and its scale. Numbers are trimmed and scaled."""
    labels = np.zeros((len(goal), len(training_rows)), np.float32)
    scales = np.ones(len(training_rows))
    for fit, rows in enumerate(training_rows):
        values = goal[rows]
        if not logistic:
            low, high = np.quantile(values, [0.002, 0.998])
            values = values.clip(low, high) if low < high else values
            values = values - values.mean()
            scales[fit] = np.abs(values).max() or 1
        labels[rows, fit] = values / scales[fit]
    return labels, scales


def _log_ratios(design: Matrix, positive: Matrix, weights: Floats) -> Floats:
    """How much commoner each column is in positive rows, with one row's worth of smoothing."""
    present = _mapped(design, np.sign)
    counts = [present.T @ (weights * side) + 1 for side in (positive, 1 - positive)]
    shares = [count / count[:-1].sum(axis=0) for count in counts]
    return np.asarray(np.log(shares[0] / shares[1]), np.float32)


def _solve(
    design: Matrix,
    labels: Floats,
    weights: Floats,
    variances: Floats,
    squares: Floats,
    logistic: bool,
    steps: int,
) -> Floats:
    """Minimise each column's penalised loss by preconditioned Polak-Ribiere conjugate gradients."""
    penalties = 1 / np.maximum(variances, 1e-6)
    inverse = 1 / (penalties + REGRESSION_CURVATURE * squares)
    solved = np.zeros_like(penalties)
    if logistic:
        solved[-1] = np.log((_dots(weights, labels) + 1) / (_dots(weights, 1 - labels) + 1))
    inside = weights > 0
    scores = np.zeros_like(labels) + solved[-1]
    direction, previous = np.zeros_like(solved), np.zeros_like(solved)
    last: Floats = np.full_like(solved[-1], np.inf)
    errors, curvatures = _derivatives(scores, labels, weights, logistic)
    for _ in range(steps):
        gradient = design.T @ errors
        gradient += penalties * solved
        scaled = gradient * inverse
        size = _dots(gradient, scaled)
        direction *= np.maximum((size - _dots(previous, scaled)) / last, 0)
        direction -= scaled
        previous, last = gradient, size + 1e-20
        moves = design @ direction
        moves *= inside
        pull = penalties * direction
        slope, bend = _dots(pull, solved), _dots(pull, direction)
        reach = np.abs(moves).max(axis=0) + 1e-20
        length = np.zeros_like(slope)
        for _ in range(2 if logistic else 1):
            step = -(_dots(errors, moves) + slope + length * bend) / (
                np.einsum("rl,rl,rl->l", curvatures, moves, moves) + bend + 1e-20
            )
            if logistic:
                # The longest step that cannot overshoot, however the curvature grows on the way.
                step = np.sign(step) * np.log1p(np.abs(step) * reach) / reach
            length += step
            scores += step * moves
            errors, curvatures = _derivatives(scores, labels, weights, logistic)
        solved += length * direction
    return solved


def _derivatives(
    scores: Floats, labels: Floats, weights: Floats, logistic: bool
) -> tuple[Floats, Floats]:
    if not logistic:
        curvatures = REGRESSION_CURVATURE * weights
        return curvatures * (scores - labels), curvatures
    # In place, since on large tables a new array costs more than the arithmetic.
    chances = 0.5 * scores
    np.tanh(chances, out=chances)
    chances += 1
    chances *= 0.5
    curvatures = 1 - chances
    curvatures *= chances
    curvatures *= weights
    errors = np.subtract(chances, labels, out=chances)
    errors *= weights
    return errors, curvatures


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("rl,rl->l", first, second))
