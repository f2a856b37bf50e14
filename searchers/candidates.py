"""Which of a fold's subsets audition to be members, and with which learners."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, count, zip_longest
from random import Random
from typing import Any, NamedTuple

from .learners.base import Learner, Params
from .space import Space
from .units import Evaluation, Subset, Unit

#: Draws that may all be old before a space counts as used up.
PATIENCE = 300


class Candidate(NamedTuple):
    subset: Subset
    learner: str
    params: Params


class _RandomChooser:
    """Draws hyperparameters, so that members differ in more than their features."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng

    def suggest_float(self, name: str, low: float, high: float, *, log: bool = False) -> float:
        share = self.rng.random()
        return float(low * (high / low) ** share if log else low + (high - low) * share)

    def suggest_int(self, name: str, low: int, high: int, *, log: bool = False) -> int:
        return min(high, math.floor(self.suggest_float(name, low, high + 1, log=log)))

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        return self.rng.choice(choices)


def candidates(
    units: list[Unit], space: Space, learners: dict[str, Learner], wanted: int, top: bool, seed: int
) -> Iterator[Candidate]:
    """Yield distinct subsets, the most promising first, and then fresh ones drawn by importance.

    With `top` they come in order of loss. Otherwise the best units take turns, each giving its
    next best subset to its next learner.
    """
    rng, names = Random(seed), list(learners)
    chooser, seen = _RandomChooser(rng), set[Subset]()
    if top:
        ranked = sorted((e for unit in units for e in unit.evaluations), key=_loss)
        found: Iterator[tuple[int, Evaluation]] = enumerate(ranked)
    else:
        found = _in_turns(units, space.summary, wanted)
    for turn, (subset, learner, params, _) in chain(found, _fresh(space, rng, seen)):
        if subset in seen:
            continue
        seen.add(subset)
        if not params:
            learner = names[turn % len(names)]
            params = {} if top else learners[learner].suggest(chooser)
        yield Candidate(subset, learner, params)


def _loss(evaluation: Evaluation) -> float:
    return evaluation.loss


def _in_turns(
    units: list[Unit], summary: int | None, wanted: int
) -> Iterator[tuple[int, Evaluation]]:
    kinds: dict[tuple[str, bool], list[list[Evaluation]]] = {}
    for unit in units:
        if ranked := sorted(unit.evaluations, key=_loss):
            anchored = unit.searcher == "annealing" and ranked[0].subset[-1] == summary
            kinds.setdefault((unit.searcher, anchored), []).append(ranked)
    # Losses with and without the summary are not alike in optimism, so each kind ranks apart.
    leagues = [
        list(enumerate(sorted(league, key=lambda ranked: ranked[0].loss)[: max(2, wanted // 4)]))
        for league in kinds.values()
    ]
    order = [entry for entries in zip_longest(*leagues) for entry in entries if entry]
    for depth in range(max((len(ranked) for _, ranked in order), default=0)):
        yield from (
            (place + depth, ranked[depth]) for place, ranked in order if depth < len(ranked)
        )


def _fresh(space: Space, rng: Random, seen: set[Subset]) -> Iterator[tuple[int, Evaluation]]:
    stale = 0
    for turn in count():
        subset = space.draw(rng, rng.choice(space.sizes), rng.random() < 0.5)
        stale = stale + 1 if subset in seen else 0
        if stale > PATIENCE:
            return
        yield turn, Evaluation(subset, "", {}, math.nan)
