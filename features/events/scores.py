"""What the labels of other rows say about the values in a row's events."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from .._utils.arrays import Array, Matrix
from ..encoders.linear import LinearScore
from ..encoders.means import Blacklist, TargetMean, one_hot
from ..family import Encoder, Evidence
from .codes import match, translate
from .log import Inputs, Log, per_table
from .plan import FULL, Subject
from .values import summed_numbers
from .vocabulary import Vocabulary, vocabularies

MEANS = {
    "target_mean": (TargetMean(), "Mean over events of how far {} shifts the target"),
    "target_max": (TargetMean("max"), "The most that one of the row's {} raises the target"),
    "target_min": (TargetMean("min"), "The most that one of the row's {} lowers the target"),
}


@per_table
def scores(log: Log) -> Iterator[Evidence]:
    for subject, vocabulary in vocabularies(log).items():
        name, shares, inputs = log.name(subject), vocabulary.shares, log.inputs(subject)
        detailed = subject.detail == FULL
        for prefix, (encoder, description) in list(MEANS.items())[: None if detailed else 1]:
            yield _evidence(
                log, f"{prefix}({name})", description.format(name), shares, encoder, inputs
            )
        if not detailed:
            continue
        description = f"Linear score of the row's mix of {name}"
        yield _evidence(
            log, f"score({name})", description, shares.sqrt(), LinearScore(), inputs, vocabulary
        )
        if subject.view == "category":
            yield blacklist(log, subject, vocabulary)
            yield _value_set(log, subject, vocabulary)
            yield from _amounts(log, subject, vocabulary)
            if log.times:
                yield _last_value(log, subject, vocabulary)


def blacklist(log: Log, subject: Subject, vocabulary: Vocabulary) -> Evidence:
    name = log.name(subject)
    description = f"Share of events whose {name} is one that the positive class favours"
    shares = vocabulary.shares
    return _evidence(
        log, f"blacklist({name})", description, shares, Blacklist(), log.inputs(subject), vocabulary
    )


def _evidence(
    log: Log,
    name: str,
    description: str,
    matrix: Matrix,
    encoder: Encoder,
    inputs: Inputs,
    listed: Vocabulary | None = None,
) -> Evidence:
    """Make evidence from a matrix with a row for each history. `listed` names its columns."""
    terms = listed.values.cast(str).to_list() if listed and log.memory.training else None
    return Evidence(name, description, matrix[log.timeline.history], encoder, terms, inputs)


def _value_set(log: Log, subject: Subject, vocabulary: Vocabulary) -> Evidence:
    """The set of a row's values as one category, numbered by a sum of fixed random numbers."""
    shares, name = vocabulary.shares, log.name(subject)
    marks = log.learn(("marks", subject.column), _draw_marks, shares.shape[1])
    totals = np.append(np.uint64(0), np.cumsum(marks[shares.indices]))
    unknown = vocabulary.category.profile["distinct"] > np.diff(shares.indptr)
    sets = pl.Series(np.diff(totals[shares.indptr])).scatter(np.flatnonzero(unknown), None)
    known = log.learn(("sets", subject.column), lambda: sets.drop_nulls().unique().sort())
    matrix = one_hot(match(sets, known), len(known))
    description = f"How far the row's exact set of {name} shifts the target"
    return _evidence(
        log, f"target_mean(set({name}))", description, matrix, TargetMean(), log.inputs(subject)
    )


def _draw_marks(count: int) -> Array:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64)


def _last_value(log: Log, subject: Subject, vocabulary: Vocabulary) -> Evidence:
    name = log.name(subject)
    codes = np.nan_to_num(log.sequence(subject)["last"], nan=-1).astype(np.int64)
    matrix = one_hot(translate(codes, vocabulary.places), len(vocabulary.values))
    description = f"How far the row's latest {name} shifts the target"
    return _evidence(
        log,
        f"target_mean(last({name}))",
        description,
        matrix,
        TargetMean(),
        log.inputs(subject, timed=True),
    )


def _amounts(log: Log, subject: Subject, vocabulary: Vocabulary) -> Iterator[Evidence]:
    """Linear scores of numbers summed by value, on a scale that is logarithmic for large sums."""
    for number in summed_numbers(log, subject):
        sums = vocabulary.sums(log.numbers(number))
        key = "amounts", subject.column, number.column
        typical, length = log.learn(key, _fit_scale, log, sums)
        sums.data = np.arcsinh(sums.data / typical) / length
        of = f"{log.name(number)} by {subject.column}"
        yield _evidence(
            log,
            f"score({of})",
            f"Linear score of {of}",
            sums,
            LinearScore(),
            log.inputs(number, subject),
            vocabulary,
        )


def _fit_scale(log: Log, sums: Matrix) -> tuple[float, float]:
    """A typical sum, and the typical length of a row once sums are scaled by it."""
    sums = sums if log.earliest is None else sums[log.earliest]
    sizes = np.abs(sums.data[sums.data != 0])
    if not len(sizes):
        return 1.0, 1.0
    typical = float(np.median(sizes))
    return typical, float(np.sqrt((np.arcsinh(sizes / typical) ** 2).sum() / sums.shape[0]))
