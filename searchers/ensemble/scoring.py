"""Joins the folds' held-out predictions into the assessment."""

import numpy as np

from ...features._utils.arrays import Floats, Mask
from ..metrics.links import from_margin
from ..model.assessment import Assessment, margins_of_error
from ..prepare.fold_data import PreparedFold
from ..prepare.run import Run
from ..subset import slot_names
from .holdout import Outcome

#: Points on the curve of score against the number of members.
CURVE_POINTS = 12


def assess(run: Run, prepared: dict[int, PreparedFold], outcomes: list[Outcome]) -> Assessment:
    problem, metric, folds = run.problem, run.metric, run.problem.folds
    truth, counted = problem.truth, folds.counted()
    outcomes = [outcome for outcome in outcomes if outcome.fold in folds.held_out]
    rows = np.concatenate([folds.blocks.rows(outcome.fold) for outcome in outcomes])
    thresholds = np.full(folds.blocks.count, 0.5)
    thresholds[folds.held_out] = [outcome.threshold for outcome in outcomes]
    thresholds = thresholds[folds.blocks.numbers]

    def joined(by_fold: list[Floats]) -> Floats:
        predictions = np.full((len(truth), truth.width), np.nan)
        predictions[rows] = problem.scale.restore(np.concatenate(by_fold))
        return predictions

    def score(predictions: Floats, among: Mask = counted) -> float:
        return metric.score(truth.take(among), predictions[among], thresholds[among])

    held_out = joined([outcome.members.mean(axis=0) for outcome in outcomes])
    estimate = score(held_out)
    below, above = margins_of_error(lambda among: score(held_out, among), truth, folds, counted)
    low, high = np.clip([estimate - below, estimate + above], *metric.bounds)
    most = max(outcome.picks for outcome in outcomes)
    sizes = np.unique(np.geomspace(1, most, CURVE_POINTS).round().astype(int)).tolist()
    everywhere = [name for name in run.learners if all(name in o.learners for o in outcomes)]
    baselines = {
        "forest on the whole bank": [prepared[o.fold].baseline for o in outcomes],
        "best single subset": [outcome.best for outcome in outcomes],
    }
    unsearched = [one for o in outcomes if (one := prepared[o.fold].unsearched) is not None]
    if len(unsearched) == len(outcomes):
        baselines["without the search"] = [from_margin(truth.task, one) for one in unsearched]
    return Assessment(
        metric=metric.name,
        greater_is_better=metric.greater_is_better,
        estimate=estimate,
        interval=(float(low), float(high)),
        baselines={name: score(joined(by_fold)) for name, by_fold in baselines.items()},
        learners={name: score(joined([o.learners[name] for o in outcomes])) for name in everywhere},
        by_members={
            size * len(outcomes): score(joined([o.members[:size].mean(axis=0) for o in outcomes]))
            for size in sizes
        },
        threshold=metric.best_threshold(truth.take(counted), held_out[counted]),
        held_out=held_out,
        thresholds=thresholds,
        target=truth,
        class_weights=metric.class_weights,
        folds=folds,
        fingerprints=problem.fingerprints,
        digests=problem.digests,
        blind=problem.blind,
        picks=[
            [
                candidate.subset.named(slot_names(problem.bank, o.fold))
                for candidate, _ in o.ranked[: o.picks]
            ]
            for o in outcomes
        ],
    )
