"""Fits the stack that serves new rows, from the folds' recipes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....features._utils.arrays import Floats
from ...runtime.workers import Workers
from ..base import BaseSpec, Learner, Sample, fit
from ..catalog import BUILT_IN
from .model import BaseModel, Stack
from .validating import narrow


def agree(recipes: list[Stack], weights: list[float]) -> Stack:
    """Share each place's weight among the folds' models there, and merge those that are alike.

    Models that differ only in what validation chose give the one that boosted the median distance.
    """
    alike: dict[str, list[BaseModel]] = {}
    for recipe in recipes:
        for model, weight in zip(recipe.models, weights, strict=True):
            given = {k: v for k, v in model.params.items() if k not in ("rounds", "eta", "alpha")}
            kind = repr((model.learner, given, model.focus, model.share, model.plain))
            alike.setdefault(kind, []).append(replace(model, weight=weight / len(recipes)))
    models = []
    for own in alike.values():
        own.sort(key=lambda model: model.params.get("rounds", 0) * model.params.get("eta", 0))
        widest = max((model.columns for model in own), key=len)
        models.append(
            replace(own[len(own) // 2], weight=sum(m.weight for m in own), columns=widest)
        )
    return Stack(recipes[0].task, [model for model in models if model.weight])


def fit_stack(
    sample: Sample,
    learners: dict[str, Learner],
    importance: Floats,
    derived: Sequence[int],
    recipe: Stack,
    seed: int,
    workers: Workers,
    longest: float,
) -> Stack:
    """Fit the base models to every row. Those of more weight get more effort, up to `longest`."""
    claims = np.sqrt([model.share * model.weight for model in recipe.models])

    def one(place: int) -> BaseModel:
        model = recipe.models[place]
        learner = (BUILT_IN | learners)[model.learner]
        own = replace(sample, effort=min(longest, sample.effort * claims[place] / claims.sum()))
        spec = BaseSpec(model.params, model.share, len(model.columns), model.focus, model.plain)
        if model.power:
            highest = float(sample.target.values.max())
            model = replace(model, power=replace(model.power, highest=highest))
        columns, narrowed = narrow(own, importance, derived, learner, spec, model.power)
        try:
            state = fit(learner, narrowed, model.params, seed + place)
        except Exception:
            # As in the folds, the linear learner stands in for one that fails.
            model = replace(model, learner="linear", params={})
            state = fit(BUILT_IN["linear"], narrowed, {}, seed)
        return replace(model, columns=columns, states=[state])

    return replace(recipe, models=workers.gather(one, range(len(claims))))
