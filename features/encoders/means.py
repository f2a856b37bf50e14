"""Encoders over values: what the labels of the rows that hold a value say about it.

Their matrix is CSR, of shape (rows, values). An entry says how much of the row is that value:
1 for a row's category, or a value's share of an entity's events.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from .._utils.arrays import Floats, Ints, Matrix, ratio_or_zero
from ..target import Target
from .responses import centred_responses, response_names

#: Bounds on the number of average rows that are mixed into each value's mean.
SMOOTHING = (2.0, 50.0)
#: Standard errors by which a blacklisted value's positive rate exceeds the overall rate.
BLACKLIST_MARGIN = 2.0


def one_hot(codes: Ints, width: int) -> Matrix:
    """Return CSR (rows, width) with a 1 at each row's code. A negative code leaves it empty."""
    known = codes >= 0
    starts = np.concatenate([[0], np.cumsum(known)])
    ones = np.ones(starts[-1], np.float32)
    return sparse.csr_array((ones, codes[known], starts), shape=(len(codes), width))


@dataclass(frozen=True)
class TargetMean:
    """How far each value's smoothed mean label lies from the overall mean, pooled over a row.

    Unseen values and empty rows give 0. The overall mean is left out since it would leak: it is
    lowest for the held-out block whose labels are highest.
    """

    pool: Literal["mean", "max", "min"] = "mean"

    def outputs(self, name: str, target: Target) -> list[str]:
        return response_names(name, target)

    def fit(self, matrix: Matrix, target: Target, training_rows: Sequence[Ints]) -> list[Floats]:
        return [tally.shrunk_means() for tally in _tallies(matrix, target, training_rows)]

    def apply(self, state: Floats, matrix: Matrix) -> Floats:
        if self.pool == "mean":
            return _row_means(matrix, state)
        extreme = np.maximum if self.pool == "max" else np.minimum
        pooled = np.zeros((matrix.shape[0], state.shape[1]), state.dtype)
        filled = np.flatnonzero(np.diff(matrix.indptr))
        pooled[filled] = extreme.reduceat(state[matrix.indices], matrix.indptr[filled])
        # 0 always takes part, so that it makes no difference whether unseen values are listed.
        return np.asarray(extreme(pooled, 0))

    def leading(self, state: Floats) -> Floats | None:
        return state[:, 0] if state.shape[1] == 1 else None


@dataclass(frozen=True, kw_only=True)
class LevelMean(TargetMean):
    """The same where a row has one value. Its matrix is the codes that `one_hot` takes."""

    levels: int

    def fit(self, matrix: Ints, target: Target, training_rows: Sequence[Ints]) -> list[Floats]:
        return super().fit(one_hot(matrix, self.levels), target, training_rows)

    def apply(self, state: Floats, matrix: Ints) -> Floats:
        return np.where(matrix[:, None] >= 0, state[matrix], 0)


@dataclass(frozen=True)
class Blacklist:
    """A row's share in the values that the positive class favours. Binary tasks only."""

    def outputs(self, name: str, target: Target) -> list[str]:
        return [name] if target.task == "binary" else []

    def fit(self, matrix: Matrix, target: Target, training_rows: Sequence[Ints]) -> list[Floats]:
        """A state holds each listed value's margin in standard errors, and 0 for the rest."""
        if target.task != "binary":
            return [np.zeros((matrix.shape[1], 0), np.float32) for _ in training_rows]
        margins = (tally.margins() for tally in _tallies(matrix.sign(), target, training_rows))
        return [np.where(margin >= BLACKLIST_MARGIN, margin, 0) for margin in margins]

    def apply(self, state: Floats, matrix: Matrix) -> Floats:
        return _row_means(matrix, np.sign(state))

    def leading(self, state: Floats) -> Floats | None:
        return state[:, 0] if state.shape[1] else None


@dataclass(frozen=True)
class _Tally:
    """One fit's sums for each value, over rows weighted by entry times row weight.

    Attributes:
        sums: Of centred responses, of shape (values, responses).
        mass: Of the weights, of shape (values, 1).
        squares: Of the squared weights, of shape (values, 1).
        variance: That of one row's responses, summed.
    """

    sums: Floats
    mass: Floats
    squares: Floats
    variance: float

    def shrunk_means(self) -> Floats:
        """Shrink by the ratio of noise to the spread between values (empirical Bayes)."""
        row_weight = ratio_or_zero(self.squares, self.mass)
        excess = ratio_or_zero(self.sums**2, self.mass).sum() - self.variance * row_weight.sum()
        noise = self.variance * self.mass.sum()
        smoothing = np.clip(noise / excess if excess > 0 else np.inf, *SMOOTHING)
        return ratio_or_zero(self.sums, self.mass + smoothing * row_weight).astype(np.float32)

    def margins(self) -> Floats:
        return ratio_or_zero(self.sums, np.sqrt(self.squares * self.variance)).astype(np.float32)


def _tallies(matrix: Matrix, target: Target, training_rows: Sequence[Ints]) -> Iterator[_Tally]:
    by_value = matrix.T.astype(np.float64)
    squared = by_value.power(2)
    for rows in training_rows:
        responses, weights = centred_responses(target, rows)
        weighted = np.zeros((len(target), 1 + responses.shape[1]))
        weighted[rows] = np.column_stack([weights, responses * weights[:, None]])
        totals = by_value @ weighted
        variance = float(weights @ (responses**2).sum(axis=1)) / len(rows)
        yield _Tally(totals[:, 1:], totals[:, :1], squared @ weighted[:, :1] ** 2, variance)


def _row_means(matrix: Matrix, per_value: Floats) -> Floats:
    """Shares that sum to less than 1 leave the rest of the row to unseen values."""
    totals = matrix @ np.ones((matrix.shape[1], 1), matrix.dtype)
    return np.asarray(matrix @ per_value / np.maximum(totals, 1))
