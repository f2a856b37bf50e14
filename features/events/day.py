"""The length of a day, recovered from the rise and fall of activity where time is masked."""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Floats, Ints, Mask

MAX_BINS = 1 << 17
#: A shorter cycle may be the rounding of the times, or a week in a log that counts days.
MIN_BINS_A_DAY = 12
MIN_DAYS = 3
#: The level of the test. Noise passes several times as often, since peaks are tested at their top.
SIGNIFICANCE = 0.0002
#: The least swing of a day around its mean. A weaker cycle is some machine's timer.
MIN_SWING = 0.1
#: The strongest cycle gives way to one this many times as long: it was a week, or rush hours.
RELATIVES = (1 / 7, 2, 3)
#: A day in common units. An estimate next to one is that one, and would otherwise drift.
USUAL_DAYS = (1, 24, 1440, 86_400, 86_400e3, 86_400e6, 86_400e9)


def recover_day(times: Floats, resolution: float, hole: float) -> float | None:
    """Return the length of the cycle in sorted times, or None if there is no sure one.

    Args:
        resolution: The least step between times.
        hole: Silences longer than this are left out, unless they are the nights themselves.
    """
    span = times[-1] - times[0]
    # A bin of whole steps cannot beat against the rounding of the times.
    width = resolution * np.ceil(span / resolution / min(MAX_BINS, 2 * len(times)))
    if not span or span < width * MIN_BINS_A_DAY * MIN_DAYS:
        return None
    places = ((times - times[0] + resolution / 2) / width).astype(np.int64)
    # The root keeps a single burst from outweighing the days.
    activity = np.sqrt(np.bincount(places))
    everywhere = np.ones(len(activity), bool)
    recorded = everywhere.copy()
    for last in np.flatnonzero(np.diff(times) > hole):
        recorded[places[last] + 1 : places[last + 1]] = False
    period = _find_period(activity, recorded)
    if period is None and not recorded.all():
        period = _find_period(activity, everywhere)
    if period is None:
        return None
    day = period * width
    return float(next((usual for usual in USUAL_DAYS if abs(day / usual - 1) < 0.003), day))


@dataclass(frozen=True)
class _Cycle:
    period: float
    power: float


def _find_period(activity: Floats, recorded: Mask) -> float | None:
    """Test the periodogram's highest peak in every half octave, and choose among the sure."""
    centred = np.where(recorded, activity - activity[recorded].mean(), 0)
    size = 8 << (len(activity) - 1).bit_length()
    power = np.abs(np.fft.rfft(centred, size)) ** 2
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    peaks = peaks[peaks * MIN_BINS_A_DAY <= size]
    bands = np.floor(2 * np.log2(peaks))
    found = (_highest(power, peaks[bands == band], size) for band in np.unique(bands))
    cycles = [cycle for cycle in found if _repeats(activity, recorded, cycle.period)]
    if not cycles:
        return None
    best = max(cycles, key=lambda cycle: cycle.power)
    for factor in RELATIVES:
        for cycle in cycles:
            if abs(cycle.period / best.period / factor - 1) < 0.02:
                return cycle.period
    return best.period


def _highest(power: Floats, peaks: Ints, size: int) -> _Cycle:
    """The highest of some peaks, placed between frequencies by a parabola."""
    peak = peaks[power[peaks].argmax()]
    left, top, right = power[peak - 1 : peak + 2]
    return _Cycle(size / (peak + (right - left) / (4 * top - 2 * left - 2 * right)), top)


def _repeats(activity: Floats, recorded: Mask, period: float) -> bool:
    """Whether the separate cycles agree in phase and size more than chance allows.

    The noise is measured at the cycle's own frequency, so that slow drifts cannot pass.
    """
    values = activity[recorded]
    cycles = round(len(values) / period)
    if cycles < MIN_DAYS:
        return False
    positions = np.arange(len(values))
    low = np.clip(positions - int(period / 2), 0, len(values) - int(period))
    totals = np.append(0, np.cumsum(values))
    level = (totals[low + int(period)] - totals[low]) / int(period)
    waves = (values - level) * np.exp(2j * np.pi * np.flatnonzero(recorded) / period)
    each = np.add.reduceat(waves, np.arange(cycles) * len(values) // cycles)
    if 2 * abs(each.sum()) < MIN_SWING / 2 * values.sum():
        return False
    agreement = abs(each.sum()) ** 2 / (cycles * (abs(each) ** 2).sum())
    # The shorter the period, the more others were tried on the way to it.
    return bool((1 - agreement) ** (cycles - 1) * cycles * len(activity) / period < SIGNIFICANCE)
