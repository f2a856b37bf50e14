"""What a scorer says of finished choices: the best size, the folds' votes, and stand-ins."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from .menu import Choice
from .search import ColumnSearch

#: The search on all the rows has as many votes as this share of the folds.
OWN_VOTES = 0.3
#: The standard errors of loss that may be given up for the columns that more folds chose.
CONCEDED = 0.4
#: A stand-in goes with the column this closely, and makes up this share of its loss.
LEAST_CORRELATION, LEAST_RECOVERED, MOST_STAND_INS = 0.5, 0.5, 5
#: Losses that differ by less than this share are alike, given the booster's noise.
NOISE = 0.005


def fewest(search: ColumnSearch, choices: dict[int, Choice]) -> int:
    """The least size whose loss on the search's rows is within one standard error of the best."""
    losses = {size: search.loss(choice) for size, choice in choices.items()}
    best = min(losses, key=losses.__getitem__)
    bar = losses[best] + search.scorer.standard_error(choices[best], search.rounds)
    return min(size for size, loss in losses.items() if loss <= bar)


def consensus(search: ColumnSearch, own: Choice, folds: Sequence[Choice]) -> Choice:
    """Swap in the items that more folds chose, as long as the loss stays nearly as low.

    The best single choice fits some noise. The loss keeps a plain vote from taking two columns
    that stand in for each other.
    """
    menu, counts = search.menu, Counter(item for choice in folds for item in choice)
    votes = {i: counts[i] + OWN_VOTES * len(folds) * (i in own) for i in sorted({*own, *counts})}
    weakest = min((votes[item] for item in own - menu.required), default=np.inf)
    rivals = [item for item in votes if item not in own and votes[item] > weakest]
    if not rivals:
        return own
    bar = search.loss(own) + CONCEDED * search.scorer.standard_error(own, search.rounds)
    choice = own
    for rival in sorted(rivals, key=votes.__getitem__, reverse=True):
        weaker = [item for item in sorted(choice - menu.required) if votes[item] < votes[rival]]
        swaps = [choice - {item} | {rival} for item in weaker]
        losses = {s: search.loss(s) for s in swaps if menu.allows(s, menu.count(own))}
        if losses and min(losses.values()) <= bar:
            choice = min(losses, key=losses.__getitem__)
    return choice


def stand_ins(search: ColumnSearch, choice: Choice) -> dict[int, list[int]]:
    """For each chosen item, the others that can take its place, the best first."""
    chosen, others = sorted(choice), sorted(search.menu.everything - choice)
    whole, found = search.loss(choice), dict[int, list[int]]()
    for item, likeness in zip(chosen, search.scorer.likeness(chosen, others), strict=True):
        order = np.argsort(-likeness, kind="stable")[: (likeness > LEAST_CORRELATION).sum()]
        alike = [others[place] for place in order]
        if alike:
            rest = choice - {item}
            missed = min(search.loss(rest), max(whole, 1.0)) - whole
            bar = whole + max((1 - LEAST_RECOVERED) * missed, NOISE * whole)
            losses = {other: search.loss(rest | {other}) for other in alike[:MOST_STAND_INS]}
            found[item] = sorted((o for o in losses if losses[o] <= bar), key=losses.__getitem__)
    return found
