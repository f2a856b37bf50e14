"""Puts columns on one scale, with no missing values or outliers, for models that need that."""

from dataclasses import dataclass, replace

import numpy as np

from .arrays import Floats, Ints

SCALINGS = ("power", "plain", "rank")
#: Standard deviations at which values are clipped.
LIMIT = 5.0
#: The same for a model that extrapolates, in columns that had no outlier.
FAR_LIMIT = 20.0
_SAMPLE_ROWS = 1000
_LEVELS = np.linspace(0, 1, 33)


@dataclass(frozen=True)
class Scaler:
    """Reshapes each column, standardises it, clips it and fills its blanks with the mean.

    Attributes:
        knots: Under "rank", each column's quantiles.
        powers: For each column, 0 to leave it, 1 for a square root, 2 for a logarithm.
        units: Each column's typical size, below which the logarithm is about linear.
        limits: The standard deviations at which each column is clipped.
    """

    knots: Floats | None
    powers: Ints
    units: Floats
    centres: Floats
    spreads: Floats
    limits: Floats | float = LIMIT

    @property
    def curves(self) -> list[tuple[Floats, Floats]]:
        """Under "rank", each column's distinct knots and their levels."""
        return [] if self.knots is None else [_curve(points) for points in self.knots]

    def transform(self, matrix: Floats) -> Floats:
        values = _reshape(matrix, self.knots, self.powers, self.units)
        values -= self.centres
        values /= self.spreads
        values[np.isnan(values)] = 0
        return np.clip(values, -self.limits, self.limits, out=values)

    def extrapolating(self, matrix: Floats) -> "Scaler":
        """The same on these rows, but columns that were never clipped go on far beyond them."""
        tame = np.abs(self.transform(matrix)).max(axis=0, initial=0) < LIMIT
        return replace(self, limits=np.where(tame, FAR_LIMIT, LIMIT))


def fit_scaler(matrix: Floats, scaling: str) -> Scaler:
    """Under "power", a skewed column takes the root or logarithm that leaves it least skewed."""
    sample = matrix[:: max(1, len(matrix) // _SAMPLE_ROWS)].astype(np.float64)
    width = sample.shape[1]
    knots, powers, units = None, np.zeros(width, np.int64), np.ones(width)
    if scaling == "rank":
        known = np.isfinite(sample).sum(axis=0)
        places = (_LEVELS[:, None] * (known - 1).clip(0)).round().astype(int)
        knots = np.nan_to_num(np.take_along_axis(np.sort(sample, axis=0), places, axis=0)).T
    elif scaling == "power":
        units = np.exp(_mean(np.log(np.where(sample == 0, np.nan, np.abs(sample))))) / 4
        skews = [_moments(_reshape(sample, None, powers + p, units))[2] for p in range(3)]
        # Mild skew is left alone, since many targets are linear in the raw values.
        powers = np.argmin(np.abs(skews) + np.array([[0], [0.5], [0.6]]), axis=0)
    centres, spreads, _ = _moments(_reshape(matrix, knots, powers, units))
    return Scaler(knots, powers, units, centres, spreads)


def _curve(points: Floats) -> tuple[Floats, Floats]:
    distinct, ties = np.unique(points, return_inverse=True)
    return distinct, np.bincount(ties, _LEVELS) / np.bincount(ties)


def _reshape(matrix: Floats, knots: Floats | None, powers: Ints, units: Floats) -> Floats:
    values = np.array(matrix, np.float64, order="F")
    for column, points in enumerate(() if knots is None else knots):
        values[:, column] = np.interp(values[:, column], *_curve(points))
    for power, function in ((1, np.sqrt), (2, np.log1p)):
        chosen = powers == power
        part = values[:, chosen] / units[chosen]
        values[:, chosen] = np.copysign(function(np.abs(part)), part)
    return values


def _mean(values: Floats) -> Floats:
    """Column means that skip blanks; 0 for a blank column."""
    known = ~np.isnan(values)
    return np.asarray(np.where(known, values, 0).sum(axis=0) / known.sum(axis=0).clip(1))


def _moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    centres = _mean(values)
    deviations = values - centres
    squares = deviations * deviations
    spreads = np.sqrt(_mean(squares))
    spreads[spreads <= 1e-12 * np.abs(centres)] = 1
    return centres, spreads, _mean(squares * deviations) / spreads**3
