"""A blend of models on all the columns, whose predictions hold less noise than the labels."""

import numpy as np

from ...features._utils.arrays import Floats
from ..learners.base import BaseSpec, Sample
from ..learners.catalog import BUILT_IN
from ..learners.stack.validating import StackBuilder
from ..metrics.links import from_margin

MODELS = {
    "boosting": BaseSpec({"leaves": 12}, 0.4, 100, 0.3),
    "forest": BaseSpec({"leaf": 2, "share": 0.3, "random_cuts": True}, 0.2, 100),
    "linear": BaseSpec({}, 0.2, 100, 0.3),
    "kernel_ridge": BaseSpec({}, 0.2, 100, 0.3),
}


def teach(sample: Sample, importance: Floats, effort: float, seed: int) -> tuple[Floats, float]:
    """Return cross-fitted predictions, and the nominal seconds that they took.

    Rows that validation cannot predict, such as the earliest, keep their labels.
    """
    builder = StackBuilder(sample, importance, seed)
    for name, spec in MODELS.items():
        builder.trials.append(builder.run(BUILT_IN[name], spec, effort * spec.share))
    predictions = np.array(sample.target.matrix())
    margins = builder.stack().blend(builder.outputs())
    predictions[builder.scored] = from_margin(sample.target.task, margins)
    return predictions, builder.spent
