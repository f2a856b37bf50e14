"""What a fitted model costs each prediction. Its size on disk goes much the same way."""

from typing import Any

import numpy as np

from ..boosting.learner import BoosterState
from ..forest.learner import ForestState
from ..kernel_ridge import KernelState
from .trees import is_small


def prediction_cost(state: Any) -> float:
    """Nominal microseconds a row; 0 for a linear model, or one of unknown cost."""
    if isinstance(state, KernelState):
        count, columns = state.landmarks.shape
        return float(count * (columns + 25) * 2e-5)
    if isinstance(state, BoosterState) and state.trees is not None:
        return 1e-5 * len(state.trees.splits) + 2e-4 * len(state.trees.sizes) * len(state.start)
    if isinstance(state, ForestState):
        nodes = np.diff(state.trees.starts)
        return float(np.sum(4e-4 + 5e-6 * nodes if is_small(state) else 8e-4 * np.log2(nodes)))
    return 0.0
