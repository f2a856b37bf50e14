"""Finding the columns that give the target away."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import polars as pl

from .._utils.arrays import Ints, Mask
from ..dataset import Events, Table
from ..target import Target
from .cells import sample

#: With fewer rows in all, or fewer on the rarer side, a column can match the target by chance.
_FEWEST_ROWS, _FEWEST_CASES = 20, 5
_PROOF_ROWS = 20_000
_SUSPECTS = 20
#: The share of the rarer side's rows in which a copy may differ from the target.
_SLIPS = 0.03


class Leak(NamedTuple):
    """`is_certain` is false where an honest column could do the same, as under an exact law."""

    column: str
    cause: str
    is_certain: bool


def find_leaks(table: Table, target: Target, kept: Container[str]) -> list[Leak]:
    """Screen every column on a few rows, then test the likeliest on many."""
    table = Table(table.frame, {n: kind for n, kind in table.kinds.items() if n not in kept})
    if len(target) < _FEWEST_ROWS or not table.kinds:
        return []
    order = np.random.default_rng(0).permutation(len(target))
    rows = np.sort(order[:_PROOF_ROWS])
    known = target.take(rows)
    found = (_judge(table[name].gather(rows), known) for name in _suspects(table, target, order))
    leaks = [leak for leak in found if leak is not None]
    if target.task != "regression":
        return leaks
    named = {leak.column for leak in leaks}
    return leaks + _terms(
        table, [n for n in table.columns("number") if n not in named], target, order
    )


def find_event_leaks(events: Events, target: Target, kept: Container[str]) -> list[Leak]:
    """The columns in which any one of a row's events gives its label away."""
    places = sample(pl.int_range(len(events.keys), eager=True), _PROOF_ROWS)
    drawn = pl.DataFrame({"key": events.keys.gather(places), "event": places})
    drawn = drawn.sample(fraction=1, shuffle=True, seed=0).unique("key", keep="first")
    pairs = events.row_keys.to_frame("key").with_row_index("row").join(drawn, "key").sort("row")
    if events.cutoffs is not None and events.times is not None:
        is_seen = events.times.gather(pairs["event"]) < events.cutoffs.gather(pairs["row"])
        pairs = pairs.filter(is_seen)
    if not events.kinds or len(pairs) < _FEWEST_ROWS:
        return []
    table = Table(events.frame[pairs["event"]], events.kinds)
    leaks = find_leaks(table, target.take(pairs["row"].to_numpy()), kept)
    return [leak for leak in leaks if leak.is_certain]


