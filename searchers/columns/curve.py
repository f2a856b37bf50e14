"""The held-out score of each fold's own choices, by a quick stack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features.cv.folds import Folds
from ...features.target import Target
from ..learners.base import BaseSpec, Learner, Sample
from ..learners.stack.validating import StackBuilder
from ..metrics.links import TargetScale, from_margin
from ..metrics.metric import Metric
from ..model.assessment import margins_of_error

#: The learners that are quick enough for every point of every fold, and their shares of the effort.
QUICK = {
    "boosting": BaseSpec({"leaves": 12}, 0.6, 100, 0.5),
    "forest": BaseSpec({"leaf": 2, "share": 0.4, "random_cuts": True}, 0.3, 60),
    "linear": BaseSpec({}, 0.1, 60),
}
#: The most effort for a row in the forest, since more trees would change no comparison.
FOREST_ROW = 4e-6
#: A 95% interval is this many standard errors wide.
INTERVAL_WIDTH = 3.92


class Predicted(NamedTuple):
    """For a fold's held-out rows, in the target's units. The fold chose `threshold` by itself."""

    predictions: Floats
    threshold: float


class Score(NamedTuple):
    estimate: float
    interval: list[float]
    standard_error: float


@dataclass(frozen=True)
class QuickModel:
    """Blends those of a study's learners that are quick, or all of them if none is."""

    learners: dict[str, Learner]
    metric: Metric
    scale: TargetScale

    def predict(self, sample: Sample, importance: Floats, held_out: Floats, seed: int) -> Predicted:
        """Learn from the sample within its effort, and predict rows of the same features."""
        names = [name for name in self.learners if name in QUICK] or list(self.learners)
        specs = {name: QUICK.get(name, BaseSpec({}, 1, 50)) for name in names}
        unit = sample.effort / sum(spec.share for spec in specs.values())
        builder = StackBuilder(sample, importance, seed)
        for name, spec in specs.items():
            most = FOREST_ROW * len(sample) if name == "forest" else np.inf
            builder.trials.append(
                builder.run(self.learners[name], spec, min(unit * spec.share, most))
            )
        stack, task, threshold = builder.stack(), sample.target.task, 0.5
        if self.metric.on_labels:
            inner = self.scale.restore(from_margin(task, stack.blend(builder.outputs())))
            threshold = self.metric.best_threshold(self.scale.unscale(builder.target), inner)
        margins = stack.margins(held_out, self.learners)
        return Predicted(self.scale.restore(from_margin(task, margins)), threshold)


class HeldOutRows:
    """Scores predictions for some of each fold's held-out `rows`, which weigh as `weights`."""

    def __init__(
        self, truth: Target, folds: Folds, metric: Metric, rows: Ints, weights: Floats
    ) -> None:
        self.metric, self.truth = metric, replace(truth.take(rows), weights=weights)
        self.counted, units, times = folds.counted()[rows], folds.units, folds.times
        self.folds = Folds(
            replace(folds.blocks, numbers=folds.blocks.numbers[rows]),
            None if units is None else units[rows],
            None if times is None else times[rows],
        )

    def score(self, by_fold: Sequence[Predicted]) -> Score:
        predictions = np.concatenate([one.predictions for one in by_fold])
        thresholds = np.concatenate([np.full(len(own), cut) for own, cut in by_fold])

        def score(among: np.ndarray) -> float:
            return self.metric.score(self.truth.take(among), predictions[among], thresholds[among])

        estimate = score(self.counted)
        below, above = margins_of_error(score, self.truth, self.folds, self.counted)
        interval = np.clip([estimate - below, estimate + above], *self.metric.bounds).tolist()
        return Score(float(estimate), interval, (below + above) / INTERVAL_WIDTH)


def fewest_within_error(scores: dict[int, Score], greater_is_better: bool) -> int | None:
    """The least size within one standard error of the best; None where no score is defined."""
    sign = -1 if greater_is_better else 1
    losses = {size: sign * s.estimate for size, s in scores.items() if np.isfinite(s.estimate)}
    if not losses:
        return None
    best = min(losses, key=losses.__getitem__)
    bar = losses[best] + scores[best].standard_error
    return min(size for size, loss in losses.items() if not loss > bar)
