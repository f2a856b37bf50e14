"""Finds the rows that repeat another row, exactly or nearly."""

import numpy as np
import polars as pl

from .._utils.arrays import Array, Floats, Ints, Mask, some_of
from ..dataset import Dataset
from ..target import Target
from .groups import codes_of, components, repeats_by_chance
from .splits import renumber

#: Rows are compared as points of this many coordinates, made from at most so many columns.
DIMENSIONS, MOST_COLUMNS = 16, 200
#: The rows that are probed for near copies, and the neighbours that each probe looks at.
PROBES, NEIGHBOURS = 256, 48
#: Near copies are sought in the whole table only if this share of the probes has one.
LEAST_SHARE = 0.05
#: A row's near copies are at least this many times closer to it than any other row.
LEAST_GAP = 3.0
#: Closeness that chance would bring about more often than this is a coincidence.
CHANCE = 0.005
#: Near copies' labels differ by at most this share of what any two rows' do, in squares. Rows that
#: look alike and have labels of their own, such as one person's requests, are separate cases.
MOST_DISAGREEMENT = 0.5
#: The values from which a column's distribution is read.
SAMPLE_ROWS = 5000


def find_copies(data: Dataset, hashes: Array, target: Target | None) -> Ints | None:
    """Give copies the same number, from the rows' `fingerprints`. None if there are no copies.

    Near copies are sought only with a `target`, which says whether the table has any, never which.
    """
    firsts, exact = np.unique(hashes, return_index=True, return_inverse=True)[1:]
    if len(firsts) < data.rows and repeats_by_chance(data):
        return None
    copies = exact if target is None else _near_copies(data, firsts, target)[exact]
    return copies if copies.max() + 1 < data.rows else None


def _near_copies(data: Dataset, rows: Ints, target: Target) -> Ints:
    """Number distinct `rows`, joining those that lie as close as the probes' near copies do."""
    from scipy.spatial import KDTree

    alone = np.arange(len(rows))
    columns = _columns(data)
    if len(rows) < 20 or not columns:
        return alone
    points = _points(columns, rows)
    tree = KDTree(points, balanced_tree=False)
    probes = some_of(len(rows), PROBES)
    distances, neighbours = tree.query(points[probes], min(NEIGHBOURS, len(rows) // 2))
    last = _last_before_gap(distances)
    found = np.flatnonzero(last)
    found = found[_unlikely(columns, rows[probes[found]], rows[neighbours[found, last[found]]])]
    found = found[distances[found, last[found]] < np.median(distances[:, -1]) / LEAST_GAP]
    if len(found) < max(3, LEAST_SHARE * len(probes)):
        return alone

    inside, outside = (distances[found, last[found] + step] for step in (0, 1))
    radius = min(2 * np.quantile(inside, 0.9), np.median(outside) / LEAST_GAP) + 1e-9
    # An approximate search may overlook what lies beyond half of its bound.
    distances, neighbours = tree.query(points, 8, eps=1, distance_upper_bound=2 * radius)
    first, place = np.nonzero((distances <= radius) & (neighbours != alone[:, None]))
    second = neighbours[first, place]
    kept = _unlikely(columns, rows[first], rows[second])
    first, second = first[kept], second[kept]
    labels = target.take(rows).matrix()
    apart = np.square(labels[first] - labels[second]).sum()
    if apart > MOST_DISAGREEMENT * 2 * labels.var(axis=0).sum() * len(first):
        return alone
    numbers = components(first, second, len(rows))
    # A long chain of close rows is a dense region, and could not be held out whole.
    chained = np.bincount(numbers)[numbers] > max(NEIGHBOURS, len(rows) / 50)
    return renumber(np.where(chained, -1 - alone, numbers))


def _columns(data: Dataset) -> list[Array]:
    """Numbers and dates as floats, and the rest as whole codes. Text is read by its words."""
    names = list(data.kinds)
    columns: list[Array] = []
    for name in (names[place] for place in some_of(len(names), MOST_COLUMNS)):
        column = data[name]
        if data.kinds[name] == "text":
            column = column.str.to_lowercase().str.replace_all(r"\W+", " ").str.strip_chars()
        if data.kinds[name] in ("text", "category"):
            columns.append(codes_of(column))
        else:
            columns.append(column.cast(pl.Float64).to_numpy())
    return [*columns, *(codes_of(events.row_keys) for events in data.events)] if columns else []


def _points(columns: list[Array], rows: Ints) -> Floats:
    """Project the rows at random, so that each column adds alike to the distances."""
    rng = np.random.default_rng(0)
    # Directions at right angles keep the distances of a narrow table exact.
    size = max(DIMENSIONS, len(columns))
    directions = np.linalg.qr(rng.normal(size=(size, DIMENSIONS)))[0].astype(np.float32)
    directions *= np.sqrt(size / DIMENSIONS)
    points = np.zeros((DIMENSIONS, len(rows)), np.float32)
    for column, direction in zip(columns, directions, strict=False):
        values = column[rows]
        if values.dtype.kind == "i":
            levels = rng.standard_normal((DIMENSIONS, values.max() + 1), np.float32)
            points += levels[:, values] / DIMENSIONS**0.5
        else:
            points += np.outer(direction, _standardised(values))
    return points.T


def _standardised(values: Floats) -> Floats:
    """Outliers are drawn in without being made equal, and blanks lie apart from most values."""
    known = np.isfinite(values)
    if not known.any():
        return np.zeros(len(values), np.float32)
    values = values.clip(-1e100, 1e100)
    sample = values[known][some_of(int(known.sum()), SAMPLE_ROWS)]
    centre = np.median(sample)
    scaled = np.arcsinh((values - centre) / (np.abs(sample - centre).mean() or 1))
    return np.where(known, scaled, -2).astype(np.float32)


def _last_before_gap(distances: Floats) -> Ints:
    """For each row of rising distances, the first being its own, the place of its last copy.

    Among points scattered in d dimensions, k * log(distance k+1 / distance k) is exponential
    with mean 1/d. The median of those steps thus tells how wide a gap chance can leave.
    """
    gaps = np.diff(np.log(distances[:, 1:] + 1e-9), axis=1)
    steps = gaps * np.arange(1, gaps.shape[1] + 1)
    wide = (gaps > np.log(LEAST_GAP)) & (steps > -np.log2(CHANCE) * np.median(steps))
    return np.where(wide.any(axis=1), gaps.shape[1] - wide[:, ::-1].argmax(axis=1), 0)


def _unlikely(columns: list[Array], first: Ints, second: Ints) -> Mask:
    """Whether each pair of rows is closer than independent columns would bring any two."""
    partners = np.full(len(first), float(len(columns[0])))
    for column in columns:
        sample = np.sort(column[some_of(len(column), SAMPLE_ROWS)])
        one, other = column[first], column[second]
        low, high = np.minimum(one, other), np.maximum(one, other)
        between = sample.searchsorted(high, "right") - sample.searchsorted(low)
        share = np.maximum(between, 1) / len(sample)
        unlike = one != other if column.dtype.kind == "i" else np.isnan(one) != np.isnan(other)
        partners *= np.where(unlike, 1, share)
    return partners < CHANCE
