"""The leading principal components of a table's correlated numbers."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..arrays import Floats
from ..dataset import Dataset
from ..family import Column, Memory
from .bounds import allowance
from .profile import clean_numbers, profile

MIN_COLUMNS = 12
#: A column takes part if it follows some other column this closely.
MIN_CORRELATION = 0.5
#: Rows projected at a time, which bounds memory.
STEP = 50_000


def components(data: Dataset, memory: Memory) -> Iterator[Column]:
    if not (fitted := memory.learn("components", _fit, data, memory)):
        return
    names, scales, loadings = fitted
    # Unlike BLAS, a sparse product sums in the same order for any number of rows.
    project = sparse.csr_array(loadings)
    steps = (slice(start, start + STEP) for start in range(0, data.rows, STEP))
    parts = [project @ _scaled(clean_numbers(data, memory, names, rows), scales) for rows in steps]
    for number, values in enumerate(np.hstack(parts), 1):
        leaders = ", ".join(names[i] for i in np.argsort(-np.abs(loadings[number - 1]))[:3])
        description = f"Principal component {number} of {len(names)} numbers, led by {leaders}"
        yield Column(f"component({number})", description, values)


def _fit(data: Dataset, memory: Memory) -> tuple[list[str], Floats, Floats] | None:
    numbers = profile(data, memory)
    closest = np.abs(numbers.correlations).max(axis=1, initial=0)
    varied = numbers.quantile(0.01) < numbers.quantile(0.99)
    numbers = numbers.take((closest > MIN_CORRELATION) & varied)
    if len(numbers.names) < MIN_COLUMNS:
        return None
    low, high = numbers.quantile(0.01)[:, None], numbers.quantile(0.99)[:, None]
    clipped = numbers.values.clip(low, high)
    mean, spread = (measure(clipped, axis=1, keepdims=True) for measure in (np.nanmean, np.nanstd))
    scales = np.array([low, high, mean, np.where(spread > 0, spread, 1)])
    scaled = _scaled(numbers.values, scales)
    variances, vectors = np.linalg.eigh(scaled @ scaled.T / scaled.shape[1])
    count = min(allowance(data, memory.settings.columns.max_components), (variances > 1).sum())
    return numbers.names, scales, vectors.T[::-1][:count].copy()


def _scaled(values: Floats, scales: Floats) -> Floats:
    low, high, mean, spread = scales
    return np.nan_to_num((values.clip(low, high) - mean) / spread)
