"""Pictures of the search. Every loss in them is the search's own, and so optimistic."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...features._utils.arrays import some_of
from .charts import Plot, Series, axis, strokes
from .data import ReportData, Trace

LOSS = "Search's own error (optimistic)"
DRAWN_CHAINS, NAMED_SIZES = 40, 7
KINDS = ("Chains without the summary", "Chains with the summary", "Optuna")


class Search(NamedTuple):
    """`chains` is None where no annealing ran."""

    progress: Plot
    chains: Plot | None
    sizes: Plot


def search(report_data: ReportData) -> Search | None:
    if not (traces := report_data.traces):
        return None
    return Search(_progress(traces, report_data.evaluations), _chains(traces), _sizes(traces))


def _by_kind(traces: list[Trace]) -> dict[int, list[Trace]]:
    kinds: dict[int, list[Trace]] = {}
    for trace in traces:
        kinds.setdefault(2 if trace.searcher == "optuna" else int(trace.with_summary), []).append(
            trace
        )
    return dict(sorted(kinds.items()))


def _progress(traces: list[Trace], evaluations: int) -> Plot:
    spent, losses = np.array([(trace.spent, trace.loss) for trace in traces]).T
    steps = np.append(spent.repeat(2)[1:], evaluations), np.minimum.accumulate(losses).repeat(2)
    series = [
        Series("dots", [t.spent for t in own], [t.loss for t in own], kind, KINDS[kind])
        for kind, own in _by_kind(traces).items()
    ]
    return Plot(
        axis([0, evaluations], "Subsets scored", 0.02, whole=True),
        axis(losses, LOSS),
        [Series("line", *steps, 5, "Best so far"), *series],
    )


def _chains(traces: list[Trace]) -> Plot | None:
    if not (chains := [trace for trace in traces if trace.path]):
        return None
    drawn = [chains[place] for place in some_of(len(chains), DRAWN_CHAINS)]
    series = [
        Series("thin", *strokes(trace.path for trace in own), kind, KINDS[kind])
        for kind, own in _by_kind(drawn).items()
    ]
    steps, losses = strokes(trace.path for trace in drawn)
    return Plot(axis(steps, "Step in the chain", 0.01, whole=True), axis(losses, LOSS), series)


def _sizes(traces: list[Trace]) -> Plot:
    """The kinds are kept apart, as the summary moves a loss more than the size does."""
    series = []
    for kind, own in _by_kind(traces).items():
        sizes, losses = np.array([(trace.size, trace.loss) for trace in own]).T
        medians = [np.median(losses[sizes == size]) for size in np.unique(sizes)]
        series.append(Series("specks", sizes, losses, kind))
        series.append(Series("line", np.unique(sizes), medians, kind, KINDS[kind]))
    tried = sorted({trace.size for trace in traces})
    x = axis(tried, "Features in the subset", whole=True)
    if len(tried) <= NAMED_SIZES:
        x = replace(x, ticks={size: str(size) for size in tried})
    return Plot(x, axis([trace.loss for trace in traces], LOSS), series)
