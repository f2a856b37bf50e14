"""What may be chosen and at what price. Impossible requests are refused here."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from ...features.errors import InputError, suggest
from ...features.snapshots.spec import CUTOFF
from ...features.tables.loading import Training
from ..settings import SelectSettings

#: Positions in `Menu.items`.
Choice: TypeAlias = frozenset[int]
#: For each name that a feature may list among its inputs, the columns that a user pays for.
Origins: TypeAlias = dict[str, tuple[str, ...]]
#: Prices such as 0.1 and 0.2 add up to a little more than they should.
ROUNDING = 1 + 1e-9


@dataclass(frozen=True)
class Menu:
    """An item is one input column, or a bundle of them. `columns` is in the tables' order."""

    columns: list[str]
    items: list[tuple[str, ...]]
    costs: list[float]
    required: Choice
    max_cost: float

    @property
    def everything(self) -> Choice:
        return frozenset(range(len(self.items)))

    def count(self, choice: Iterable[int]) -> int:
        return sum(len(self.items[item]) for item in choice)

    def cost(self, choice: Iterable[int]) -> float:
        return math.fsum(self.costs[item] for item in choice)

    def affords(self, choice: Iterable[int]) -> bool:
        return self.cost(choice) <= self.max_cost * ROUNDING

    def allows(self, choice: Choice, size: float) -> bool:
        return self.count(choice) <= size and self.affords(choice)

    def filled(self, choice: Choice, offered: Iterable[int], size: float) -> Choice:
        """Add each of the `offered` items in turn, if there is room for it."""
        taken, count, cost = set(choice), self.count(choice), self.cost(choice)
        for item in offered:
            more, dearer = count + len(self.items[item]), cost + self.costs[item]
            if item not in taken and more <= size and dearer <= self.max_cost * ROUNDING:
                taken.add(item)
                count, cost = more, dearer
        return frozenset(taken)

    def holding(self, names: Iterable[str]) -> Choice:
        wanted = set(names)
        return frozenset(p for p, item in enumerate(self.items) if not wanted.isdisjoint(item))

    def names(self, choice: Iterable[int]) -> list[str]:
        chosen = {name for item in choice for name in self.items[item]}
        return [name for name in self.columns if name in chosen]

    def needs(self, inputs: Iterable[tuple[str, ...] | None], origins: Origins) -> list[Choice]:
        """The items that each feature needs, given its inputs."""
        places = {name: place for place, item in enumerate(self.items) for name in item}
        return [
            self.everything
            if own is None
            else frozenset(places[column] for name in own for column in origins[name])
            for own in inputs
        ]


def trace_origins(training: Training) -> Origins:
    """A lookup's columns are paid for by its key. The keys that link event tables are free."""
    layout, free = training.layout, _event_keys(training)
    # covey makes the cutoffs of snapshots itself.
    free += [CUTOFF] * (training.data.clock == CUTOFF)
    own = layout.schema.readings
    needed = {
        name: [name] if name in own else layout.required_columns([[name]])
        for name in training.data.input_names()
    }
    return {name: tuple(c for c in columns if c not in free) for name, columns in needed.items()}


def read_menu(select: SelectSettings, training: Training, origins: Origins, strict: bool) -> Menu:
    """Check the settings against the tables. Unless `strict`, absent columns are passed over."""
    columns = list(dict.fromkeys(name for own in origins.values() for name in own))
    if strict:
        _check_names(select, training, set(columns))
    bundle_of = {name: bundle for bundle, own in select.bundles.items() for name in own}
    items: dict[str, tuple[str, ...]] = {}
    for name in columns:
        item = bundle_of.get(name, name)
        items[item] = (*items.get(item, ()), name)
    wanted = {bundle_of.get(name, name) for name in select.require}
    menu = Menu(
        columns,
        list(items.values()),
        [select.costs.get(item, 1.0) for item in items],
        frozenset(place for place, item in enumerate(items) if item in wanted),
        math.inf if select.max_cost is None else select.max_cost,
    )
    _check_limits(menu, select.columns or math.inf)
    return menu


def _event_keys(training: Training) -> list[str]:
    keys = [f"{table.name}.{table.keys.name}" for table in training.data.events]
    return training.layout.required_columns([keys])


def _check_names(select: SelectSettings, training: Training, columns: set[str]) -> None:
    bundle_of: dict[str, str] = {}
    for bundle, own in select.bundles.items():
        if bundle in columns and bundle not in own:
            raise InputError(f"The bundle {bundle!r} has the name of another column. Rename it.")
        for name in own:
            _require_known(name, "bundles", columns, training)
            if bundle_of.setdefault(name, bundle) != bundle:
                raise InputError(
                    f"{name!r} is in the bundles {bundle_of[name]!r} and {bundle!r}. Keep it in "
                    "one, or merge the two."
                )
    known = columns | set(select.bundles)
    for name in select.require:
        _require_known(name, "require", known.union(_event_keys(training)), training)
    for name in select.costs:
        _require_known(name, "costs", known, training)
        if bundle_of.get(name, name) != name:
            raise InputError(
                f"`select.costs` prices {name!r}, which is paid for with its bundle. Give the "
                f"cost to {bundle_of[name]!r}."
            )


def _require_known(name: str, key: str, known: Collection[str], training: Training) -> None:
    if name in known:
        return
    start, layout = f"`select.{key}` names {name!r}", training.layout
    if name in _event_keys(training):
        raise InputError(f"{start}, which links an event table and is always free. Remove it.")
    if name in training.data.input_names():
        keys = " and ".join(map(repr, layout.required_columns([[name]])))
        raise InputError(f"{start}, which a lookup table gives. Name its key instead: {keys}.")
    if reason := layout.schema.left_out.get(name):
        raise InputError(
            f"{start}, which is no input of the model ({reason}). Remove it there, or make it an "
            "input with `data.keep` or `data.types`."
        )
    cure = suggest(name, known, "Check the header row; write an event column as table.column.")
    raise InputError(f"{start}, which is not an input column. {cure}")


def _check_limits(menu: Menu, size: float) -> None:
    if (count := menu.count(menu.required)) > size:
        raise InputError(
            f"`select.require` takes {count} columns ({', '.join(menu.names(menu.required))}), and "
            f"`select.columns` allows {size}. Raise `columns` to {count}, or require fewer."
        )
    if not menu.affords(menu.required):
        cost = menu.cost(menu.required)
        raise InputError(
            f"The required columns cost {cost:g}, and `select.max_cost` is {menu.max_cost:g}. "
            f"Raise `max_cost` to {cost:g}, or require fewer."
        )
    if not menu.items or menu.filled(menu.required, menu.everything, size):
        return
    if small := [c for c, item in zip(menu.costs, menu.items, strict=True) if len(item) <= size]:
        raise InputError(
            f"No column can be had for a `select.max_cost` of {menu.max_cost:g}. Raise it to at "
            f"least {min(small):g}."
        )
    raise InputError(
        f"Every bundle has more columns than the {size} that `select.columns` allows. Raise it to "
        f"at least {min(map(len, menu.items))}."
    )
