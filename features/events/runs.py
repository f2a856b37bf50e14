"""Statistics of runs of events. Runs may overlap, so rows that share events copy none."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .._utils.arrays import Floats, Ints, Mask, Matrix
from . import passes

Statistics: TypeAlias = dict[str, Floats]

QUANTILES = {"min": 0, "q10": 0.1, "q25": 0.25, "median": 0.5, "q75": 0.75, "q90": 0.9, "max": 1}
#: From this length on, NumPy's sort is enough faster than Numba's to pay for a call to it.
LONG_RUN = 200


@dataclass(frozen=True)
class Runs:
    """Slices of per-event arrays. Each statistic has one value for each slice, or run."""

    starts: Ints
    stops: Ints

    @property
    def sizes(self) -> Ints:
        return self.stops - self.starts

    def since(self, starts: Ints) -> "Runs":
        """Leave out the events before these positions."""
        return Runs(np.clip(starts, self.starts, self.stops), self.stops)

    def covered(self, events: int) -> Mask:
        """Mark the events that are in some run."""
        edges = np.zeros(events + 1, np.int32)
        np.add.at(edges, self.starts, 1)
        np.add.at(edges, self.stops, -1)
        return np.cumsum(edges[:-1], dtype=np.int32) > 0

    def ends(self, values: Floats) -> tuple[Floats, Floats]:
        """The values of the first and of the last event."""
        filled = self.sizes > 0
        first, last = np.full((2, len(filled)), np.nan)
        first[filled], last[filled] = values[self.starts[filled]], values[self.stops[filled] - 1]
        return first, last

    def add_up(self, values: Floats | Mask) -> Statistics:
        return self.fill(passes.add_up, "sum mean", np.asarray(values, np.float64))

    def describe(self, values: Floats) -> Statistics:
        """The statistics of numbers that do not depend on their order."""
        names = " ".join(["sum mean var skew", *QUANTILES])
        levels = np.array(list(QUANTILES.values()))
        out = np.full((len(names.split()), len(self.starts)), np.nan)
        long = self.sizes >= LONG_RUN
        stops = np.where(long, self.starts, self.stops)
        passes.describe(self.starts, stops, out, values, levels, np.empty(LONG_RUN))
        for run in np.flatnonzero(long).tolist():
            ranked = np.sort(values[self.starts[run] : self.stops[run]])
            passes.describe_sorted(ranked, int(ranked.searchsorted(np.nan)), levels, out, run)
        return dict(zip(names.split(), out, strict=True))

    def follow(self, values: Floats, times: Floats, half_life: float) -> Statistics:
        """The statistics of numbers in order. `faded` is the decayed sum at `last_time`."""
        names = (
            "first last recent_mean decayed_mean faded last_time "
            "last_change mean_step rise_share max_position trend"
        )
        return self.fill(passes.follow, names, values, times, half_life)

    def crowd(self, times: Floats, window: float) -> Statistics:
        """The most events in a window, and the bursts. A pause of a window or more ends one."""
        return self.fill(passes.crowd, "peak bursts longest_burst", times, window)

    def profile(self, codes: Ints, width: int) -> Statistics:
        """How events spread over the codes below `width`."""
        names = "filled distinct gini entropy top_share once_share switch_rate last_share last"
        return self.fill(passes.profile, names, codes, np.zeros(width, np.int32))

    def nest(self, outer: Ints, inner: Ints, width: int) -> Statistics:
        """Distinct inner codes for each outer one. Both are below `width`."""
        heads, marks = np.full(width, -1, np.int32), np.zeros(width, np.int64)
        scratch = heads, np.empty_like(outer), marks
        return self.fill(passes.nest, "mean max", outer, inner, *scratch)

    def tally(self, codes: Ints, width: int, weights: Floats | None = None) -> Matrix:
        """Count events, or sum their weights, into a CSR matrix of shape (runs, width)."""
        room = int(np.minimum(self.sizes, width).sum())
        ends = np.zeros(len(self.starts) + 1, np.int64)
        indices, sums = np.empty(room, np.int32), np.zeros(room)
        weights = np.empty(0) if weights is None else weights
        places = np.full(width, -1)
        passes.tally(self.starts, self.stops, codes, weights, places, ends, indices, sums)
        entries = sums[: ends[-1]], indices[: ends[-1]], ends
        return sparse.csr_array(entries, shape=(len(self.starts), width))

    def fill(self, compiled: Callable[..., None], names: str, *arguments: Any) -> Statistics:
        """Run a pass, and name the rows that it fills."""
        out = np.full((len(names.split()), len(self.starts)), np.nan)
        compiled(self.starts, self.stops, out, *arguments)
        return dict(zip(names.split(), out, strict=True))
