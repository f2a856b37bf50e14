"""Which features matter, who uses them and how they are spread."""

from collections import Counter
from itertools import combinations, repeat
from typing import Any, NamedTuple

import numpy as np

from ...features._utils.arrays import Mask, some_of
from ...features.target import Target
from ...searchers.model.model import Model
from ...searchers.model.predictor import Member
from .charts import Ridge, number, ridges

RANKED, CHOSEN, SPREAD, SOURCES, LEADERS = 60, 20, 6, 8, 10
DRAWN_MEMBERS, DRAWN_FOLDS, DRAWN_CLASSES = 100, 10, 8


class Usage(NamedTuple):
    """How a feature was chosen.

    Attributes:
        members: How many hold it.
        slots: How often each drawn member holds it.
        folds: The share of each drawn fold's picks that hold it.
    """

    feature: str
    members: int
    slots: list[int]
    folds: list[float]


class Influence(NamedTuple):
    """What the model says of its features.

    Attributes:
        ranked: The first rows of `Model.ranked_features`, of the `used`.
        invented: The same for the invented features.
        members: Those that are drawn, by learner.
        agreement: The mean share of their `LEADERS` most chosen features that two folds share.
        base_weights: The weight of each learner in the summary.
        sources: The features that the greatest shares of the summary are traced to.
    """

    ranked: list[dict[str, Any]]
    used: int
    invented: list[dict[str, Any]]
    members: list[Member]
    usage: list[Usage]
    agreement: float | None
    base_weights: dict[str, float]
    sources: dict[str, float]
    spreads: dict[str, list[Ridge]]


def influence(model: Model) -> Influence:
    ranked = model.ranked_features()
    members = [model.members[place] for place in some_of(len(model.members), DRAWN_MEMBERS)]
    members.sort(key=lambda member: (member.learner, not member.with_summary))
    picks = model.assessment.picks
    by_fold = [_holders(subsets) for subsets in picks]
    usage = [
        Usage(
            name,
            count,
            [member.features.count(name) for member in members],
            [own[name] / len(of) for own, of in zip(by_fold[:DRAWN_FOLDS], picks, strict=False)],
        )
        for name, count in _holders([m.features for m in model.members]).most_common(CHOSEN)
    ]
    base_weights: dict[str, float] = {}
    for part in model.stack.models if model.stack else ():
        base_weights[part.learner] = base_weights.get(part.learner, 0) + part.weight
    sources = np.argsort(-model.sources, kind="stable")[:SOURCES]
    return Influence(
        ranked.head(RANKED).to_dicts(),
        len(ranked),
        model.invented_features().head(RANKED).to_dicts(),
        members,
        usage,
        agreement(by_fold[:DRAWN_FOLDS]),
        {name: weight for name, weight in base_weights.items() if weight},
        {model.names[i]: float(model.sources[i]) for i in sources if model.sources[i] > 0},
        _spreads(model),
    )


def _holders(subsets: list[list[str]]) -> Counter[str]:
    return Counter(name for subset in subsets for name in dict.fromkeys(subset))


def agreement(by_fold: list[Counter[str]]) -> float | None:
    leaders = [{name for name, _ in counts.most_common(LEADERS)} for counts in by_fold]
    shares = [len(a & b) / max(len(a), len(b)) for a, b in combinations(leaders, 2)]
    return float(np.mean(shares)) if shares else None


def _spreads(model: Model) -> dict[str, list[Ridge]]:
    reference = model.drift
    groups = _groups(model.assessment.target.take(reference.rows))
    return {
        model.names[feature]: ridges(
            {label: values[rows] for label, rows in groups.items() if rows.any()},
            (5, 0) if model.task == "binary" else repeat(0),
        )
        for feature, values in zip(reference.features[:SPREAD], reference.values.T, strict=False)
    }


def _groups(target: Target) -> dict[str, Mask]:
    """The commonest classes, or the quarters of a numeric target."""
    values = target.values
    if target.task != "regression":
        common = np.argsort(-np.bincount(values), kind="stable")[:DRAWN_CLASSES]
        return {str(target.labels[position]): values == position for position in np.sort(common)}
    cuts = np.unique(np.quantile(values, [0.25, 0.5, 0.75], method="lower"))
    names = [*(f"to {number(cut)}" for cut in cuts), f"over {number(cuts[-1])}"]
    return {name: np.searchsorted(cuts, values) == place for place, name in enumerate(names)}
