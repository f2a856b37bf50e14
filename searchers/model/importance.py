"""Shuffle importance: how far predictions move when one feature's values change rows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features.target import Target
from ..learners.base import Inputs, Learner
from ..learners.stack.model import Stack
from ..metrics.losses import mean_loss, spread
from ..runtime.workers import Workers
from .predictor import Member, Predictor

#: The most important features, among which the summary's importance is shared.
TRACED = 40


def shuffle_effects(predict: Callable[[Ints], Floats], rows: int, features: Ints) -> Floats:
    """Return the change in the predictions, of shape (distinct features, rising; rows; width).

    The rows come in a random order, so moving a column down by one row shuffles it. All the
    shuffled copies are predicted in one call.

    Args:
        predict: Takes, for every cell of a table, the row from which to take that cell's value.
        features: The feature that each column holds, or -1 for a column to leave alone.
    """
    shuffled = np.unique(features[features >= 0])
    moved = np.vstack([np.zeros(len(features), bool), features == shuffled[:, None]])
    sources = (np.arange(rows)[None, :, None] - moved[:, None, :]) % rows
    predictions = predict(sources.reshape(-1, len(features))).reshape(len(moved), rows, -1)
    return np.asarray(predictions[1:] - predictions[0])


def added_error(
    predictor: Predictor, inputs: Inputs, target: Target, mean: Floats, workers: Workers
) -> Floats:
    """The squared error that shuffling each column, and last the summary, adds to that of `mean`.

    It is a share of the error of predicting the target's mean.
    """
    count = inputs.matrix.shape[1]

    def effects(member: Member) -> tuple[Ints, Floats]:
        own = member.select(inputs)

        def predict(sources: Ints) -> Floats:
            matrix = np.take_along_axis(own.matrix, sources[:, : len(member.columns)], 0)
            summary = None if own.summary is None else own.summary[sources[:, -1]]
            # One of a cross-validated member's models stands for them all, which is much quicker.
            return predictor.learners[member.learner].predict(
                member.states[0], Inputs(matrix, summary)
            )

        slots = np.r_[member.columns, np.full(int(member.with_summary), count)]
        return np.unique(slots), shuffle_effects(predict, len(own), slots)

    changes = np.zeros((count + 1, *mean.shape))
    for features, change in workers.map(effects, predictor.members):
        changes[features] += change / len(predictor.members)
    errors = np.array([mean_loss(target, mean + change) for change in changes])
    return np.asarray((errors - mean_loss(target, mean)) / spread(target))


def summary_sources(
    stack: Stack, learners: dict[str, Learner], matrix: Floats, ranking: Floats
) -> Floats:
    """Share the summary among the features it reads, by how far shuffling each moves it."""
    read = np.unique(np.concatenate([model.columns for model in stack.models]))
    traced = np.sort(read[np.argsort(-ranking[read], kind="stable")[:TRACED]])
    # Each shuffle copies the table, so the stack is pointed at one of only the columns it reads.
    models = [replace(one, columns=np.searchsorted(read, one.columns)) for one in stack.models]
    narrow, table = replace(stack, models=models), matrix[:, read]
    effects = shuffle_effects(
        lambda rows: narrow.margins(np.take_along_axis(table, rows, 0), learners),
        len(table),
        np.where(np.isin(read, traced), read, -1),
    )
    shares = np.zeros(len(ranking))
    shares[traced] = np.square(effects).mean(axis=(1, 2))
    shares[read] += 1e-6 * (shares.sum() or 1) * ranking[read]
    return np.asarray(shares / shares.sum())
