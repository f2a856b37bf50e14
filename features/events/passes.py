"""Compiled passes over runs of events: run r is `starts[r]` up to `stops[r]`.

Each fills the column `out[:, r]`, which arrives as NaN, in the order that `runs.py` names.
NaN and negative codes are missing, and skipped.
"""

import math

from .._utils.arrays import Floats, Ints
from .._utils.compiling import kernel


@kernel
def add_up(starts: Ints, stops: Ints, out: Floats, values: Floats) -> None:
    for run in range(len(starts)):
        count, total = 0, 0.0
        for i in range(starts[run], stops[run]):
            if not math.isnan(values[i]):
                count += 1
                total += values[i]
        if count:
            out[0, run] = total
            out[1, run] = total / count


@kernel
def describe(
    starts: Ints, stops: Ints, out: Floats, values: Floats, levels: Floats, ranked: Floats
) -> None:
    """Sums run over the sorted values, so that the order of the events leaves no trace."""
    for run in range(len(starts)):
        count = 0
        for i in range(starts[run], stops[run]):
            if not math.isnan(values[i]):
                ranked[count] = values[i]
                count += 1
        ranked[:count].sort()
        describe_sorted(ranked, count, levels, out, run)


@kernel
def describe_sorted(ranked: Floats, count: int, levels: Floats, out: Floats, run: int) -> None:
    """The same for one run, given as the first `count` of `ranked`."""
    if not count:
        return
    middle = ranked[count // 2]
    total = shift = squares = cubes = 0.0
    for i in range(count):
        total += ranked[i]
        shift += ranked[i] - middle
    shift /= count
    for i in range(count):
        offset = ranked[i] - middle - shift
        squares += offset * offset
        cubes += offset * offset * offset
    out[0, run] = total
    out[1, run] = middle + shift
    out[2, run] = squares / (count - 1.0)
    if count > 2:
        out[3, run] = cubes / squares / math.sqrt(squares / count)
    for level in range(len(levels)):
        place = levels[level] * (count - 1)
        low, high = ranked[math.floor(place)], ranked[math.ceil(place)]
        out[4 + level, run] = low + (high - low) * (place - math.floor(place))


@kernel
def follow(
    starts: Ints, stops: Ints, out: Floats, values: Floats, times: Floats, half_life: float
) -> None:
    for run in range(len(starts)):
        count = rises = peak_place = 0
        first = last = second = third = peak = then = 0.0
        moved = weight = faded = mean_time = mean = spread = joint = 0.0
        for i in range(starts[run], stops[run]):
            value = values[i]
            if math.isnan(value):
                continue
            if count:
                moved += math.fabs(value - last)
                rises += value > last
                fade = 0.5 ** ((times[i] - then) / half_life)
                weight *= fade
                faded *= fade
            else:
                first = value
            if not count or value > peak:
                peak, peak_place = value, count
            count += 1
            third, second, last, then = second, last, value, times[i]
            weight += 1
            faded += value
            step = then - mean_time
            mean_time += step / count
            mean += (value - mean) / count
            spread += step * (then - mean_time)
            joint += step * (value - mean)
        if count:
            out[0, run], out[1, run] = first, last
            out[2, run] = (last + second + third) / (count if count < 3 else 3)
            out[3, run], out[4, run], out[5, run] = faded / weight, faded, then
        if count > 1:
            out[6, run] = last - second
            out[7, run] = moved / (count - 1)
            out[8, run] = rises / (count - 1)
            out[9, run] = peak_place / (count - 1)
            out[10, run] = joint / spread


@kernel
def crowd(starts: Ints, stops: Ints, out: Floats, times: Floats, window: float) -> None:
    for run in range(len(starts)):
        oldest = opened = starts[run]
        peak = longest = bursts = 1
        for i in range(starts[run] + 1, stops[run]):
            while times[i] - times[oldest] >= window:
                oldest += 1
            if oldest == i:
                bursts += 1
                opened = i
            if i - oldest >= peak:
                peak = i - oldest + 1
            if i - opened >= longest:
                longest = i - opened + 1
        if stops[run] > starts[run]:
            out[0, run], out[1, run], out[2, run] = peak, bursts, longest


@kernel
def profile(starts: Ints, stops: Ints, out: Floats, codes: Ints, counts: Ints) -> None:
    """`counts` has a 0 for each code, and is left so."""
    for run in range(len(starts)):
        total = switches = distinct = once = top = squares = 0
        last = -1
        for i in range(starts[run], stops[run]):
            if codes[i] >= 0:
                switches += total > 0 and codes[i] != last
                last = codes[i]
                counts[last] += 1
                total += 1
        out[0, run] = out[1, run] = 0
        if not total:
            continue
        out[7, run] = counts[last] / total
        entropy = 0.0
        for i in range(starts[run], stops[run]):
            if codes[i] >= 0 and counts[codes[i]]:
                count = counts[codes[i]]
                counts[codes[i]] = 0
                distinct += 1
                once += count == 1
                squares += count * count
                entropy += count * math.log(total / count)
                if count > top:
                    top = count
        out[0, run], out[1, run] = total, distinct
        out[2, run] = 1 - squares / (total * total)
        out[3, run] = entropy / total
        out[4, run] = top / total
        out[5, run] = once / distinct
        out[6, run] = switches / (total - 1.0)
        out[8, run] = last


@kernel
def nest(
    starts: Ints,
    stops: Ints,
    out: Floats,
    outer: Ints,
    inner: Ints,
    heads: Ints,
    links: Ints,
    marks: Ints,
) -> None:
    """Chain each run's events by outer code, then count the inner codes along each chain.

    `heads` has a -1 for each outer code, and `marks` a 0 for each inner one.
    """
    chain = 0
    for run in range(len(starts)):
        for i in range(starts[run], stops[run]):
            if outer[i] >= 0 and inner[i] >= 0:
                links[i] = heads[outer[i]]
                heads[outer[i]] = i
        chains = total = most = 0
        for i in range(starts[run], stops[run]):
            if outer[i] < 0 or heads[outer[i]] < 0:
                continue
            event = heads[outer[i]]
            heads[outer[i]] = -1
            chain += 1
            distinct = 0
            while event >= 0:
                distinct += marks[inner[event]] != chain
                marks[inner[event]] = chain
                event = links[event]
            chains += 1
            total += distinct
            if distinct > most:
                most = distinct
        if chains:
            out[0, run], out[1, run] = total / chains, most


@kernel
def tally(
    starts: Ints,
    stops: Ints,
    codes: Ints,
    weights: Floats,
    places: Ints,
    ends: Ints,
    indices: Ints,
    sums: Floats,
) -> None:
    """Fill a CSR matrix of summed weights, or of counts if there are none. `places` is all -1."""
    filled = 0
    for run in range(len(starts)):
        for i in range(starts[run], stops[run]):
            code = codes[i]
            weight = weights[i] if len(weights) else 1.0
            if code < 0 or math.isnan(weight):
                continue
            if places[code] < ends[run]:
                places[code] = filled
                indices[filled] = code
                filled += 1
            sums[places[code]] += weight
        ends[run + 1] = filled
