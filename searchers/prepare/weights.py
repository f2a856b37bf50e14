"""Applies the metric's scale and the class weights to the target."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...features._utils.arrays import Floats
from ...features.errors import InputError, suggest
from ...features.target import Target
from ..metrics.catalog import resolve_metric
from ..metrics.links import TargetScale
from ..metrics.losses import FLOOR
from ..settings import Settings


def weigh_target(target: Target, settings: Settings) -> tuple[Target, Target, TargetScale]:
    """Return the target to score against, the one to learn, and what links them."""
    metric = resolve_metric(settings.validation.metric, target)
    name, logarithmic = metric.name, metric.logarithmic
    if logarithmic and target.values.min() < 0:
        raise InputError(
            f"The metric {name!r} needs a target that is never negative, and the least value is "
            f"{target.values.min():g}. Use rmse."
        )
    target, floor = replace(target, loss=metric.fits), None
    if metric.fits[0] == "tweedie":
        if target.values.min() < 0 or (metric.fits[1] == 2 and not target.values.min()):
            raise InputError(
                f"The metric {name!r} does not suit a target whose least value is "
                f"{target.values.min():g}. Use rmse or mae."
            )
        floor = FLOOR * float(target.values.mean())
    if metric.relative and not target.values.all():
        raise InputError(
            f"The metric {name!r} divides by the target, which is 0 in some rows. Use mae."
        )
    scale = TargetScale(logarithmic, None, metric.relative, floor)
    truth = plain = replace(target, weights=target.weights / target.weights.mean())
    if (by_class := _class_weights(target, settings.validation.class_weight)) is not None:
        weights = target.weights * by_class[target.values]
        truth = replace(target, weights=weights / weights.mean())
    if not settings.ensemble.calibrated:
        return truth, scale.scale(truth), scale
    # Trees take up only part of a class weight, so it could not be divided back out afterwards.
    scale = replace(scale, class_weights=by_class)
    return truth, scale.scale(plain), scale


def _class_weights(target: Target, given: str | dict[Any, float] | None) -> Floats | None:
    if given is None:
        return None
    if target.task == "regression":
        raise InputError("`class_weight` needs classes, and the target is a number. Remove it.")
    if isinstance(given, str):
        totals = np.bincount(target.values, target.weights)
        # A class whose rows all weigh nothing must not outweigh the others in every decision.
        return np.asarray(1 / np.where(totals > 0, totals, totals.max()))
    names = [str(label) for label in target.labels]
    weights = np.ones(len(names))
    for label, weight in given.items():
        name = names[target.labels.index(label)] if label in target.labels else str(label)
        if name not in names:
            raise InputError(f"`class_weight` names no label in {label!r}. {suggest(name, names)}")
        weights[names.index(name)] = weight
    return weights
