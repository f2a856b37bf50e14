"""Array types and small array functions shared by every package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
#: A dense array or a SciPy CSR matrix.
Matrix: TypeAlias = Any


def ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    """Divide, with NaN for a division by 0."""
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))


def ratio_or_zero(top: Floats, bottom: Floats) -> Floats:
    """Divide by a weight, with 0 where there is none."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.inf))


def unit_length(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays so."""
    vectors = np.ascontiguousarray(vectors)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))


def some_of(count: int, most: int) -> Ints:
    """At most `most` rising positions. An even step could fall in with a pattern in the rows."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def writable(array: Array) -> Array:
    """The array in C order and writable, since Numba compiles anew for any other kind."""
    flags = array.flags
    return array if flags.c_contiguous and flags.writeable else array.copy(order="C")
