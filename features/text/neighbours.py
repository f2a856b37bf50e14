"""The labels of rows that share rare terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from .._utils.arrays import Array, Floats, Ints, Matrix
from ..encoders.responses import centred_responses, response_names
from ..target import Target

#: An index from terms to training rows, as CSR's three arrays, and what those rows say.
State: TypeAlias = tuple[tuple[Array, Array, Array], Floats]

#: Terms in more rows than this are not searched, which keeps a row's cost from growing.
MAX_POSTINGS = 100
#: Comparisons made at a time, at most.
MAX_COMPARISONS = 20_000_000
#: The weight of an imagined average neighbour, against a cubed cosine for each real one.
SMOOTHING = 0.02


@dataclass(frozen=True)
class SharedTermMean:
    """The mean label of other rows, less the overall mean, weighted by their cubed cosine.

    The matrix is CSR with rows of unit length.
    """

    def outputs(self, name: str, target: Target) -> list[str]:
        return response_names(name, target)

    def fit(self, matrix: Matrix, target: Target, training_rows: Sequence[Ints]) -> list[State]:
        # Rarity is counted on all rows, so that every fit has the same terms and scale.
        rare = matrix.copy()
        rare.data[np.bincount(rare.indices)[rare.indices] > MAX_POSTINGS] = 0
        rare.eliminate_zeros()
        states = []
        for rows in training_rows:
            index = rare[rows].T.tocsr()
            responses, weights = centred_responses(target, rows)
            votes = np.column_stack([responses * weights[:, None], weights])
            states.append(((index.data, index.indices, index.indptr), votes))
        return states

    def apply(self, state: State, matrix: Matrix) -> Floats:
        arrays, votes = state
        index = sparse.csr_array(arrays, shape=(matrix.shape[1], len(votes)))
        step = MAX_COMPARISONS // (MAX_POSTINGS * np.diff(matrix.indptr).max(initial=1)) + 1
        sums = np.empty((matrix.shape[0], votes.shape[1]))
        for start in range(0, matrix.shape[0], step):
            cosines = matrix[start : start + step] @ index
            cosines.data *= cosines.data * cosines.data
            sums[start : start + step] = cosines @ votes
        return np.asarray(sums[:, :-1] / (sums[:, -1:] + SMOOTHING))

    def leading(self, state: State) -> None:
        return None
