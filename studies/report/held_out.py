"""Pictures of the held-out predictions: ROC, calibration and confusion, or residuals."""

from typing import NamedTuple

import numpy as np

from ...features._utils.arrays import Floats, Ints, some_of
from ...features.target import Target
from ...searchers.metrics.metric import decide
from ...searchers.model.model import Model
from .charts import Plot, Series, axis, columns, log_axis, share_axis, strokes
from .curves import calibration, confusion, roc, thin

#: Classes with a colour of their own, and classes that are shown at all.
COLOURED, SHOWN = 5, 30
SPECKS, MISTAKES = 1500, 8
DIAGONAL = Series("guide", [0, 1], [0, 1])


class Confusion(NamedTuple):
    """`mistakes` are the commonest: the true label, the predicted one and the rows."""

    labels: list[str]
    counts: list[list[int]]
    mistakes: list[tuple[str, str, int]]


class ClassErrors(NamedTuple):
    """`by_fold` tells that the table used each fold's own threshold, and not the model's."""

    roc: Plot
    calibration: Plot
    confusion: Confusion
    by_fold: bool


class NumberErrors(NamedTuple):
    """`typical` holds the sizes that half of the errors, and nine in ten, stay within."""

    fit: Plot
    residuals: Plot
    spread: Plot
    typical: list[float]


def class_errors(model: Model) -> ClassErrors:
    found = model.assessment
    rows = np.flatnonzero(found.folds.counted())
    # Folds choose thresholds only for a metric of labels, whose estimate the table then matches.
    by_fold = bool((found.thresholds != 0.5).any())
    threshold = found.thresholds if by_fold else found.threshold
    decided = decide(found.held_out, threshold, found.class_weights)[rows]
    sizes = np.bincount(found.target.values[rows], minlength=len(model.labels))
    shown = np.sort(np.argsort(-sizes, kind="stable")[:SHOWN])
    labels = [str(label) for label in model.labels]
    kept, sample = thin(found.target, rows)
    return ClassErrors(
        _roc(sample, found.held_out[kept], shown if model.task == "multiclass" else np.array([1])),
        _calibration(sample, found.held_out[kept], found.class_weights),
        _confusion(found.target.values[rows], decided, labels, shown),
        by_fold,
    )


def _roc(target: Target, predictions: Floats, classes: Ints) -> Plot:
    series = [DIAGONAL]
    for place, position in enumerate(classes):
        hit = target.values == position
        if target.weights[hit].any() and target.weights[~hit].any():
            points = np.array(roc(hit, predictions[:, position % target.width], target.weights))
            # One point for each two hundredth of the way along is as much as the eye sees.
            x, y = points[:, np.unique((points.sum(axis=0) * 100).round(), return_index=True)[1]]
            x, y = np.append(x, 1), np.append(y, 1)
            label = str(target.labels[position]) if len(classes) > 1 else ""
            few = len(classes) <= COLOURED
            series.append(Series("line", x, y, place, label) if few else Series("thin", x, y))
    return Plot(share_axis("False positive rate"), share_axis("True positive rate"), series)


def _calibration(target: Target, predictions: Floats, class_weights: Floats | None) -> Plot:
    # Class weights were taken out of the probabilities, so they must leave the rows too.
    weights = target.weights / (1 if class_weights is None else class_weights[target.values])
    called = predictions.argmax(axis=1) if target.task == "multiclass" else 1
    bins = calibration(target.values == called, predictions.max(axis=1), weights)
    whiskers = strokes([(x, low), (x, high)] for x, _, low, high in zip(*bins, strict=True))
    series = [DIAGONAL, Series("thin", *whiskers), Series("dots", bins.predicted, bins.observed)]
    return Plot(share_axis("Predicted probability"), share_axis("Observed share"), series)


def _confusion(truth: Ints, decided: Ints, labels: list[str], shown: Ints) -> Confusion:
    """Classes that are not `shown` count as one."""
    places = np.full(len(labels), len(shown))
    places[shown] = np.arange(len(shown))
    names = [labels[position] for position in shown] + ["all others"] * (len(shown) < len(labels))
    counts = confusion(places[truth], places[decided], len(names))
    wrong = counts - np.diag(counts.diagonal())
    worst = np.divmod(np.argsort(-wrong, axis=None, kind="stable")[:MISTAKES], len(names))
    mistakes = [(names[i], names[j], int(wrong[i, j])) for i, j in zip(*worst, strict=True)]
    return Confusion(names, counts.tolist(), [mistake for mistake in mistakes if mistake[2]])


def number_errors(model: Model) -> NumberErrors:
    found, logarithmic = model.assessment, model.scale.logarithmic
    counted = found.folds.counted()
    truth, predicted = found.target.values[counted], found.held_out[counted, 0]
    typical = np.quantile(np.abs(truth - predicted), [0.5, 0.9]).tolist()
    residuals = np.log1p(truth) - np.log1p(predicted) if logarithmic else truth - predicted
    title = "Actual less predicted" + ", in logarithms" * logarithmic
    heights, edges = _histogram(residuals)
    spread = Plot(
        axis(edges, title, 0), axis([0, *heights], "Rows", 0, True), [columns(edges, heights)]
    )
    rows = some_of(len(truth), SPECKS)
    truth, predicted, residuals = truth[rows], predicted[rows], residuals[rows]
    x, y = (
        log_axis([truth, predicted], 1, name) if logarithmic else axis([truth, predicted], name)
        for name in ("Predicted", "Actual")
    )
    ends = [x.low, x.high]
    return NumberErrors(
        Plot(x, y, [Series("specks", predicted, truth), Series("guide", ends, ends)]),
        Plot(
            x,
            axis([0, *residuals], title),
            [Series("specks", predicted, residuals), Series("guide", ends, [0, 0])],
        ),
        spread,
        typical,
    )


def _histogram(residuals: Floats) -> tuple[Ints, Floats]:
    """Centred on 0, with the outermost hundredth counted in the bins at the ends."""
    reach = float(np.quantile(np.abs(residuals), 0.99)) or 1.0
    return np.histogram(residuals.clip(-reach, reach), 41, (-reach, reach))