def _suspects(table: Table, target: Target, order: Ints) -> list[str]:
    """The columns that best tell the classes apart, or the target's quarters, on 96 rows."""
    groups = target.values
    if target.task == "regression":
        quarters = np.searchsorted(np.quantile(groups, [0.25, 0.5, 0.75, 0.99]), groups)
        groups = np.where(groups == 0, 5, quarters)
    sizes = np.bincount(groups)
    largest = np.argsort(-sizes, kind="stable")[: min(8, np.count_nonzero(sizes))]
    if len(largest) < 2:
        return []
    shuffled = groups[order]
    picks = [np.flatnonzero(shuffled == group)[: 96 // len(largest)] for group in largest]
    rows = order[np.sort(np.concatenate(picks))]
    part, groups = table.frame[rows], groups[rows]
    names, words = list(table.kinds), table.columns("category", "text")
    columns = (part.get_column(name) for name in names)
    codes = [c.rank("dense") if c.dtype == pl.String else c.to_physical() for c in columns]
    values = np.nan_to_num(np.array([c.to_numpy() for c in codes], np.float64), nan=-np.inf)
    ranks = values.argsort(kind="stable").argsort() - (len(rows) - 1) / 2
    between = sum(ranks[:, groups == g].sum(axis=1) ** 2 / (groups == g).sum() for g in largest)
    scores = between / (ranks[0] ** 2).sum()
    for inside in (groups == group for group in largest):
        is_usual = values == np.sort(values[:, inside])[:, [inside.sum() // 2]]
        contrast = is_usual[:, inside].mean(axis=1) - is_usual[:, ~inside].mean(axis=1)
        scores = np.maximum(scores, contrast)
    ranked: dict[str, float] = dict(zip(names, scores.tolist(), strict=True))
    for name in words:
        cells = part.get_column(name).to_list()
        if repeats := len(cells) - len(set(cells)):
            mixed = len(set(zip(cells, groups.tolist(), strict=True))) - len(set(cells))
            ranked[name] = max(ranked[name], 1 - mixed / min(repeats, len(set(cells))))
    places = enumerate(sorted(ranked.items(), key=lambda pair: -pair[1]))
    return [name for place, (name, score) in places if score > (0.3 if place < _SUSPECTS else 0.95)]


def _judge(column: pl.Series, target: Target) -> Leak | None:
    pairs = pl.DataFrame({"value": column, "label": target.values})
    recodes = _recodes(pairs)
    if recodes and column.n_unique() <= 10 * pairs["label"].n_unique():
        return Leak(column.name, "copies or recodes the target", True)
    if _marks_a_label(column, target):
        return Leak(column.name, "is blank, or has a placeholder, for exactly one label", True)
    if column.dtype.is_numeric() and _orders(pairs, target):
        if _follows_exactly(pairs.drop_nulls(), target):
            return Leak(column.name, "is the target on another scale", True)
        return Leak(column.name, "sorts the rows almost exactly as the target does", False)
    if recodes:
        cause = "has one label for each value (if it names groups, set `validation.group`)"
        return Leak(column.name, cause, False)
    return None


def _recodes(pairs: pl.DataFrame) -> bool:
    """Whether the other rows with a row's value tell its label, with next to no exception."""
    cells = pairs.group_by("value", "label").len()
    commonest = cells.group_by("value").agg(pl.col("len").max())["len"].to_numpy()
    cases = len(pairs) - pairs["label"].unique_counts().to_numpy().max()
    if len(commonest) > len(pairs) / 4 or cases < _FEWEST_CASES:
        return False
    return bool(len(pairs) - commonest.sum() <= _SLIPS * cases)


def _marks_a_label(column: pl.Series, target: Target) -> bool:
    """Whether blanks, one value or both stand in just the rows of a class, or of a target of 0."""
    blank = column.is_null().to_numpy()
    labels = [0] if target.task == "regression" else np.argsort(-np.bincount(target.values))[:8]
    # Among many classes, a flag may honestly belong to one, as feathers do to birds.
    is_flag = target.task == "multiclass" and column.n_unique() <= 3
    for label in labels:
        inside: Mask = target.values == label
        cases = min(inside.sum(), (~inside).sum())
        marks = [blank]
        if not is_flag and len(filled := column.filter(inside).drop_nulls()):
            usual = column.eq_missing(filled.mode().sort().head(1)).to_numpy()
            marks += [usual, usual | blank]
        if cases >= _FEWEST_CASES and any((m != inside).sum() <= _SLIPS * cases for m in marks):
            return True
    return False


def _orders(pairs: pl.DataFrame, target: Target) -> bool:
    """Whether the column sorts the rows as the target does, upwards or downwards."""
    pairs = pairs.drop_nulls()
    if len(pairs) < max(_FEWEST_ROWS, len(target) / 2):
        return False
    value, label = (pairs[name].rank().to_numpy() for name in ("value", "label"))
    if not (value.std() and label.std()) or (label != np.median(label)).sum() < _FEWEST_CASES:
        return False
    # Ties in the target keep even a perfect order from a correlation of one.
    perfect = np.corrcoef(np.sort(value), np.sort(label))[0, 1]
    found = abs(np.corrcoef(value, label)[0, 1])
    return bool(found >= 0.999 * perfect and value.std() >= 0.99 * label.std())


def _follows_exactly(pairs: pl.DataFrame, target: Target) -> bool:
    """Whether a column that sorts the rows is made from the target, rather than a cause of it.

    Classes that a threshold cuts from a measurement touch each other, whereas those of a jittered
    copy lie apart. An amount that depends on a measurement has some noise, and a copy has none.
    """
    # An amount that takes few values, such as a price band, is cut from a measurement too.
    if target.task != "regression" or pairs["value"].n_unique() > 2 * pairs["label"].n_unique():
        spans = pairs.group_by("label").agg(low=pl.min("value"), high=pl.max("value")).sort("low")
        low, high = (spans[name].to_numpy().astype(np.float64) for name in ("low", "high"))
        return bool(np.isfinite([low, high]).all() and min(low[1:] - high[:-1]) > max(high - low))
    rising = pairs.sort("value", "label")["label"].diff() < 0
    falling = pairs.sort("value", "label", descending=[False, True])["label"].diff() > 0
    return min(rising.sum(), falling.sum()) <= _SLIPS * pairs["value"].n_unique()


def _terms(table: Table, names: list[str], target: Target, order: Ints) -> list[Leak]:
    """The few columns, if any, whose weighted sum is exactly the target."""
    rows = order[:1000]
    if not 2 <= len(names) <= min(200, len(rows) / 3):
        return []
    values = table.frame[names][rows].to_numpy().astype(np.float64)
    values = np.nan_to_num(values, posinf=0, neginf=0)
    both = np.column_stack([values, target.values[rows]])
    both /= np.maximum(np.abs(both).max(axis=0), 1e-300)
    both -= both.mean(axis=0)
    weights = np.linalg.lstsq(both[:, :-1], both[:, -1])[0]
    used = np.flatnonzero(np.abs(weights) > 1e-6)
    if np.abs(both[:, :-1] @ weights - both[:, -1]).max() >= 1e-9 or len(used) > 4:
        return []
    # Counts or sums of money that add up to the target are its own breakdown.
    parts = values[:, used]
    are_amounts = parts.min(initial=0) >= 0 and np.allclose(parts, parts.round(2), rtol=0)
    is_total = bool(are_amounts and np.allclose(parts.sum(axis=1), target.values[rows]))
    cause = "is a term of the target, which is a sum of " + " and ".join(
        repr(names[n]) for n in used
    )
    return [Leak(names[place], cause, is_total) for place in used]
