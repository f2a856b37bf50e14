"""Scores a candidate feature by how much of a model's out-of-fold errors it explains."""

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features._utils.compiling import kernel

BINS = 16
#: The values among which the bins' edges are placed.
PROBES = 96


@kernel
def bin_values(values: Floats, bins: Ints) -> None:
    """Put rows into `BINS` bins of like size, and missing values into one more."""
    probes, known = np.empty(PROBES, np.float32), 0
    for probe in range(min(PROBES, len(values))):
        value, place = values[probe * len(values) // min(PROBES, len(values))], known
        if value == value:
            while place and probes[place - 1] > value:
                probes[place], place = probes[place - 1], place - 1
            probes[place], known = value, known + 1
    for row in range(len(values)):
        bins[row] = 0 if values[row] == values[row] else BINS
    for step in range(1, BINS if known else 0):
        edge = probes[step * known // BINS]
        # An edge at the greatest value would leave nothing above it.
        edge = edge if edge < probes[known - 1] else np.nextafter(edge, np.float32(-np.inf))
        for row in range(len(values)):
            bins[row] += values[row] > edge


@kernel
def evidence(values: Floats, residuals: Floats, bins: Ints, is_mean: bool) -> float:
    """How surely the residuals depend on the values, as a squared z-score.

    It is the best of three tests: a trend over the bins, a step between two, and any pattern. Each
    takes its variance from the residuals themselves, so a few large ones cannot pass it.

    A target mean (`is_mean`) counts only where the residuals rise with it. Its evidence is halved,
    since each pair of rows in a cell is counted from both sides.
    """
    bin_values(values, bins)
    tally = np.zeros((BINS + 1, 3))
    for row in range(len(values)):
        own, residual = tally[bins[row]], residuals[row]
        own[0], own[1], own[2] = own[0] + 1, own[1] + residual, own[2] + residual * residual
    rows = total = squares = 0.0
    for b in range(BINS + 1):
        rows, total, squares = rows + tally[b, 0], total + tally[b, 1], squares + tally[b, 2]
    known = rows - tally[BINS, 0]
    below = left = left_squares = trend = trend_variance = pattern = step = 0.0
    freedom = -1
    for b in range(BINS + 1):
        size = tally[b, 0]
        if not size:
            continue
        # The overall variance is a floor for bins in which every residual happens to be small.
        own, variance = tally[b, 1] - size * total / rows, max(tally[b, 2], size * squares / rows)
        pattern, freedom = pattern + own * own / variance, freedom + 1
        rank = below + size / 2 - known / 2 if b < BINS else 0.0
        trend, trend_variance = trend + rank * own, trend_variance + rank * rank * variance
        below, left, left_squares = below + size, left + own, left_squares + variance
        if 5 <= below <= rows - 5:
            share = below / rows
            noise = (1 - share) ** 2 * left_squares + share**2 * max(
                squares - left_squares, (1 - share) * squares
            )
            step = max(step, left * left / noise) if left < 0 or not is_mean else step
    if freedom < 1 or not squares > 0:
        return 0.0
    trend = trend * abs(trend) / trend_variance if trend_variance > 0 else 0.0
    if is_mean:
        return max(0.0, step - 4, trend) / 2
    # Wilson and Hilferty's approximation turns a chi-squared into a z-score.
    ninth = 2 / (9 * freedom)
    z = max(0.0, ((pattern / freedom) ** (1 / 3) - 1 + ninth) / np.sqrt(ninth))
    return max(z * z, step - 4, abs(trend))


def explained(values: Floats, residuals: Floats) -> Floats:
    """The part of the residuals that the values' bins account for."""
    bins = np.empty(len(values), np.uint8)
    bin_values(values, bins)
    means = np.bincount(bins, residuals) / (np.bincount(bins) + 5)
    return np.asarray(means[bins], np.float32)
