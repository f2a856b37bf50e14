"""Decides the folds from the settings and the data."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ...features._utils.arrays import Array, Ints
from ...features.cv.copies import find_copies
from ...features.cv.crossfit import Blocks
from ...features.cv.folds import FEWEST_ROWS, Folds
from ...features.cv.groups import join, tied_rows
from ...features.cv.horizon import (
    infer_horizon,
    parse_horizon,
    recurring_entities,
    spell_horizon,
    window_ends,
)
from ...features.cv.splits import (
    after_lead_in,
    first_learners,
    in_time_order,
    read_splits,
    renumber,
    stratified,
)
from ...features.errors import InputError
from ...features.notices import Notice
from ...features.tables.loading import Training
from ..settings import Settings, ValidationSettings


def split_rows(
    training: Training,
    settings: Settings,
    hashes: Array,
    groups: Any = None,
    splits: Iterable[tuple[Array, Array]] | None = None,
    known: tuple[Array, Ints] | None = None,
    clock: pl.Series | None = None,
) -> tuple[Folds, list[Notice]]:
    """Split by the user's own splits, by a column, by time or by strata, in that order.

    `clock` gives the rows' times where the settings name none.
    """
    assert training.target is not None
    validation, data, seed = settings.validation, training.data, settings.search.seed
    clock = clock if validation.time is None else training.reserved[validation.time]
    if validation.horizon is not None and (clock is None or splits is not None):
        raise InputError(
            "`validation.horizon` needs folds by `validation.time`. Name the column of times "
            "there; or, with a splitter in `cv`, give that a gap instead."
        )
    named = [training.reserved[name] for name in validation.group_columns()]
    named += [] if groups is None else [pl.Series(groups)]
    # In time order an entity's later rows are what the model is for, so they may be held out.
    tied = tied_rows(data, named, by_entity=clock is None)
    shuffled = splits is None and clock is None and isinstance(validation.folds, int)
    copies = find_copies(data, hashes[0], training.target if shuffled else None)
    together, times, ends = join(tied, copies), None if clock is None else _ranks(clock), None
    if splits is not None:
        blocks, times, ends = read_splits(splits, data.rows)
    elif isinstance(validation.folds, str):
        blocks = Blocks(_ranks(training.reserved[validation.folds]), forward=times is not None)
    elif times is not None:
        blocks = in_time_order(times, validation.folds + 1)
    else:
        blocks = stratified(training.target, together, validation.folds, seed)
        blocks = blocks if known is None else _keep_folds(blocks, hashes, together, *known)
    folds = Folds(blocks, tied, times, copies, seed, ends)
    notices = _kept_together(folds)
    if clock is not None and splits is None and blocks.count > 1:
        folds = _with_horizon(folds, training, validation, clock, notices)
    units = data.rows if together is None or blocks.forward else together.max() + 1
    if folds.blocks.count < 2 or units < FEWEST_ROWS or not folds.counted().any():
        raise InputError(
            f"Too few rows, groups or distinct times to validate on (n_samples={data.rows}). A "
            f"model needs at least {FEWEST_ROWS} that are independent: add rows, or loosen "
            "`validation`."
        )
    return folds, notices


def _with_horizon(
    folds: Folds,
    training: Training,
    validation: ValidationSettings,
    clock: pl.Series,
    notices: list[Notice],
) -> Folds:
    """Leave the horizon out before each fold. Without one, take what the labels show."""
    assert folds.times is not None
    assert training.target is not None
    times, dated = folds.times, clock.dtype.is_temporal()
    moments = clock.to_physical().cast(pl.Float64).to_numpy()
    # With groups, the estimate counts no entity that its fold has seen.
    entities = (
        recurring_entities(training.data, training.ids, times) if folds.groups is None else []
    )
    shown = [infer_horizon(one, moments, training.target) for one in entities]
    given = validation.horizon
    horizon = max(shown, default=0) if given is None else parse_horizon(given, dated)
    ends = window_ends(times, moments, horizon)
    if np.array_equal(ends, times + 1):
        return folds
    if isinstance(validation.folds, int):
        blocks = after_lead_in(times, ends, validation.folds + 1)
    else:
        # The folds that have nothing to learn from join the first.
        first = first_learners(folds.blocks, times, ends).min()
        numbers = (folds.blocks.numbers - first + 1).clip(0)
        blocks = Blocks(numbers, forward=True) if numbers.any() else None
    length = spell_horizon(horizon, dated)
    if blocks is None:
        raise InputError(
            f"{clock.name!r} spans {spell_horizon(np.ptp(moments), dated)}, so no fold starts a "
            f"horizon of {length} after the first rows. Add earlier or later rows, or shorten "
            "`validation.horizon`."
        )
    if given is None:
        notices.append(
            Notice(
                f"Entities recur, and their labels stay alike as if their windows overlapped, so "
                f"validation leaves {length} out before each fold. If you know how far a label "
                "looks ahead, set `validation.horizon`."
            )
        )
    entity = entities[np.argmax(shown)] if entities else None
    return replace(folds, blocks=blocks, ends=ends, entities=entity)


def _kept_together(folds: Folds) -> list[Notice]:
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
