"""One fold's search: screen by importance, eliminate by loss, then anneal and take a vote."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from random import Random

import numpy as np

from ..runtime.chain import Chain
from .menu import Choice, Menu
from .scorer import BAG_COST, Scorer

#: The items that screening leaves, at the least, and the share that each of its rounds keeps.
SHORT_LIST, KEPT = 28, 0.6
#: Shares of the effort for the forests of two steps. Annealing takes what is left.
SCREENING, ELIMINATING = 0.08, 0.45
FEWEST_TREES, TREES, MOST_TREES = 8, 24, 120
#: How much an item's earlier values count beside its latest, which is noisy.
MEMORY = 0.5
#: An item's share of a booster's importance counts as this much of the loss, over the root of the
#: rows. On few rows, the loss alone would choose columns that fit the noise.
PRIOR = 12
#: Forward selection is tried up to this size; and where items differ in price, up to the second.
FORWARD, FORWARD_PRICED = 3, 12
#: A chain's steps for each chosen item, and its temperatures as shares of the first loss.
STEPS, HOTTEST, COLDEST = 5, 0.004, 0.0005
FEWEST_STEPS, FEWEST_CHAINS, MOST_CHAINS = 8, 3, 15


class ColumnSearch:
    """Past the `deadline`, on the monotonic clock, it goes by a booster's importance alone.

    Attributes:
        ranking: Every item that the cost limit allows, the most useful first.
        values: What each item of the short list added when it was last measured.
        credits: The part of that which came from its importance.
    """

    def __init__(
        self, scorer: Scorer, menu: Menu, effort: float, deadline: float, seed: int
    ) -> None:
        self.scorer, self.menu, self.effort, self.deadline = scorer, menu, effort, deadline
        self.rng = Random(seed)
        self.ranking: list[int] = []
        self.values: dict[int, float] = {}
        self.credits: dict[int, float] = {}

    def run(self, sizes: Sequence[int], wanted: int | None) -> dict[int, Choice]:
        """Return a choice of at most each size. The `wanted` size gets most of the annealing."""
        menu, scorer = self.menu, self.scorer
        short = self._screen(max(SHORT_LIST, min(2 * (wanted or 0), (wanted or 0) + 20)))
        scorer.weigh_models(short)
        # Elimination scores about this many choices, and drawing its bags costs as much again.
        scored = min(len(short) ** 2 / 2, 10 * len(short))
        each = scorer.tree_cost(0.6 * len(scorer.features(short))) + 2 * BAG_COST / (len(short) + 1)
        trees = _trees(ELIMINATING * self.effort / (scored + 1), each, FEWEST_TREES)
        choices, choice = {}, short
        for size in sorted(sizes, reverse=True):
            choice = choices[size] = self._eliminate(choice, size, trees)

        offered = [item for item in self.ranking if item in short]
        priced = not menu.affords(short) or menu.count(short) > len(short)
        scorer.redraw(min(trees, TREES))
        loss = cache(scorer.loss)
        for size in sizes:
            choices[size] = menu.filled(choices[size], offered + self.ranking, size)
            if size <= (FORWARD_PRICED if priced else FORWARD) and self._in_time():
                added = [self._add(offered, size, loss, by_price) for by_price in {False, priced}]
                choices[size] = min(choices[size], *added, key=loss)

        effort = self.effort - scorer.spent
        for size in sorted(sizes, key=lambda size: size != wanted):
            if not menu.allows(short, size):
                share = 1 / len(sizes) if wanted is None else 0.75 if size == wanted else 0.03
                choices[size] = self._anneal(choices[size], offered, size, share * effort)
        return choices

    def _in_time(self) -> bool:
        return time.monotonic() < self.deadline

    def _screen(self, count: int) -> Choice:
        """Drop the least important items in rounds, and return the short list."""
        menu, scorer = self.menu, self.scorer
        left = [item for item in sorted(menu.everything) if menu.affords(menu.required | {item})]
        count, dropped = max(count, len(menu.required) + count // 2), list[int]()
        rounds = 2 + math.log(max(len(left) / count, 1), 1 / KEPT)
        each = scorer.tree_cost(len(scorer.needs)) + BAG_COST
        scorer.redraw(_trees(SCREENING * self.effort / rounds, each, TREES))
        scorer.represent()
        while True:
            choice = frozenset(left)
            gains = scorer.importance(choice, scorer.gains)
            effects = scorer.importance(choice, scorer.effects)
            left.sort(key=lambda item: (item not in menu.required, -gains[item] - effects[item]))
            if len(left) <= count:
                break
            kept = max(count, int(KEPT * len(left))) if self._in_time() else count
            left, dropped = left[:kept], left[kept:] + dropped
        self.ranking, short = left + dropped, set(left)
        if dropped:
            # Importance favours columns that repeat each other. Forward selection does not.
            short.update(*(scorer.needs[f] for f in scorer.linear_leaders(SHORT_LIST // 3)))
            # Under a cost limit, the best columns may leave room that only cheap ones can fill.
            if menu.max_cost < math.inf:
                cheap = sorted(dropped, key=menu.costs.__getitem__)
                short.update(cheap[: SHORT_LIST // 3])
        return frozenset(short.intersection(self.ranking))

    def _eliminate(self, choice: Choice, size: int, trees: int) -> Choice:
        """Drop the items that add least for their price, until the choice is within the limits."""
        menu = self.menu
        while not menu.allows(choice, size):
            spare = choice - menu.required
            optional = [item for item in reversed(self.ranking) if item in spare]
            if self._in_time():
                self._measure(choice, optional, trees)
            else:
                self.values = self.scorer.importance(choice, self.scorer.effects)
            dear = not menu.affords(choice)
            prices = {i: menu.costs[i] if dear else len(menu.items[i]) for i in optional}
            optional = [item for item in optional if prices[item]]
            optional.sort(key=lambda item: self.values[item] / prices[item])
            for item in optional[: max(1, len(choice) // (8 if self._in_time() else 4))]:
                if not menu.allows(choice, size):
                    choice -= {item}
                    others = (other for other in self.ranking if other not in choice)
                    kept = (other for other in self.ranking if other in choice)
                    self.ranking = list(dict.fromkeys([*kept, item, *others]))
        return choice

    def _measure(self, choice: Choice, items: list[int], trees: int) -> None:
        scorer = self.scorer
        scorer.redraw(trees)
        whole, shares = scorer.loss(choice), scorer.importance(choice, scorer.effects)
        for item in items:
            self.credits[item] = PRIOR * min(whole, 1) * shares[item] / len(scorer.sample) ** 0.5
            value = scorer.loss(choice - {item}) - whole + self.credits[item]
            self.values[item] = MEMORY * self.values.get(item, value) + (1 - MEMORY) * value

    def _add(
        self, offered: list[int], size: int, loss: Callable[[Choice], float], by_price: bool
    ) -> Choice:
        """Forward selection, which keeps a column that a dearer one made to look redundant."""
        menu, choice = self.menu, self.menu.required
        while room := [i for i in offered if i not in choice and menu.allows(choice | {i}, size)]:
            gains = np.array([min(loss(choice), 1) - loss(choice | {item}) for item in room])
            # An item's price is its share of the count, and of the cost limit.
            prices = [menu.count([i]) / size + menu.costs[i] / (menu.max_cost or 1) for i in room]
            choice |= {room[np.argmax(gains / prices if by_price else gains)]}
        return choice

    def _anneal(self, start: Choice, offered: list[int], size: int, effort: float) -> Choice:
        """Take the items on which chains with different bags agree, since each fits some noise."""
        menu, scorer = self.menu, self.scorer
        chances = [1 / (len(start) + place + 1) for place in range(len(offered))]

        def neighbour(rng: Random, choice: Choice) -> Choice:
            others = sorted(choice - menu.required)
            rng.shuffle(others)
            added = rng.choices(offered, chances, k=3)
            return menu.filled(menu.required, [added[0], *others, *added[1:]], size)

        def energy(choice: Choice, _: float = math.inf) -> float:
            return scorer.loss(choice) - math.fsum(self.credits.get(item, 0) for item in choice)

        evaluations = effort / (2e-4 + TREES * scorer.tree_cost(len(scorer.features(start))))
        steps = int(min(STEPS * len(start) + 10, evaluations / FEWEST_CHAINS))
        if steps < FEWEST_STEPS:
            return start
        votes, ends = Counter(start), [start]
        while len(ends) <= min(MOST_CHAINS, evaluations / steps) and self._in_time():
            scorer.redraw(TREES)
            scale, chain = (
                max(min(scorer.loss(start), 1), 1e-9),
                Chain(start, neighbour, energy, self.rng),
            )
            chain.energy()
            chain.run(steps, self.deadline - time.monotonic(), HOTTEST * scale, COLDEST * scale)
            ends.append(min(chain.losses, key=chain.losses.__getitem__))
            votes.update(ends[-1])
        if len(set(ends)) == 1:
            return start
        agreed = menu.filled(menu.required, sorted(self.ranking, key=lambda i: -votes[i]), size)
        # A vote can take two columns that stand in for each other, or neither.
        typical = max(ends, key=lambda end: sum(votes[item] for item in end) / (len(end) or 1))
        scorer.redraw(4 * TREES)
        return min(dict.fromkeys([agreed, typical, start]), key=energy)


def _trees(effort: float, cost: float, least: int) -> int:
    return int(np.clip(effort / cost, least, MOST_TREES))
