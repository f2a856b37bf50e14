"""Keeps numerical libraries to one thread, since their sums depend on how many they use."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController, threadpool_limits

from .processes import keeping_start_method, require_working_threads


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Limit BLAS while fitting, so that a seed gives the same bits on any number of cores."""
    # SciPy brings a BLAS of its own, which must be loaded before it can be limited.
    import scipy.linalg  # noqa: F401

    require_working_threads()
    with threadpool_limits(1), keeping_start_method():
        yield


_LOCK, _LIMIT, _predicting = threading.Lock(), ExitStack(), 0
#: Finding the loaded libraries takes longer than predicting a few rows.
_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_thread_predicting() -> Iterator[None]:
    """The same, cheaply. The limit is the whole process's, so the last to leave lifts it."""
    global _predicting
    with _LOCK:
        if not _predicting:
            _LIMIT.enter_context(_thread_pools().limit(limits=1))
        _predicting += 1
    try:
        yield
    finally:
        with _LOCK:
            _predicting -= 1
            if not _predicting:
                _LIMIT.close()
