"""Predicts with many models at once. What cannot be fused is left to its own learner."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from ....features._utils.arrays import Floats, Ints
from ....features._utils.threads import one_thread_predicting
from ....features.target import Task
from ...metrics.links import from_margin
from ...runtime.workers import Workers
from ..base import Inputs, Learner
from ..boosting.learner import BoosterState, Boosting
from ..forest.learner import Forest, ForestState
from ..kernel_ridge import KernelRidge
from ..linear import Linear, LinearState
from .fitted import BLOCK, Fitted
from .smooth import FusedSmooth
from .trees import FusedTrees, is_small

#: Rows that a thread takes at a time. An odd number of blocks spreads the columns over the cache.
STEP = 7 * BLOCK


class Part(NamedTuple):
    """A model that predicts the mean of its `states`, from some `columns` of the matrix."""

    learner: Learner
    states: list[Any]
    columns: Ints
    with_summary: bool = False


class Fusion:
    """Gives what each part's `predict_mean` would. Predicting changes nothing in it."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        kinds = [_kind(part) for part in parts]
        self.others = [place for place, kind in enumerate(kinds) if kind is None]
        # Limiting BLAS takes as long as a forest, which does not use it, takes for one row.
        self.uses_blas = any(type(parts[place].learner) is not Forest for place in self.others)
        self.groups = [
            _Group(kind, {n: part for n, part in enumerate(parts) if kinds[n] is kind})
            for kind in (FusedTrees, FusedSmooth)
            if kind in kinds
        ]

    def outputs(self, inputs: Inputs, workers: Workers) -> Floats:
        """Of shape (parts, rows, width), for at least one row."""

        def fused(start: int) -> list[Floats]:
            some = inputs.take(slice(start, start + STEP))
            return [group.outputs(some) for group in self.groups]

        def alone(place: int) -> Floats:
            learner, states, columns, with_summary = self.parts[place]
            own = Inputs(inputs.matrix[:, columns], inputs.summary if with_summary else None)
            return learner.predict_mean(states, own)

        found: list[Floats] = []
        if self.others:
            with one_thread_predicting() if self.uses_blas else nullcontext():
                found = list(workers.map(alone, self.others))
        width = found[0].shape[1] if found else self.groups[0].fused.width
        outputs = np.empty((len(self.parts), len(inputs), width))
        for place, values in zip(self.others, found, strict=True):
            outputs[place] = values
        starts = range(0, len(inputs), STEP)
        for start, by_group in zip(starts, workers.map(fused, starts), strict=True):
            for group, values in zip(self.groups, by_group, strict=True):
                outputs[group.places, start : start + STEP] = values
        return outputs


def _kind(part: Part) -> type[FusedTrees | FusedSmooth] | None:
    predict = type(part.learner).predict
    if predict is Linear.predict:
        return FusedSmooth
    if predict is KernelRidge.predict and all(state.patches is None for state in part.states):
        return FusedSmooth
    if predict is Forest.predict and all(map(is_small, part.states)):
        return FusedTrees
    return FusedTrees if predict is Boosting.predict else None


class _Group:
    """Parts that share a kernel. A state's margin is `start` plus `scale` times its sum.

    Attributes:
        corrects: Whether each state adds that to the summary.
        direct: The states for which it is already the prediction.
        factors: By position, the states whose sum is the logarithm of a factor.
    """

    def __init__(self, kind: type[FusedTrees | FusedSmooth], parts: dict[int, Part]) -> None:
        self.places = np.array(list(parts))
        self.columns = np.unique(np.concatenate([part.columns for part in parts.values()]))
        given = [(part, state) for part in parts.values() for state in part.states]
        self.summary_width = max(_slot_count(state) - len(part.columns) for part, state in given)
        self.height = len(self.columns) + self.summary_width
        self.mixes: list[tuple[int, FusedSmooth]] = []
        models = [Fitted(s, self._place(part, s), part.with_summary) for part, s in given]
        self.task: Task = models[0].state.task
        self.fused, self.counts = kind(models), np.array([len(p.states) for p in parts.values()])
        starts, scales = zip(*map(_start_and_scale, models), strict=True)
        self.start = np.array(np.broadcast_arrays(*starts), np.float64).reshape(len(models), 1, -1)
        self.scale = np.array(scales, np.float64)[:, None, None]
        direct = np.array([isinstance(s, ForestState) and s.step is None for s, _, _ in models])
        self.corrects = (np.array([model.with_summary for model in models]) & ~direct)[
            :, None, None
        ]
        self.direct = np.flatnonzero(direct)
        self.factors = {
            place: model
            for place, model in enumerate(models)
            if isinstance(model.state, BoosterState) and model.state.floor is not None
        }

    def _place(self, part: Part, state: Any) -> Ints:
        """Find a state's slots in the table: the matrix's columns, the summary, and then mixes."""
        summary = len(self.columns) + np.arange(_slot_count(state) - len(part.columns))
        slots = np.append(np.searchsorted(self.columns, part.columns), summary)
        if not isinstance(state, BoosterState) or state.mixing is None:
            return slots
        mixed, scaler, weights = state.mixing
        first, count = self.height, weights.shape[1]
        sums = LinearState(state.task, scaler, False, np.vstack([weights, np.zeros(count)]))
        self.mixes.append((first, FusedSmooth([Fitted(sums, slots[mixed], False)])))
        self.height += count
        return np.append(slots, np.arange(first, self.height))

    def outputs(self, inputs: Inputs) -> Floats:
        rows, summary, read = len(inputs), inputs.summary, len(self.columns)
        table = np.zeros((self.height, -(-rows // BLOCK) * BLOCK), np.float32)
        table[:read, :rows] = inputs.matrix.T[self.columns]
        if self.summary_width:
            table[read : read + self.summary_width, :rows] = inputs.offset().T.clip(-1e18, 1e18)
        for first, mixes in self.mixes:
            table[first : first + mixes.width, :rows] = mixes.sums(table, rows)[0]
        sums = self.fused.sums(table, rows).transpose(0, 2, 1)
        margins = self.scale * sums
        margins += self.start
        if summary is not None:
            np.add(margins, summary, out=margins, where=self.corrects)
        outputs = from_margin(self.task, margins.reshape(-1, margins.shape[2])).reshape(sums.shape)
        if len(self.direct):
            outputs[self.direct] = margins[self.direct]
        for place, (state, _, with_summary) in self.factors.items():
            outputs[place] = state.finish(
                sums[place].astype(float), summary if with_summary else None
            )
        if len(outputs) == len(self.counts):
            return outputs
        firsts = self.counts.cumsum() - self.counts
        return np.asarray(np.add.reduceat(outputs, firsts) / self.counts[:, None, None])


def _slot_count(state: Any) -> int:
    """The columns that a state is given, the summary's included."""
    if isinstance(state, BoosterState) and state.mixing is not None:
        return len(state.edges) - int(state.mixing[2].shape[1])
    return len(state.edges if isinstance(state, BoosterState | ForestState) else state.scaler.units)


def _start_and_scale(model: Fitted) -> tuple[Floats | float, float]:
    state = model.state
    if isinstance(state, BoosterState):
        return 0.0 if model.with_summary else state.start, state.scale
    if isinstance(state, ForestState):
        step, trees = 1.0 if state.step is None else state.step, state.trees
        return step * trees.centre, step * trees.scale / (len(trees.starts) - 1)
    return 0.0, 1.0
