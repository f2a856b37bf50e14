"""Adds invented features to a bank, and computes them for the training rows."""

from dataclasses import replace

import numpy as np

from ._utils.arrays import Floats
from .bank import Bank, Feature, TrainingMatrix
from .cv.crossfit import Blocks
from .invented.evaluating import CrossFitter, Evaluator
from .invented.expressions import Expression, describe, name_of, operands
from .target import Target


def with_inventions(
    bank: Bank, matrix: TrainingMatrix, target: Target, by_fold: dict[int, list[Expression]]
) -> Bank:
    """List each fold's features after the families', once each and not yet fitted.

    Those whose operands this bank lacks, as a rebuilt one may, are left out.
    """
    labels = target.labels if target.width > 1 else []
    features = bank.features[: bank.width]
    places = {feature.name: place for place, feature in enumerate(features)}
    expressions: list[Expression] = []
    found: dict[int, list[int]] = {}

    def operand(part: Expression) -> tuple[bool, tuple[str, ...] | None]:
        if part[0] != "feature":
            return part[0] == "target_mean", matrix.sources.inputs(part)
        return features[places[part[1]]].uses_labels, features[places[part[1]]].inputs

    for fold, own in by_fold.items():
        for expression in own:
            try:
                name = name_of(expression, labels)
                learned, inputs = zip(*map(operand, operands(expression)), strict=True)
            except LookupError:
                continue
            if name not in places:
                places[name], about = len(features), describe(expression, labels)
                read = None if None in inputs else tuple(dict.fromkeys(sum(inputs, ())))
                features.append(Feature(name, about, "invented", name, any(learned), read))
                expressions.append(expression)
            if places[name] >= bank.width:
                found.setdefault(fold, []).append(places[name])
    return replace(bank, features=features, invented=[(e, None) for e in expressions], found=found)


def invented_columns(
    bank: Bank, matrix: TrainingMatrix, target: Target, blocks: Blocks, fold: int
) -> list[Floats]:
    """A fold's own invented features for every training row, none having seen the fold's labels."""
    if not bank.found.get(fold):
        return []
    fitter = _fitter(bank, matrix, target, blocks, fold)
    return [fitter.values(bank.invented[place - bank.width][0]) for place in bank.found[fold]]


def fit_inventions(
    bank: Bank, matrix: TrainingMatrix, target: Target, blocks: Blocks
) -> tuple[Bank, TrainingMatrix]:
    """Fit every invented feature to all the training rows."""
    if not bank.invented:
        return bank, matrix
    fitter, expressions = _fitter(bank, matrix, target, blocks, None), [e for e, _ in bank.invented]
    return (
        replace(bank, invented=[(e, fitter.state(e)) for e in expressions]),
        replace(matrix, invented=np.array([fitter.values(e) for e in expressions])),
    )


def _fitter(
    bank: Bank, matrix: TrainingMatrix, target: Target, blocks: Blocks, fold: int | None
) -> CrossFitter:
    def feature(name: str) -> Floats:
        return matrix.take(fold, None, np.array([bank.names.index(name)]))[:, 0]

    evaluator = Evaluator(matrix.sources, slice(None), len(target), feature)
    return CrossFitter(evaluator, target, blocks, fold)
