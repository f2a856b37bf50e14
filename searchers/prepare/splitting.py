"""Decides the folds from the settings and the data."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from ...features._utils.arrays import Array, Ints
from ...features.cv.copies import find_copies
from ...features.cv.crossfit import Blocks
from ...features.cv.folds import FEWEST_ROWS, Folds
from ...features.cv.groups import fingerprints, join, tied_rows
from ...features.cv.splits import from_splits, in_time_order, renumber, stratified
from ...features.errors import InputError
from ...features.notices import Notice
from ...features.tables.loading import Training
from ..settings import Settings


def identities(training: Training) -> Array:
    """Hash each row's values, and its id or else its values again. The shape is (2, rows)."""
    from pandas.util import hash_array

    values, ids = fingerprints(training.data), training.ids
    if ids is None:
        return np.array([values, values])
    return np.array([values, hash_array(ids.cast(pl.String).fill_null("").to_numpy())])


def split_rows(
    training: Training,
    settings: Settings,
    hashes: Array,
    groups: Any = None,
    splits: Iterable[tuple[Array, Array]] | None = None,
    known: tuple[Array, Ints] | None = None,
) -> Folds:
    """Split by the user's own splits, by a column, by time or by strata, in that order."""
    assert training.target is not None
    validation, rows = settings.validation, training.data.rows
    named = [training.reserved[name] for name in validation.group_columns()]
    named += [] if groups is None else [pl.Series(groups)]
    times = None if validation.time is None else _ranks(training.reserved[validation.time])
    # In time order an entity's later rows are what the model is for, so they may be held out.
    tied = tied_rows(training.data, named, by_entity=times is None)
    shuffled = splits is None and times is None and isinstance(validation.folds, int)
    copies = find_copies(training.data, hashes[0], training.target if shuffled else None)
    together = join(tied, copies)
    if splits is not None:
        blocks = from_splits(splits, rows)
        times = np.arange(rows) + rows * blocks.numbers if blocks.forward else None
    elif isinstance(validation.folds, str):
        blocks = Blocks(_ranks(training.reserved[validation.folds]), forward=times is not None)
    elif times is not None:
        blocks = in_time_order(times, validation.folds + 1)
    else:
        blocks = stratified(training.target, together, validation.folds, settings.search.seed)
        blocks = blocks if known is None else _keep_folds(blocks, hashes, together, *known)
    folds = Folds(blocks, tied, times, copies, settings.search.seed)
    units = rows if together is None or blocks.forward else together.max() + 1
    if blocks.count < 2 or units < FEWEST_ROWS or not folds.counted().any():
        raise InputError(
            f"Too few rows, groups or distinct times to validate on (n_samples={rows}). A model "
            f"needs at least {FEWEST_ROWS} that are independent: add rows, or loosen `validation`."
        )
    return folds


def split_notices(folds: Folds) -> list[Notice]:
    """Say which rows validation keeps together."""
    notices = []
    if folds.groups is not None:
        text = "Validation keeps together rows that share a group or an event key"
        notices.append(Notice(f"{text}: {folds.groups.max() + 1:,} groups."))
    if folds.copies is not None and folds.copy_share:
        firsts = np.unique(folds.copies, return_index=True)[1]
        # The user's own folds may part them.
        if np.array_equal(folds.blocks.numbers, folds.blocks.numbers[firsts][folds.copies]):
            notices.append(
                Notice(
                    f"{len(folds.copies) - len(firsts):,} rows are copies or near copies of "
                    "another, and share its fold. The estimate is for rows unlike any in training: "
                    "new rows that repeat old ones will score better."
                )
            )
    return notices


def _ranks(column: pl.Series) -> Ints:
    if column.null_count():
        raise InputError(
            f"Column {column.name!r} places rows in folds, and has {column.null_count():,} "
            "blanks. Fill them, or remove those rows."
        )
    return column.rank("dense").to_numpy().astype(np.int64) - 1


def _keep_folds(
    blocks: Blocks, hashes: Array, groups: Ints | None, known: Array, known_folds: Ints
) -> Blocks:
    """Return a row seen before, and its group, to the fold whose subsets were chosen without it."""
    groups = np.arange(hashes.shape[1]) if groups is None else groups
    fold_of_group = np.full(groups.max() + 1, -1)
    # Equal values overrule an equal id, which may be no more than a row number.
    for new, old in zip(hashes[::-1], known[::-1], strict=True):
        order = np.argsort(old)
        places = order[np.searchsorted(old, new, sorter=order).clip(max=len(old) - 1)]
        seen = old[places] == new
        fold_of_group[groups[seen]] = known_folds[places[seen]]
    kept = fold_of_group[groups]
    return Blocks(renumber(np.where(kept < 0, blocks.numbers, kept)))
