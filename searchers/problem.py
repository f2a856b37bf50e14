"""From loaded tables to all that a search needs: folds, a cross-fitted bank and a plan."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ..features.archive import storable
from ..features.arrays import Array, Floats, Ints
from ..features.bank import Bank, TrainingMatrix, build_bank, unique_name
from ..features.crossfit import Blocks
from ..features.errors import InputError, suggest
from ..features.groups import find_groups, fingerprints
from ..features.notices import Notice
from ..features.splits import from_splits, in_time_order, renumber, stratified
from ..features.tables.loading import Training
from ..features.target import Target
from .budget import Budget
from .folds import FEWEST_ROWS, Folds
from .learners.catalog import resolve_learners
from .links import Units
from .metrics import resolve_metric
from .plan import Plan, make_plan
from .settings import Settings
from .work import Workers


@storable
@dataclass(frozen=True)
class Problem:
    """The training rows, ready to search.

    Attributes:
        truth: The target in its own units, with row and class weights.
        target: The target as models learn it.
        units: Takes predictions of `target` to the units of `truth`.
        fingerprints: A hash of each row, by which a refit knows it again.
    """

    bank: Bank
    matrix: TrainingMatrix
    truth: Target
    target: Target
    units: Units
    folds: Folds
    plan: Plan
    fingerprints: Array
    notices: list[Notice]

    @property
    def summary(self) -> int:
        """The number that stands for the summary in a subset."""
        return len(self.bank.features)

    @property
    def names(self) -> list[str]:
        """The name of every number in a subset."""
        return [*self.bank.names, unique_name("summary(bank)", set(self.bank.names))]


def build_problem(
    training: Training,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    *,
    groups: Any = None,
    splits: Iterable[tuple[Array, Array]] | None = None,
    known: tuple[Array, Ints] | None = None,
) -> Problem:
    """Check the settings against the data, split the rows and build the bank.

    Args:
        groups: A group for each row, beside those that the settings name.
        splits: scikit-learn's splits, in place of the settings' folds.
        known: Fingerprints and the folds that those rows must stay in.
    """
    assert training.target is not None
    resolve_learners([*settings.search.learners, settings.search.scorer])
    truth, target, units = _weigh(training.target, settings)
    hashes = fingerprints(training.data)
    folds = _split(training, settings, hashes, groups, splits, known)
    bank, matrix = build_bank(
        training.data,
        target,
        folds.blocks,
        settings.features,
        seed=settings.search.seed,
        jobs=workers.cores,
    )
    plan = make_plan(len(truth), len(folds.searched), settings.search.steps, budget, workers.cores)
    notices = [*training.notices, *bank.notices]
    if folds.groups is not None:
        count = folds.groups.max() + 1
        alike = "share a group or an event key, or that are copies"
        notices.append(Notice(f"Validation keeps together rows that {alike}: {count:,} groups."))
    return Problem(bank, matrix, truth, target, units, folds, plan, hashes, notices)


def bank_of(training: Training, settings: Settings, jobs: int) -> tuple[list[str], Floats]:
    """Return the names and the training rows' bank, cross-fitted once."""
    assert training.target is not None
    _, target, _ = _weigh(training.target, settings)
    blocks = _split(training, settings, fingerprints(training.data)).blocks
    bank, matrix = build_bank(
        training.data,
        target,
        blocks,
        settings.features,
        nested=False,
        seed=settings.search.seed,
        jobs=jobs,
    )
    return bank.names, matrix.take()


def _weigh(target: Target, settings: Settings) -> tuple[Target, Target, Units]:
    """Return the target to score against, the one to learn, and what links them."""
    logarithmic = "rmsle" in (name := resolve_metric(settings.validation.metric, target).name)
    logarithmic |= name.endswith("squared_log_error")
    if logarithmic and target.values.min() < 0:
        raise InputError(
            f"The metric {name!r} needs a target that is never negative, and the least value is "
            f"{target.values.min():g}. Use rmse."
        )
    truth = plain = replace(target, weights=target.weights / target.weights.mean())
    if (by_class := _class_weights(target, settings.validation.class_weight)) is not None:
        weights = target.weights * by_class[target.values]
        truth = replace(target, weights=weights / weights.mean())
    if not settings.ensemble.calibrated:
        return truth, Units(logarithmic).scale(truth), Units(logarithmic)
    # Trees take up only part of a class weight, so it could not be divided back out afterwards.
    units = Units(logarithmic, by_class)
    return truth, units.scale(plain), units


def _class_weights(target: Target, given: str | dict[Any, float] | None) -> Floats | None:
    if given is None:
        return None
    if target.task == "regression":
        raise InputError("`class_weight` needs classes, and the target is a number. Remove it.")
    if isinstance(given, str):
        return np.asarray(1 / np.bincount(target.values, target.weights).clip(1e-12))
    names = [str(label) for label in target.labels]
    weights = np.ones(len(names))
    for label, weight in given.items():
        name = names[target.labels.index(label)] if label in target.labels else str(label)
        if name not in names:
            raise InputError(f"`class_weight` names no label in {label!r}. {suggest(name, names)}")
        weights[names.index(name)] = weight
    return weights


def _split(
    training: Training,
    settings: Settings,
    hashes: Array,
    groups: Any = None,
    splits: Iterable[tuple[Array, Array]] | None = None,
    known: tuple[Array, Ints] | None = None,
) -> Folds:
    assert training.target is not None
    validation, rows = settings.validation, training.data.rows
    named = [training.reserved[name] for name in validation.group_columns()]
    named += [] if groups is None else [pl.Series(groups)]
    times = None if validation.time is None else _ranks(training.reserved[validation.time])
    # In time order an entity's later rows are what the model is for, so they may be held out.
    together = find_groups(training.data, named, hashes, by_entity=times is None)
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
    folds = Folds(blocks, together, times)
    units = rows if together is None or blocks.forward else together.max() + 1
    if blocks.count < 2 or units < FEWEST_ROWS or not folds.counted().any():
        raise InputError(
            f"Too few rows, groups or distinct times to validate on (n_samples={rows}). A model "
            f"needs at least {FEWEST_ROWS} that are independent: add rows, or loosen `validation`."
        )
    return folds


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
    order = np.argsort(known)
    places = order[np.searchsorted(known, hashes, sorter=order).clip(max=len(known) - 1)]
    seen = known[places] == hashes
    groups = np.arange(len(hashes)) if groups is None else groups
    fold_of_group = np.full(groups.max() + 1, -1)
    fold_of_group[groups[seen]] = known_folds[places[seen]]
    kept = fold_of_group[groups]
    return Blocks(renumber(np.where(kept < 0, blocks.numbers, kept)))
