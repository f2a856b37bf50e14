"""Columns that give the target away."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from .._utils.arrays import Ints
from ..dataset import Dataset, Events, Table
from ..notices import Notice
from ..target import Target
from .cells import counted
from .names import loosen

#: With fewer rows, a column can match the target by chance.
_FEWEST_ROWS = 20
_PROOF_ROWS = 20_000
_SUSPECTS = 20


def leak_notices(table: Table, target: Target) -> list[Notice]:
    """Screen every column on a few rows, then test the likeliest on many."""
    if len(target) < _FEWEST_ROWS or not table.kinds:
        return []
    order = np.random.default_rng(0).permutation(len(target))
    rows = np.sort(order[:_PROOF_ROWS])
    known = target.take(rows)
    copies = [
        name
        for name in _suspects(table, target, order)
        if _reveals(table[name].gather(rows), known)
    ]
    cure = "If that is not known at the time of prediction, the score misleads: add it to `drop`."
    notices = [
        Notice(
            f"Possible leak: column {name!r} gives the target away almost exactly. {cure}"
            + (
                " If it names groups of rows, set `validation.group`."
                * _has_groups(table, name, target)
            ),
            prominent=True,
        )
        for name in copies
    ]
    if not copies and target.task == "regression" and (terms := _terms(table, target, order)):
        listed = " and ".join(map(repr, terms))
        notices.append(Notice(f"Possible leak: the target is a sum of {listed}. {cure}", True))
    return notices


def _has_groups(table: Table, name: str, target: Target) -> bool:
    return table.kinds[name] == "category" and table[name].n_unique() > 3 * len(target.labels)


def _suspects(table: Table, target: Target, order: Ints) -> list[str]:
    """The columns that best tell the classes apart, or the target's quarters, on 96 rows."""
    groups = target.values
    if target.task == "regression":
        groups = np.searchsorted(np.quantile(groups, [0.25, 0.5, 0.75, 0.99]), groups)
    sizes = np.bincount(groups)
    largest = np.argsort(-sizes, kind="stable")[: min(8, np.count_nonzero(sizes))]
    shuffled = groups[order]
    picks = [np.flatnonzero(shuffled == group)[: 96 // len(largest)] for group in largest]
    rows = order[np.sort(np.concatenate(picks))]
    part, groups = table.frame[rows], groups[rows]
    scores: dict[str, float] = {}
    if numbers := table.columns("number"):
        values = np.column_stack([part.get_column(name).to_numpy() for name in numbers])
        ranks = np.nan_to_num(values.T, nan=-np.inf).argsort(kind="stable").argsort()
        ranks = ranks - (len(rows) - 1) / 2
        between = sum(ranks[:, groups == g].sum(axis=1) ** 2 / (groups == g).sum() for g in largest)
        scores.update(zip(numbers, between / (ranks[0] ** 2).sum(), strict=True))
    for name in table.columns("category"):
        cells = part.get_column(name).to_list()
        if repeats := len(cells) - len(set(cells)):
            mixed = len(set(zip(cells, groups.tolist(), strict=True))) - len(set(cells))
            scores[name] = 1 - mixed / min(repeats, len(set(cells)))
    return [name for name, score in Counter(scores).most_common(_SUSPECTS) if score > 0.3]


def _reveals(column: pl.Series, target: Target) -> bool:
    pairs = pl.DataFrame({"value": column, "label": target.values})
    return _recodes(pairs) or (column.dtype.is_numeric() and _orders(pairs, target))


def _recodes(pairs: pl.DataFrame) -> bool:
    """Whether the other rows with a row's value tell its label, with next to no exception."""
    cells = pairs.group_by("value", "label").len()
    commonest = cells.group_by("value").agg(pl.col("len").max())["len"].to_numpy()
    if len(commonest) > len(pairs) / 4:
        return False
    guessable = pairs["label"].unique_counts().to_numpy().max()
    return bool(len(pairs) - commonest.sum() <= 0.03 * (len(pairs) - guessable))


def _orders(pairs: pl.DataFrame, target: Target) -> bool:
    """Whether the column sorts the rows as the target does, upwards or downwards."""
    pairs = pairs.drop_nulls()
    if len(pairs) < max(_FEWEST_ROWS, len(target) / 2):
        return False
    value, label = (pairs[name].rank().to_numpy() for name in ("value", "label"))
    if not (value.std() and label.std()) or (label != np.median(label)).sum() < 5:
        return False
    # Ties in the target keep even a perfect order from a correlation of one.
    perfect = np.corrcoef(np.sort(value), np.sort(label))[0, 1]
    found = abs(np.corrcoef(value, label)[0, 1])
    return bool(found >= 0.999 * perfect and value.std() >= 0.99 * label.std())


def _terms(table: Table, target: Target, order: Ints) -> list[str]:
    """The few columns, if any, whose weighted sum is exactly the target."""
    names = table.columns("number")
    rows = order[:1000]
    if not 2 <= len(names) <= min(200, len(rows) / 3):
        return []
    values = table.frame[names][rows].to_numpy().astype(np.float64)
    values = np.nan_to_num(values, posinf=0, neginf=0)
    both = np.column_stack([values, target.values[rows]])
    both /= np.maximum(np.abs(both).max(axis=0), 1e-300)
    both -= both.mean(axis=0)
    weights = np.linalg.lstsq(both[:, :-1], both[:, -1])[0]
    terms = [name for name, weight in zip(names, weights, strict=True) if abs(weight) > 1e-6]
    is_exact = np.abs(both[:, :-1] @ weights - both[:, -1]).max() < 1e-9
    return terms if is_exact and len(terms) <= 4 else []


def late_event_notices(data: Dataset, columns: Mapping[str, pl.Series]) -> list[Notice]:
    """Say where events with no cutoff come after a date of their main row."""
    notices = []
    for events in data.events:
        if events.times is None or events.cutoffs is not None:
            continue
        is_date = events.times.dtype.is_temporal()
        moments = [
            column
            for name, column in columns.items()
            if column.dtype.is_temporal() == is_date
            and (is_date or (column.dtype.is_numeric() and _marks_moment(name, events, data)))
        ]
        if not moments:
            continue
        log = pl.DataFrame({"key": events.keys, "time": events.times})
        last = log.group_by("key").agg(pl.col("time").max())
        ends = events.row_keys.replace_strict(last["key"], last["time"], default=None)
        late = {moment.name: int((ends > moment).sum()) for moment in moments}
        # The date that the fewest events follow is the likeliest moment of prediction.
        for name in sorted(filter(late.get, late), key=late.__getitem__)[:1]:
            text = (
                f"{events.name} has events later than {name!r} for {counted(late[name], 'row')}, "
                "and no cutoff. If predictions are made on that date, the future leaks into "
                f'the score: set cutoff = "{name}".'
            )
            notices.append(Notice(text, prominent=True))
    return notices


def _marks_moment(name: str, events: Events, data: Dataset) -> bool:
    """Whether a number of the main table is on the scale of the events' time, going by its name."""
    own = "" if events.times is None else events.times.name
    return name == data.clock or loosen(name) in (loosen(own), "asof", "cutoff")
