"""What the bank found in the tables, and how the test rows differ from the training rows."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from ...searchers.model.model import Model
from .charts import Axis, Plot, Ridge, axis, columns, ridges
from .data import TestFindings

#: Lists of terms, as many again of blacklists, and the terms on either side of each.
LISTS, TERMS = 3, 8
DRAWN_SHIFTS = 6


class Activity(NamedTuple):
    """An event table over time. `day` is its length in the time column, where it was recovered."""

    table: str
    over_time: Plot
    by_hour: Plot | None
    day: float | None


class Terms(NamedTuple):
    """The weightiest terms of a label-using feature, by sign."""

    feature: str
    description: str
    raising: dict[str, float]
    lowering: dict[str, float]

    @property
    def greatest(self) -> float:
        return max(map(abs, [*self.raising.values(), *self.lowering.values()]))


class Shift(NamedTuple):
    feature: str
    distance: float
    ridges: list[Ridge]


def activities(model: Model) -> list[Activity]:
    found = (finding for finding in model.bank.findings if finding.topic == "activity")
    return [_activity(finding.subject, **finding.facts) for finding in found]


def _activity(
    table: str, edges: list[Any], counts: list[int], day: float | None, hours: list[int] | None
) -> Activity:
    if isinstance(edges[0], str):
        places, time = np.arange(len(edges)), _date_axis(edges)
    else:
        places = np.array([(edge - edges[0]) / day for edge in edges] if day else edges, float)
        time = axis(places, "Recovered days from the first event" if day else "Time", 0)
    by_hour = None
    if hours:
        title = "Hours from the quietest of the recovered day" if day else "Hour of the day"
        clock = Axis(0, 24, {hour: str(hour) for hour in range(0, 25, 6)}, title)
        by_hour = Plot(clock, _count_axis(hours), [columns(np.arange(25), hours)])
    return Activity(table, Plot(time, _count_axis(counts), [columns(places, counts)]), by_hour, day)


def _count_axis(counts: list[int]) -> Axis:
    return axis([0, 1.05 * max(counts, default=1)], "Events", 0, whole=True)


def _date_axis(edges: list[str]) -> Axis:
    """An axis over the positions of ISO dates that are evenly spaced."""
    dates, last = [datetime.fromisoformat(edge) for edge in edges], len(edges) - 1
    form = "%Y-%m-%d" if (dates[-1] - dates[0]).days > 3 else "%b %d %H:%M"
    places = (round(last * share) for share in (0.12, 0.5, 0.88))
    return Axis(0, max(last, 1), {place: dates[place].strftime(form) for place in places})


def term_lists(model: Model) -> list[Terms]:
    """Those of the most important features: scores and means first, then blacklists."""
    order = np.argsort(-model.traced_importance(), kind="stable")
    features = (model.bank.features[place] for place in order)
    listed = {f.source: f.description for f in features if f.source in model.bank.terms}
    blacklists = [name for name in listed if name.startswith("blacklist(")]
    others = [name for name in listed if name not in blacklists]
    return [
        Terms(name, listed[name], *(_side(model.bank.terms[name], sign) for sign in (1, -1)))
        for name in others[:LISTS] + blacklists[:LISTS]
    ]


def _side(weights: dict[str, float], sign: int) -> dict[str, float]:
    return dict([(term, weight) for term, weight in weights.items() if weight * sign > 0][:TERMS])


def shifts(model: Model, test: TestFindings) -> list[Shift]:
    """Every feature that shifted. Only the furthest have ridges."""
    training = dict(zip(model.drift.features.tolist(), model.drift.values.T, strict=True))
    found: list[Shift] = []
    for (feature, distance), values in zip(test.shifts.items(), test.shifted, strict=True):
        groups = {"Training": training[feature], "Test": values}
        drawn = ridges(groups, (5, 1)) if len(found) < DRAWN_SHIFTS else []
        found.append(Shift(model.names[feature], distance, drawn))
    return found
