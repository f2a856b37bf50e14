"""Numbers as they are, or moved to where float32 can tell their values apart."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from .._utils.arrays import Floats
from ..dataset import Dataset
from ..family import Column, Memory
from .names import usable
from .profile import raw_profile

#: A column is centred if its median is this many interquartile ranges from zero. There, float32
#: has only about 500 values for the middle half of the column.
FAR = 2**14
#: A column is rescaled if its spread is beyond ten to plus or minus this power.
MAX_EXPONENT = 15


def numbers(data: Dataset, memory: Memory) -> Iterator[Column]:
    moves = memory.learn("number moves", _find_moves, data)
    for name in filter(memory.needs, usable(data, "number")):
        if name in moves:
            shift, unit = moves[name]
            description = f"{name}, less {shift}, in units of {unit:g}"
            yield Column(name, description, _moved(data[name], shift, unit), [name])
        else:
            yield Column(name, f"{name}, as given", data[name].to_numpy(), [name])
    # A bank of format 1 has no such feature, and never learned where its clock began.
    timed = memory.training or "first time" in memory.learned
    if timed and data.clock and data.clock in data.columns("number"):
        yield _elapsed(data[data.clock], memory)


def _elapsed(clock: pl.Series, memory: Memory) -> Column:
    """The one feature of a numeric clock, by which a model can keep the recent level."""
    first = memory.learn("first time", lambda: float(np.nanmin(clock.to_numpy())))
    description = f"{clock.name}, less its earliest value in training"
    return Column(f"elapsed({clock.name})", description, _moved(clock, first, 1), [clock.name])


@np.errstate(over="ignore")
def _find_moves(data: Dataset) -> dict[str, tuple[float, float]]:
    raw = raw_profile(data)
    middle = raw.quantile(0.5)
    spread = raw.quantile(0.75) - raw.quantile(0.25)
    # With one value in most rows the spread is unknown, and a far outlier must not set the unit.
    spread = np.where((spread > 0) & np.isfinite(spread), spread, 1)
    shifts = np.where(np.abs(middle) / FAR > spread, middle, 0)
    exponents = np.floor(np.log10(spread))
    units = np.where(np.abs(exponents) > MAX_EXPONENT, 10**exponents, 1)
    moved = np.flatnonzero((shifts != 0) | (units != 1))
    return {raw.names[place]: (float(shifts[place]), float(units[place])) for place in moved}


@np.errstate(over="ignore")
def _moved(column: pl.Series, shift: float, unit: float) -> Floats:
    if column.dtype.is_integer() and shift.is_integer() and abs(shift) <= 2**63:
        # Subtract before converting, since floats would round such integers.
        exact = column.cast(pl.Int128) - pl.Series([int(shift)], dtype=pl.Int128)
        return np.asarray(exact.cast(pl.Float64).to_numpy() / unit)
    return np.asarray((column.to_numpy() - shift) / unit)
