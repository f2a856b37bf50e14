"""One fold's search: screen by importance, eliminate by loss, then try swaps."""

import math
import time
from collections.abc import Sequence

import numpy as np

from ..learners.base import afford
from .menu import Choice, Menu
from .scorer import BAG_COST, Scorer

#: The items that screening leaves, at the least, and the share that each of its rounds keeps.
SHORT_LIST, KEPT = 28, 0.6
#: Shares of the effort for screening's forests, the teacher and elimination. Swaps take the rest.
SCREENING, TEACHING, ELIMINATING = 0.08, 0.15, 0.35
FEWEST_TREES, MOST_TREES = 24, 120
FEWEST_ROUNDS, MOST_ROUNDS = 20, 100
#: Among more items than this, the loss cannot tell what one of them adds.
MOST_MEASURED = 64
#: The losses that elimination measures, for each item of the short list.
LOSSES_PER_ITEM = 5
#: The root of an item's share of the importance counts as this much of the loss, over the root of
#: the rows. On few rows, the loss alone would choose columns that fit the noise.
PRIOR = 3
#: The share of the short list that is kept each time that its importance is measured, and the
#: fewest items among which it is.
KEPT_IN_RANKING, FEWEST_RANKED = 5 / 6, 4
#: Forward selection is tried up to this size; and where items differ in price, up to the second.
FORWARD, FORWARD_PRICED = 3, 12


