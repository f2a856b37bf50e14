"""The Optuna searcher: a private study of size, features, learner and hyperparameters."""

import math
import time

import numpy as np
import optuna

from ...features._utils.plugins import naming_failures
from ...features.errors import InputError, suggest
from ..learners.catalog import resolve_learners, subset_learners
from ..prepare.fold_data import FoldData
from ..runtime.logs import quiet_optuna
from ..runtime.seeds import derive_seed
from ..settings import SearchSettings
from ..subset import Subset
from .objective import Objective
from .space import Space
from .tasks import Evaluation, SearchResult, SearchTask

#: The features that a trial chooses among. A sampler slows with every parameter.
SHORT_LIST = 20
#: Trials are many times dearer than a chain's steps, so they use fewer rows and score fewer blocks.
TRIAL_ROWS, TRIAL_BLOCKS = 1000, 2


def run_trials(data: FoldData, task: SearchTask, settings: SearchSettings) -> SearchResult:
    seed = derive_seed(settings.seed, "unit", task.number)
    deadline = time.monotonic() + task.seconds
    space, learners = Space(data, settings), subset_learners(resolve_learners(settings.learners))
    rows = min(task.rows, TRIAL_ROWS)
    objectives = {
        kind: Objective(data, kind, rows, seed, TRIAL_BLOCKS) for kind in {False, space.has_summary}
    }
    with quiet_optuna():
        study = optuna.create_study(sampler=make_sampler(settings.sampler, seed))
    evaluations, failures, sampler = [], 0, f"The sampler {type(study.sampler).__name__}"
    for _ in range(task.evaluations):
        with naming_failures(sampler):
            trial = study.ask()
            subset = _suggest_subset(trial, data, space)
            name = trial.suggest_categorical("learner", list(learners))
        with naming_failures(f"{sampler} or `suggest` of the learner {name!r}"):
            params = learners[name].suggest(trial)
        loss = objectives[subset.summary].by_learner(subset, learners[name], params)
        with naming_failures(sampler):
            if math.isfinite(loss):
                study.tell(trial, loss)
                evaluations.append(Evaluation(subset, name, params, loss))
            else:
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
                failures += 1
        if time.monotonic() > deadline:
            break
    trials = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
    for done in trials:
        # Optuna's times are local, and a cluster's worker may be in another zone.
        assert done.datetime_start and done.datetime_complete
        done.datetime_start = done.datetime_start.astimezone()
        done.datetime_complete = done.datetime_complete.astimezone()
    return SearchResult(
        task.number, task.fold, "optuna", task.evaluations, evaluations, failures, [], trials
    )


def make_sampler(given: object, seed: int) -> optuna.samplers.BaseSampler:
    """Build a fresh sampler from its class's name, its class, or a function of `seed`."""
    if isinstance(given, str):
        names = [name for name in optuna.samplers.__all__ if name.endswith("Sampler")]
        known = {name.lower(): name for name in names if name != "BaseSampler"}
        name = known.get(given.lower()) or known.get(f"{given.lower()}sampler")
        if name is None:
            raise InputError(f"Unknown sampler {given!r}. {suggest(given, known.values())}")
        given = getattr(optuna.samplers, name)
    culprit = f"The sampler {getattr(given, '__name__', type(given).__name__)}"
    cure = "Give a function that takes `seed` and returns the sampler."
    with naming_failures(culprit):
        try:
            sampler = given(seed=seed)  # type: ignore[operator]
        except TypeError as error:
            raise InputError(
                f"{culprit} cannot be built from a seed alone ({error}). {cure}"
            ) from error
    if not isinstance(sampler, optuna.samplers.BaseSampler):
        raise InputError(f"{culprit} returned a {type(sampler).__name__}. {cure}")
    return sampler


def _suggest_subset(trial: optuna.Trial, data: FoldData, space: Space) -> Subset:
    """Each feature gets votes, and the slots are shared out as seats are among parties.

    Parameters are then named after features and mean the same in every fold, which a
    parameter for each slot would not.
    """
    size = trial.suggest_categorical("size", space.sizes)
    with_summary = space.has_summary and trial.suggest_categorical("summary", (False, True))
    listed = np.argsort(-space.chances, kind="stable")[: max(SHORT_LIST, max(space.sizes) + 2)]
    votes = np.array([trial.suggest_float(f"use {data.names[i]}", 0, 1) for i in listed])
    votes = (votes + 1e-9) * space.chances[listed] ** 0.25
    divisors = 1 + 2 * np.arange(size if space.replacement else 1)
    seats = np.argsort(-np.outer(1 / divisors, votes), axis=None, kind="stable")[
        : size - with_summary
    ]
    features = sorted(space.features[i] for i in listed[seats % len(listed)])
    return Subset(tuple(features), bool(with_summary))
