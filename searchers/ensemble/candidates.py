"""Which of a fold's subsets are tried as members, and with which learners."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from random import Random
from typing import Any, NamedTuple, TypeAlias

from ..learners.base import Learner, Params
from ..learners.catalog import subset_learners
from ..search.space import Space
from ..search.tasks import Evaluation, SearchResult
from ..subset import Subset

#: Draws that may all be old before a space counts as used up.
PATIENCE = 300
#: The best results of each fold, with and without the summary, that offer their subsets in turn.
LEADING_RESULTS = 20

#: A learner's name, and whether the subset holds the summary.
Role: TypeAlias = tuple[str, bool]


class Candidate(NamedTuple):
    subset: Subset
    learner: str
    params: Params


class CandidatePool:
    """Offers distinct subsets: the search's most promising, then fresh ones drawn by importance.

    With `top`, they come in order of loss and with default hyperparameters. The `inherited`
    members of a refitted study are tried before any of them.
    """

    def __init__(
        self,
        results: list[SearchResult],
        space: Space,
        learners: dict[str, Learner],
        top: bool,
        seed: int,
        inherited: Sequence[Candidate] = (),
    ) -> None:
        self.space, self.learners, self.top = space, subset_learners(learners), top
        self.rng, self.seen = Random(seed), {candidate.subset for candidate in inherited}
        self.inherited = inherited
        # Losses with and without the summary are not alike in optimism, so they rank apart.
        kinds = [False] if not space.has_summary else [True, False]
        self.queues = {kind: chain(self._found(results, kind), self._fresh(kind)) for kind in kinds}
        self.roles: list[Role] = [(name, kind) for name in self.learners for kind in kinds]

    def offer(self, roles: Sequence[Role]) -> Iterator[Candidate]:
        """Offer a candidate for each role in turn, until their subsets run out."""
        waiting = list(roles)
        while waiting:
            learner, with_summary = role = waiting.pop(0)
            found = next((e for e in self.queues[with_summary] if e.subset not in self.seen), None)
            if found is None:
                continue
            waiting.append(role)
            self.seen.add(found.subset)
            if found.params:
                yield Candidate(found.subset, found.learner, found.params)
            else:
                params = {} if self.top else self.learners[learner].suggest(_Chance(self.rng))
                yield Candidate(found.subset, learner, params)

    def _found(self, results: list[SearchResult], with_summary: bool) -> Iterator[Evaluation]:
        def loss(evaluation: Evaluation) -> float:
            return evaluation.loss

        offers = [[e for e in u.evaluations if e.subset.summary == with_summary] for u in results]
        if self.top:
            return iter(sorted(chain(*offers), key=loss))
        leaders = sorted(filter(None, offers), key=lambda offer: min(map(loss, offer)))
        ranked = [sorted(offer, key=loss) for offer in leaders[:LEADING_RESULTS]]
        return filter(None, chain.from_iterable(zip_longest(*ranked)))

    def _fresh(self, with_summary: bool) -> Iterator[Evaluation]:
        stale = 0
        while stale < PATIENCE:
            subset = self.space.draw(self.rng, self.rng.choice(self.space.sizes), with_summary)
            stale = stale + 1 if subset in self.seen else 0
            yield Evaluation(subset, "", {}, math.nan)


class _Chance:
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
