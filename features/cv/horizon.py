"""How far past its time a row's label looks: as the user gives it, or as the labels show it."""

import math
import re

import numpy as np
import polars as pl

from .._utils.arrays import Floats, Ints, some_of
from ..dataset import Dataset
from ..errors import InputError
from ..target import Target
from .groups import codes_of
from .splits import in_time_order, renumber

#: Seconds in each unit. A bare "m" is left out, since it could mean minutes or months.
UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SHORT = {"s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week"}
#: Dates are counted in microseconds.
SECOND = 1e6
#: The columns that are tried as the entity, and the rows whose labels are compared.
MOST_CANDIDATES, MOST_ROWS = 8, 50_000
#: Labels overlap if an entity's successive ones differ by this share less than its distant ones.
LEAST_OVERLAP = 0.2
#: An inferred horizon is lengthened, since the last of an overlap is too faint to see. It takes at
#: most a share of the table's span, so that rows are left to validate on.
MARGIN, MOST_SPAN = 1.25, 0.75


def parse_horizon(given: str | float, dated: bool) -> float:
    """Return a length of time in microseconds if the times are `dated`, else in their own units.

    >>> parse_horizon("2 weeks", dated=True) == 14 * 86_400 * SECOND, parse_horizon(3, dated=False)
    (True, 3.0)
    """
    match = re.fullmatch(r"(\d+\.?\d*(?:e[+-]?\d+)?)\s*([a-z]*)", str(given).strip().lower())
    if match and math.isfinite(length := float(match[1])):
        unit = _SHORT.get(match[2], match[2].removesuffix("s"))
        if not match[2] and not (dated and length):
            return length
        if dated and unit in UNITS:
            return length * UNITS[unit] * SECOND
    cure = 'dates. Write it like "90d", in s, min, h, d or w'
    cure = cure if dated else "numbers. Give a number of 0 or more in the same units"
    raise InputError(f"The horizon {given!r} does not suit times that are {cure}.")


def spell_horizon(length: float, dated: bool) -> str:
    """Write a length as `parse_horizon` reads it, in the largest unit up to days that it fills."""
    if not dated:
        return f"{length:.4g}"
    seconds = {short: UNITS[_SHORT[short]] for short in ("d", "h", "min", "s")}
    unit = next((short for short in seconds if length >= seconds[short] * SECOND), "s")
    return f"{length / SECOND / seconds[unit]:.4g}{unit}"


def window_ends(times: Ints, moments: Floats, horizon: float) -> Ints:
    """For each row, the first rank in `times` at which its label's window has ended."""
    by_rank = np.empty(times.max() + 1)
    by_rank[times] = moments
    return np.maximum(by_rank.searchsorted(moments + horizon), times + 1)


def recurring_entities(data: Dataset, ids: pl.Series | None, times: Ints) -> list[Ints]:
    """Number the rows by each column whose values recur, but seldom at one time.

    Where no column names the entity, one of its fixed traits does as well.
    """
    keys = [*(events.row_keys for events in data.events), *([] if ids is None else [ids])]
    columns = [*keys, *(data[name] for name in data.kinds if name != data.clock)]
    counts = [column.n_unique() for column in columns]
    possible = [place for place, count in enumerate(counts) if 5 <= count <= data.rows / 2]
    found = []
    for place in sorted(possible, key=lambda p: (p >= len(keys), -counts[p]))[:MOST_CANDIDATES]:
        codes = codes_of(columns[place])
        alone = len(np.unique(codes * (times.max() + 1) + times)) >= 0.8 * data.rows
        if alone or place < len(keys):
            found.append(codes)
    return found


def infer_horizon(entities: Ints, moments: Floats, target: Target) -> float:
    """The time over which an entity's labels stay alike; 0 if successive ones share nothing.

    Where windows overlap, the squared difference of two labels grows with the time between them
    until that reaches the horizon, and is level from there. An entity's lasting traits add none.
    """
    count = entities.max() + 1
    chosen = some_of(count, max(5, count * MOST_ROWS // len(entities)))
    rows = np.flatnonzero(np.isin(entities, chosen))
    rows = rows[np.lexsort((moments[rows], entities[rows]))]
    curve = _variogram(entities[rows], moments[rows], _centred(target.take(rows), moments[rows]))
    if len(curve) < 2:
        return 0.0
    lags, means, errors = curve.T

    def fitted(horizon: float) -> Floats:
        design = np.column_stack([np.ones(len(lags)), np.minimum(lags / horizon, 1)])
        return np.asarray(design @ np.linalg.lstsq(design / errors[:, None], means / errors)[0])

    horizon = min(lags[1:], key=lambda lag: np.square((fitted(lag) - means) / errors).sum())
    level = fitted(horizon).max()
    noise = np.hypot(errors[0], errors[lags >= horizon].min())
    if level - means[0] < max(LEAST_OVERLAP * level, 4 * noise):
        return 0.0
    return float(min(MARGIN * horizon, MOST_SPAN * np.ptp(moments)))


def _centred(target: Target, moments: Floats) -> Floats:
    """The labels, numbers as ranks, less the level that all entities share at the time."""
    labels = target.matrix()
    if target.task == "regression":
        labels = np.sort(target.values).searchsorted(labels) / len(labels)
    periods = in_time_order(renumber(moments), max(1, len(labels) // 30)).numbers
    levels = np.column_stack([np.bincount(periods, column) for column in labels.T])
    return np.asarray(labels - (levels / np.bincount(periods)[:, None])[periods])


def _variogram(entities: Ints, moments: Floats, labels: Floats) -> Floats:
    """Rows of a lag, the mean squared difference of an entity's labels at it, and its error."""
    curve = []
    for step in np.unique(np.geomspace(1, np.bincount(entities).max(), 30).round().astype(int)):
        paired = (entities[step:] == entities[:-step]) & (moments[step:] > moments[:-step])
        first = np.flatnonzero(paired)
        squares = np.square(labels[first + step] - labels[first]).sum(axis=1)
        if len(first) >= 50 and squares.std():
            lag = np.median(moments[first + step] - moments[first])
            curve.append((lag, squares.mean(), squares.std() / len(first) ** 0.5))
    return np.array(curve)