class ColumnSearch:
    """Past the `deadline`, on the monotonic clock, it goes by a booster's importance alone.

    Attributes:
        ranking: Every item that the cost limit allows, the most useful first.
        shares: Each short-listed item's share of the importance, once weaker ones have gone.
        rounds: Those of the booster that gives the losses.
    """

    def __init__(self, scorer: Scorer, menu: Menu, effort: float, deadline: float) -> None:
        self.scorer, self.menu, self.effort, self.deadline = scorer, menu, effort, deadline
        self.ranking: list[int] = []
        self.shares: dict[int, float] = {}
        self.rounds, self._prior = FEWEST_ROUNDS, 0.0
        self._losses: dict[tuple[Choice, int], float] = {}
        # What each item added when it was last measured, and the items left when all last were.
        self._values: dict[int, float] = {}
        self._measured = math.inf

    def run(self, sizes: Sequence[int], wanted: int | None) -> dict[int, Choice]:
        """Return a choice of at most each size. The `wanted` size is the first to get swaps."""
        menu, scorer = self.menu, self.scorer
        short = self._screen(max(SHORT_LIST, min(2 * (wanted or 0), (wanted or 0) + 20)))
        # Importance rests on the labels alone, so it can save a column that the teacher misses.
        self._rank(short)
        if self._in_time():
            scorer.consult_teacher(short, TEACHING * self.effort)
        each = ELIMINATING * self.effort / (LOSSES_PER_ITEM * min(len(short), MOST_MEASURED) + 1)
        per_round = scorer.loss_cost(1) - scorer.loss_cost(0)
        self.rounds = afford(each - scorer.loss_cost(0), per_round, FEWEST_ROUNDS, MOST_ROUNDS)
        self._prior = PRIOR * min(self.loss(short), 1) / len(scorer.sample) ** 0.5
        choices, choice = {}, short
        for size in sorted(sizes, reverse=True):
            choice = choices[size] = self._eliminate(choice, size)

        offered = [item for item in self.ranking if item in short]
        priced = not menu.affords(short) or menu.count(short) > len(short)
        for size in sorted(sizes, key=lambda size: (size != wanted, size)):
            choices[size] = menu.filled(choices[size], offered + self.ranking, size)
            if size <= (FORWARD_PRICED if priced else FORWARD) and self._in_time():
                added = [self._add(offered, size, by_price) for by_price in {False, priced}]
                choices[size] = min(choices[size], *added, key=self.objective)
            if len(choices[size]) <= MOST_MEASURED and not menu.allows(short, size):
                choices[size] = self._swap(choices[size], offered, size)
        return choices

    def objective(self, choice: Choice) -> float:
        """What the search lowers: the loss, less a credit for each item's importance."""
        credit = math.fsum(self.shares.get(item, 0) ** 0.5 for item in choice)
        return self.loss(choice) - self._prior * credit

    def loss(self, choice: Choice, rounds: int | None = None) -> float:
        if (key := (choice, rounds or self.rounds)) not in self._losses:
            self._losses[key] = self.scorer.loss(*key)
        return self._losses[key]

    def _in_time(self) -> bool:
        return time.monotonic() < self.deadline

    def _screen(self, count: int) -> Choice:
        """Drop the least important items in rounds, and return the short list."""
        menu, scorer = self.menu, self.scorer
        left = [item for item in sorted(menu.everything) if menu.affords(menu.required | {item})]
        count, dropped = max(count, len(menu.required) + count // 2), list[int]()
        rounds = 2 + math.log(max(len(left) / count, 1), 1 / KEPT)
        each = scorer.tree_cost(len(scorer.needs)) + BAG_COST
        scorer.redraw(afford(SCREENING * self.effort / rounds, each, FEWEST_TREES, MOST_TREES))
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

    def _rank(self, short: Choice) -> None:
        """Measure importance among ever fewer items, since those that are alike divide it."""
        required, shares = self.menu.required, self.shares
        left = [item for item in self.ranking if item in short and item not in required]
        while left:
            latest = self.scorer.importance(required.union(left), self.scorer.effects)
            shares |= {item: (shares.get(item, now) + now) / 2 for item, now in latest.items()}
            left.sort(key=shares.__getitem__, reverse=True)
            kept = int(len(left) * (KEPT_IN_RANKING if self._in_time() else KEPT))
            left = left[:kept] if kept >= FEWEST_RANKED else []

    def _eliminate(self, choice: Choice, size: int) -> Choice:
        """Drop the items that add least for their price, until the choice is within the limits."""
        menu = self.menu
        while not menu.allows(choice, size):
            dear = not menu.affords(choice)
            prices = {
                item: price
                for item in reversed(self.ranking)
                if item in choice and item not in menu.required
                if (price := menu.costs[item] if dear else len(menu.items[item]))
            }
            choice -= {item := self._weakest(choice, prices)}
            others = (other for other in self.ranking if other not in choice)
            kept = (other for other in self.ranking if other in choice)
            self.ranking = list(dict.fromkeys([*kept, item, *others]))
        return choice

    def _weakest(self, choice: Choice, prices: dict[int, float]) -> int:
        """The item that adds least for its price.

        An item seldom adds less once others have gone, so mostly the lowest are measured again.
        """
        if len(choice) <= KEPT * self._measured:
            self._values, self._measured = {}, len(choice)
        values, fresh = self._values, set()
        while len(choice) <= MOST_MEASURED and self._in_time():
            item = min(prices, key=lambda i: values.get(i, -math.inf) / prices[i])
            if item in fresh:
                return item
            values[item] = self.objective(choice - {item}) - self.objective(choice)
            fresh.add(item)
        return min(prices, key=lambda i: self.shares[i] / prices[i])

    def _add(self, offered: list[int], size: int, by_price: bool) -> Choice:
        """Forward selection, which keeps a column that a dearer one made to look redundant."""
        menu, choice = self.menu, self.menu.required
        while room := [i for i in offered if i not in choice and menu.allows(choice | {i}, size)]:
            losses = np.array([self.loss(choice | {item}, FEWEST_ROUNDS) for item in room])
            gains = min(self.loss(choice, FEWEST_ROUNDS), 1) - losses
            # An item's price is its share of the count, and of the cost limit.
            prices = [menu.count([i]) / size + menu.costs[i] / (menu.max_cost or 1) for i in room]
            choice |= {room[np.argmax(gains / prices if by_price else gains)]}
        return choice

    def _swap(self, choice: Choice, offered: list[int], size: int) -> Choice:
        """Try each other item in place of the one most like it, and of the one that adds least."""
        menu, start = self.menu, None
        likeness = self.scorer.likeness(offered, offered)
        places = {item: place for place, item in enumerate(offered)}
        while choice != start:
            start, values = choice, dict[int, float]()
            for item in (item for item in offered if item not in start):
                if self.scorer.spent > self.effort or not self._in_time():
                    return choice
                spare = [i for i in offered if i in choice and i not in menu.required]
                for other in (other for other in spare if other not in values):
                    values[other] = self.objective(choice - {other}) - self.objective(choice)
                spare.sort(key=values.__getitem__, reverse=True)
                twin = sorted(spare, key=lambda i: -likeness[places[item], places[i]])[:1]
                swaps = [
                    menu.filled(menu.required, [item, *kept, *offered], size)
                    for kept in (spare, [i for i in spare if i not in twin])
                ]
                choice = min(choice, *swaps, key=self.objective)
        return choice
