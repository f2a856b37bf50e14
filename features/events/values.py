"""Which values a row's events hold: the commonest one by one, and all through an SVD."""

from collections.abc import Iterator

import numpy as np

from .._utils.arrays import Floats, Matrix
from ..family import Column
from .log import Log, per_table
from .plan import BRIEF, FULL, Subject
from .vocabulary import Vocabulary, vocabularies

COMPONENTS = 6
#: The first numbers, which are summed by value.
SUMMED_NUMBERS = 2


@per_table
def values(log: Log) -> Iterator[Column]:
    known = {
        subject: found for subject, found in vocabularies(log).items() if subject.detail != BRIEF
    }
    widths = log.learn("common", _share_out, log, list(known.values()))
    for (subject, vocabulary), width in zip(known.items(), widths, strict=True):
        yield from _common(log, subject, vocabulary, width)
        if subject.detail == FULL and len(vocabulary.values) > 2 * COMPONENTS:
            yield from _components(log, subject, vocabulary)


def summed_numbers(log: Log, subject: Subject) -> list[Subject]:
    """The numbers that are summed by the values of a category."""
    if subject.view != "category" or subject.detail < FULL:
        return []
    numbers = log.viewed("number", detail=FULL)
    if any(number.column == subject.column for number in numbers):
        return []
    return numbers[:SUMMED_NUMBERS]


def _share_out(log: Log, known: list[Vocabulary]) -> list[int]:
    """Share the table's common values out equally; what one category leaves goes to the rest."""
    # The column of a rarer value is more noise than signal, and the scores cover it.
    least = max(np.sqrt(len(log.timeline.history)) / 2, 2)
    wanted = np.array([(vocabulary.holders >= least).sum() for vocabulary in known], int)
    budget = log.share(log.options.common_values)
    limit = max(n for n in range(budget + 1) if np.minimum(wanted, n).sum() <= budget)
    return [int(width) for width in np.minimum(wanted, limit)]


def _common(log: Log, subject: Subject, vocabulary: Vocabulary, width: int) -> Iterator[Column]:
    name, common = log.name(subject), vocabulary.values.head(width).to_list()
    for value, share in zip(common, vocabulary.shares[:, :width].toarray().T, strict=True):
        description = f"Share of {name} that is {value}"
        yield log.column(
            f"share({name} = {value})", description, log.if_any(share), log.inputs(subject)
        )
    for number in summed_numbers(log, subject):
        sums = vocabulary.sums(log.numbers(number))[:, :width].toarray()
        for value, total in zip(common, sums.T, strict=True):
            of = f"{log.name(number)} where {subject.column} = {value}"
            yield log.column(
                f"sum({of})", f"Sum of {of}", log.if_any(total), log.inputs(number, subject)
            )


def _components(log: Log, subject: Subject, vocabulary: Vocabulary) -> Iterator[Column]:
    name, roots = log.name(subject), vocabulary.shares.sqrt()
    key = "svd", subject.column, subject.view
    axes = log.learn(key, _fit_axes, log, roots, vocabulary)
    for number, scores in enumerate((roots[:, : len(axes)] @ axes).T, 1):
        description = f"Component {number} of the row's mix of {name}"
        yield log.column(
            f"svd{number}({name})", description, log.if_any(scores), log.inputs(subject)
        )


def _fit_axes(log: Log, roots: Matrix, vocabulary: Vocabulary) -> Floats:
    """The leading axes over the values that rows share, of shape (first values, components)."""
    if log.earliest is None:
        return _leading_axes(roots[:, : int((vocabulary.holders > 1).sum())], log.memory.seed)
    roots = roots[log.earliest]
    shared = np.flatnonzero(np.bincount(roots.indices) > 1)
    # The vocabulary's own order depends on later snapshots.
    shared = shared[vocabulary.values.gather(shared).arg_sort().to_numpy()]
    found = _leading_axes(roots[:, shared], log.memory.seed)
    if not found.size:
        return found
    axes = np.zeros((shared.max() + 1, found.shape[1]))
    axes[shared] = found
    return axes


def _leading_axes(roots: Matrix, seed: int) -> Floats:
    from sklearn.utils.extmath import randomized_svd

    if min(roots.shape) <= COMPONENTS:
        return np.empty((0, 0))
    _, sizes, axes = randomized_svd(roots, COMPONENTS, n_iter=3, random_state=seed % 2**32)
    return np.ascontiguousarray(axes[sizes > 1e-6 * sizes[0]].T)
