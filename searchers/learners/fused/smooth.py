"""Linear and kernel models in one pass: each scales its columns, and sums terms of them.

All is in double precision, and a row's result does not depend on the rows beside it.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import float64, uint64

from ....features._utils.arrays import Array, Floats, Ints, writable
from ....features._utils.compiling import kernel
from ..kernel_ridge import KernelState
from ..lanes import (
    LANES,
    aligned,
    as_bits,
    as_doubles,
    fma,
    full,
    inlined,
    load,
    sqrt,
    store,
    where,
    widen,
)
from .fitted import Fitted

#: The columns of `scales`, which has a row for each slot.
POWER, UNIT, CENTRE, SPREAD, LIMIT, STRETCH = range(6)
#: The smoothness that stands for a Gaussian kernel.
GAUSSIAN = -1.0
#: The place of a double's exponent. Adding ROUNDER leaves a whole number in its lowest bits.
EXPONENT, ROUNDER = 1 << 52, 1.5 * 2.0**52
_ROUNDER_BITS, _ROOT_HALF_BITS = (int(float64(x).view(uint64)) for x in (ROUNDER, 0.5**0.5))
#: Series for exp(x), and for log((1 + x) / (1 - x)) / x in powers of x². Both err by under 1e-13.
_EXP = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_LOG = tuple(2 / power for power in range(17, 0, -2))


class _Terms(NamedTuple):
    """One model, or all end to end. The `counts` mark them off.

    Attributes:
        ramps: Each one's start, length and slope. A slot that has any is their sum.
        linear: Of shape (slots, 2, width): the weights of a scaled value and of its square.
        landmarks: Flat. Each is minus its squared length, and then twice its coordinates.
        weights: Of shape (landmarks, width).
    """

    columns: Ints
    scales: Floats
    ramp_counts: Ints
    ramps: Floats
    linear: Floats
    counts: Ints
    smoothness: Floats
    intercepts: Floats
    landmarks: Floats
    weights: Floats


class FusedSmooth:
    """Gives each model's margins, less the summary's."""

    def __init__(self, models: Sequence[Fitted]) -> None:
        parts = zip(*map(_terms, models), strict=True)
        self.terms = _Terms(*(writable(np.concatenate(arrays)) for arrays in parts))
        self.width: int = self.terms.intercepts.shape[1]

    def sums(self, table: Floats, rows: int) -> Floats:
        """Of shape (models, width, rows), for a padded `table` of shape (columns, rows)."""
        sums = np.empty((*self.terms.intercepts.shape, -(-rows // LANES) * LANES))
        _sum_terms(table, sums, *self.terms)
        return sums[..., :rows]


def _terms(model: Fitted) -> _Terms:
    state, slots, scaler = model.state, len(model.slots), model.state.scaler
    coefficients = np.asarray(state.coefficients, float64)
    landmarks, smoothness = np.empty((0, slots)), None
    stretch: Floats = np.ones(slots)
    linear = np.zeros((slots, 2, coefficients.shape[1]))
    if isinstance(state, KernelState):
        coefficients = coefficients @ state.calibration[:-1]
        intercept = coefficients[-1] + state.calibration[-1]
        landmarks = state.landmarks.astype(float64)
        stretch, smoothness = state.stretch, state.smoothness
    elif state.squares:
        linear[:, 1] = coefficients[slots:-1] / 3
        intercept = coefficients[-1] - linear[:, 1].sum(axis=0)
    else:
        intercept = coefficients[-1]
    linear[:, 0] = coefficients[len(landmarks) :][:slots]
    ramps, centres = [np.empty((0, 3))] * slots, np.array(scaler.centres, float64)
    for slot, (points, levels) in enumerate(scaler.curves):
        lengths = np.diff(points)
        # A ramp of no length makes a constant of a column with one knot.
        rising = np.column_stack([points[:-1], lengths, np.diff(levels) / lengths])
        ramps[slot] = rising if len(rising) else np.zeros((1, 3))
        centres[slot] -= levels[0]
    scales = scaler.powers, 1 / scaler.units, centres, 1 / scaler.spreads, scaler.limits, stretch
    return _Terms(
        model.slots.astype(np.int64),
        np.column_stack(np.broadcast_arrays(*scales)).astype(float64),
        np.array([len(own) for own in ramps], np.int64),
        np.concatenate([np.empty((0, 3)), *ramps]),
        linear,
        np.array([[slots, len(landmarks)]]),
        np.array([GAUSSIAN if smoothness is None else smoothness], float64),
        intercept[None],
        np.column_stack([-np.square(landmarks).sum(axis=1), 2 * landmarks]).ravel(),
        coefficients[: len(landmarks)],
    )


@inlined
def _clip(values: Any, low: Any, high: Any) -> Any:
    """NaN stays NaN."""
    values = where(values < low, full(low), values)
    return where(values > high, full(high), values)


@inlined
def _series(coefficients: Any, x: Any) -> Any:
    total = full(coefficients[0])
    for at in range(1, len(coefficients)):
        total = fma(total, x, full(coefficients[at]))
    return total


@inlined
def _exp(x: Any) -> Any:
    """A power of two, times the series of what is left. `x` is not much above 0."""
    x = where(x < -100.0, full(-100.0), x)
    rounded = fma(x, full(1 / math.log(2)), full(ROUNDER))
    rest = fma(rounded - ROUNDER, full(-math.log(2)), x)
    return _series(_EXP, rest) * as_doubles((as_bits(rounded) + 1023) * EXPONENT)


@inlined
def _log(x: Any) -> Any:
    """For a finite `x` of at least 1."""
    exponent = (as_bits(x) - _ROOT_HALF_BITS) / EXPONENT
    mantissa = as_doubles(as_bits(x) - exponent * EXPONENT)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    whole = (as_doubles(exponent + _ROUNDER_BITS) - ROUNDER) * math.log(2)
    return fma(_series(_LOG, ratio * ratio), ratio, whole)


@inlined
def _scaled(given: Any, scale: Floats, ramps: Floats) -> Any:
    """As `Scaler.transform`, and then stretched."""
    values, zero = given, full(0.0)
    if len(ramps):
        values = zero
        for at in range(len(ramps)):
            values = fma(_clip(given - ramps[at, 0], 0.0, ramps[at, 1]), full(ramps[at, 2]), values)
    elif scale[POWER]:
        sizes = where(given < 0.0, zero - given, given) * scale[UNIT]
        sizes = sqrt(sizes) if scale[POWER] == 1 else _log(sizes + 1.0)
        values = where(given < 0.0, zero - sizes, sizes)
    values = _clip((values - scale[CENTRE]) * scale[SPREAD], -scale[LIMIT], scale[LIMIT])
    return where(given == given, values * scale[STRETCH], zero)


@inlined
def _similarity(negated: Any, smoothness: float) -> Any:
    """As `kernel_ridge.similarity`, from minus the squared distance."""
    if smoothness == GAUSSIAN:
        return _exp(negated)
    squares = full(-1e-8) - negated
    distances = sqrt(where(squares < 0.0, full(0.0), squares))
    return _exp(distances * -1.0) * fma(distances, full(smoothness), full(1.0))


@kernel
def _sum_terms(
    table: Floats,
    sums: Array,
    columns: Ints,
    scales: Floats,
    ramp_counts: Ints,
    ramps: Floats,
    linear: Floats,
    counts: Ints,
    smoothness: Floats,
    intercepts: Floats,
    landmarks: Floats,
    weights: Floats,
) -> None:
    width, padded = sums.shape[1], sums.shape[2]
    points, totals = aligned(counts[:, 0].max() * LANES, float64), aligned(width * LANES, float64)
    alike = aligned((counts[:, 1].max() + 1) * LANES, float64)
    for start in range(0, padded, LANES):
        slot = ramp = landmark = cell = 0
        for model in range(len(counts)):
            slots, marks, lengths = counts[model, 0], counts[model, 1], full(0.0)
            for k in range(width):
                store(totals, k * LANES, full(intercepts[model, k]))
            for own in range(slots):
                given = widen(load(table, columns[slot] * table.shape[1] + start))
                values = _scaled(given, scales[slot], ramps[ramp : ramp + ramp_counts[slot]])
                store(points, own * LANES, values)
                lengths = fma(values, values, lengths)
                for k in range(width):
                    slope = fma(values, full(linear[slot, 1, k]), full(linear[slot, 0, k]))
                    store(totals, k * LANES, fma(slope, values, load(totals, k * LANES)))
                ramp, slot = ramp + ramp_counts[slot], slot + 1
            # Two landmarks at a time share their loads. An odd one out is paired with itself.
            for mark in range(0, marks, 2):
                one = uint64(cell + mark * (slots + 1))
                other = one + uint64((slots + 1) * (mark + 1 < marks))
                first, second = full(landmarks[one]) - lengths, full(landmarks[other]) - lengths
                for own in range(1, slots + 1):
                    values = load(points, (own - 1) * LANES)
                    first = fma(values, full(landmarks[one + uint64(own)]), first)
                    second = fma(values, full(landmarks[other + uint64(own)]), second)
                store(alike, mark * LANES, _similarity(first, smoothness[model]))
                store(alike, (mark + 1) * LANES, _similarity(second, smoothness[model]))
            for k in range(width):
                total = load(totals, k * LANES)
                for mark in range(marks):
                    weight = full(weights[uint64(landmark + mark), uint64(k)])
                    total = fma(load(alike, mark * LANES), weight, total)
                store(sums, (model * width + k) * padded + start, total)
            landmark, cell = landmark + marks, cell + marks * (slots + 1)
