"""Every statistic of one column of each row's events, under a filter and a window, in one pass."""

import numpy as np

from .._utils.arrays import Floats, Ints, writable
from .._utils.compiling import kernel
from .expressions import STATISTICS, Expression
from .sources import EventArrays


def event_statistics(
    events: EventArrays,
    rows: Ints | slice,
    column: str | None,
    where: Expression | None,
    window: Expression | int | None,
) -> dict[str, Floats]:
    """Return each of the `STATISTICS`. A window of events counts those that pass the filter."""
    nothing, low, high = np.empty(0, np.float32), -np.inf, np.inf
    if where is not None:
        name, sign, value = where
        if isinstance(value, str):
            low = high = events.values[name][value]
        elif sign == "=":
            low = high = float(np.float32(value))
        elif sign == ">":
            low = float(np.nextafter(np.float32(value), np.float32(np.inf)))
        else:
            high = float(np.float32(value))
    values = nothing if column is None else events.columns[column]
    codes = int(np.nanmax(values, initial=0)) + 1 if column in events.values else 0
    starts = events.starts[rows]
    out = np.full((len(STATISTICS), len(starts)), np.nan, np.float32)
    _walk(
        (starts.astype(np.int64), events.stops[rows].astype(np.int64), events.moments[rows].copy()),
        writable(events.times),
        writable(values),
        writable(nothing if where is None else events.columns[where[0]]),
        (float(low), float(high)),
        window if isinstance(window, int) else len(events.times),
        float(window[1]) if isinstance(window, tuple) else np.inf,
        np.full(codes, -1),
        out,
    )
    return dict(zip(STATISTICS, out, strict=True))


@kernel
def _walk(
    histories: tuple[Ints, Ints, Floats],
    times: Floats,
    values: Floats,
    filtered: Floats,
    bounds: tuple[float, float],
    most: int,
    length: float,
    marks: Ints,
    out: Floats,
) -> None:
    """Walk back from each row's latest event. Sums are of differences from it, for precision."""
    starts, stops, moments = histories
    for row in range(len(starts)):
        walked = count = distinct = 0
        last = first = latest = earliest = total = squares = ago = ago_squares = products = 0.0
        least, greatest = np.inf, -np.inf
        for event in range(stops[row] - 1, starts[row] - 1, -1):
            if count == most or (length < np.inf and not times[event] >= moments[row] - length):
                break
            walked += 1
            if len(filtered) and not bounds[0] <= filtered[event] <= bounds[1]:
                continue
            value = np.float64(values[event]) if len(values) else 0.0
            if value != value:
                continue
            first, earliest, count = value, times[event], count + 1
            if count == 1:
                last, latest = value, earliest
            step, age = value - last, earliest - latest
            total, squares, products = total + step, squares + step * step, products + step * age
            ago, ago_squares = ago + age, ago_squares + age * age
            least, greatest = min(least, value), max(greatest, value)
            if len(marks):
                distinct += marks[int(value)] != row
                marks[int(value)] = row
        out[0, row], out[7, row], out[13, row] = count, total + count * last, distinct
        if walked:
            out[1, row] = count / walked
        if count:
            now = moments[row] if moments[row] == moments[row] else times[stops[row] - 1]
            out[2, row], out[4, row], out[5, row] = now - latest, last, first
            out[6, row], out[8, row], out[9, row] = last + total / count, least, greatest
        if count > 1:
            out[3, row], out[11, row] = (latest - earliest) / (count - 1), last - first
            out[10, row] = np.sqrt(max(0.0, squares - total * total / count) / (count - 1))
            spread = ago_squares - ago * ago / count
            if spread > 0:
                out[12, row] = (products - total * ago / count) / spread
