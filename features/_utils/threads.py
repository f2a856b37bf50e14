"""Keeps numerical libraries to one thread, since their sums depend on how many they use."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from .processes import keeping_start_method, require_working_threads


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Limit BLAS while fitting, so that a seed gives the same bits on any number of cores."""
    # SciPy brings a BLAS of its own, which must be loaded before it can be limited.
    import scipy.linalg  # noqa: F401

    require_working_threads()
    with threadpool_limits(1), keeping_start_method():
        yield
