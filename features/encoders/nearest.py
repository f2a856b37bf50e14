"""An encoder over neighbours: the labels of the nearest training rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Floats, Ints, ratio_or_zero
from ..target import Target
from .responses import centred_responses, response_names


@dataclass(frozen=True)
class NearestMean:
    """The mean label of the nearest rows, less the overall mean, for each of several counts.

    The matrix lists each row's neighbours, nearest first, as positions in `references`, or -1 for
    none. It holds no labels, so that one search for neighbours serves every fit.

    Attributes:
        references: The training rows that can be neighbours.
    """

    references: Ints
    counts: Sequence[int]

    def outputs(self, name: str, target: Target) -> list[str]:
        names = (response_names(f"{name}[{count}]", target) for count in self.counts)
        return [output for outputs in names for output in outputs]

    def fit(self, matrix: Ints, target: Target, training_rows: Sequence[Ints]) -> list[Floats]:
        """A state has a row of weights, then rows of weighted responses; 0 for held-out rows."""
        states = []
        for rows in training_rows:
            responses, weights = centred_responses(target, rows)
            state = np.zeros((1 + responses.shape[1], len(target) + 1), np.float32)
            state[:, rows] = [weights, *(responses.T * weights)]
            states.append(state[:, np.append(self.references, -1)])
        return states

    def apply(self, state: Floats, matrix: Ints) -> Floats:
        listed = [values[matrix] for values in state]
        ranks = np.cumsum(listed[0] > 0, axis=1, dtype=np.int32)
        columns = []
        for count in self.counts:
            near = ranks <= count
            weight, *sums = ((values * near).sum(axis=1) for values in listed)
            columns += [ratio_or_zero(total, weight) for total in sums]
        return np.column_stack(columns)

    def leading(self, state: Floats) -> None:
        return None
