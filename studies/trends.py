"""Keeps the passing of time from being reported as drift in a study of snapshots."""

from dataclasses import replace

import numpy as np

from ..searchers.model.model import Model


def without_trends(model: Model) -> Model:
    """Stop watching the features that moved between the earliest training rows and the latest.

    Such a feature, like an entity's age or its total of events, differs at every later cutoff.
    """
    drift, times = model.drift, model.assessment.folds.times
    if times is None:
        return model
    times = times[drift.rows]
    first, last = np.quantile(times, [0.25, 0.75])
    late = np.zeros((np.count_nonzero(times >= last), len(drift.medians)), drift.values.dtype)
    late[:, drift.features] = drift.values[times >= last]
    moved = dict(replace(drift, values=drift.values[times <= first]).shifts(late))
    steady = ~np.isin(drift.features[drift.watched], list(moved))
    return replace(model, drift=replace(drift, watched=drift.watched[steady]))
