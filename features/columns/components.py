"""The leading principal components of a table's correlated numbers."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from .._utils.arrays import Floats
from ..dataset import Dataset
from ..family import Column, Memory
from .bounds import STEP_ROWS, allowance
from .profile import clean_numbers, profile

MIN_COLUMNS = 12
#: A column takes part if it follows some other column this closely.
MIN_CORRELATION = 0.5


def components(data: Dataset, memory: Memory) -> Iterator[Column]:
    names, _, loadings = fitted_components(data, memory)
    for place, values in enumerate(projection(data, memory)):
        leaders = ", ".join(names[i] for i in np.argsort(-np.abs(loadings[place]))[:3])
        description = f"Principal component {place + 1} of {len(names)} numbers, led by {leaders}"
        yield Column(f"component({place + 1})", description, values, names)


def fitted_components(data: Dataset, memory: Memory) -> tuple[list[str], Floats, Floats]:
    return memory.learn("components", _fit, data, memory)


def projection(data: Dataset, memory: Memory) -> Floats:
    """Return (components, rows). There are none where few numbers are correlated."""
    names, scales, loadings = fitted_components(data, memory)

    def project() -> Floats:
        # Unlike BLAS, a sparse product sums in the same order for any number of rows.
        weights = sparse.csr_array(loadings)
        steps = (data.slice(start, STEP_ROWS) for start in range(0, data.rows, STEP_ROWS))
        parts = (clean_numbers(step, memory, names) for step in steps)
        return np.hstack([weights @ _scaled(part, scales) for part in parts])

    return data.shared("projection", project) if len(loadings) else np.empty((0, data.rows))


def _fit(data: Dataset, memory: Memory) -> tuple[list[str], Floats, Floats]:
    """Return the columns, what standardises them, and loadings of shape (components, columns)."""
    numbers = profile(data, memory)
    closest = np.abs(numbers.correlations).max(axis=1, initial=0)
    varied = numbers.quantile(0.01) < numbers.quantile(0.99)
    numbers = numbers.take((closest > MIN_CORRELATION) & varied)
    if len(numbers.names) < MIN_COLUMNS:
        return [], np.empty(0), np.empty(0)
    low, high = numbers.quantile(0.01)[:, None], numbers.quantile(0.99)[:, None]
    clipped = numbers.values.clip(low, high)
    mean = np.nanmean(clipped, axis=1, keepdims=True)
    spread = np.nanstd(clipped, axis=1, keepdims=True)
    scales = np.array([low, high, mean, np.where(spread > 0, spread, 1)])
    scaled = _scaled(numbers.values, scales)
    variances, vectors = np.linalg.eigh(scaled @ scaled.T / scaled.shape[1])
    # A component with less variance than one column has is not worth a column.
    count = min(allowance(data, memory.settings.columns.max_components), (variances > 1).sum())
    return numbers.names, scales, vectors.T[::-1][:count].copy()


def _scaled(values: Floats, scales: Floats) -> Floats:
    low, high, mean, spread = scales
    return np.asarray(np.nan_to_num((values.clip(low, high) - mean) / spread))
