"""Keeps covey and `multiprocessing` out of each other's way."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError

#: Whether Polars had started its threads when this process, or an ancestor, last forked.
_polars_started = False
#: Whether this process is such a fork. It has Polars' pool, and none of the pool's threads.
_stranded = False


def require_working_threads() -> None:
    """Fail at once in a forked process in which Polars would wait for ever."""
    if _stranded:
        raise InputError(
            "This process was forked after Polars had started its threads, so covey would hang "
            'in it. Start processes with "spawn" or "forkserver", as in '
            'multiprocessing.get_context("spawn"), or use joblib\'s default backend.'
        )


@contextmanager
def keeping_start_method() -> Iterator[None]:
    """Leave `multiprocessing`'s start method unset if it was. Even a pool of threads sets it."""
    unset = multiprocessing.get_start_method(allow_none=True) is None
    try:
        yield
    finally:
        if unset:
            multiprocessing.set_start_method(None, force=True)


def _before_fork() -> None:
    """Polars does not tell whether its pool has started, but Linux lists a process's threads."""
    global _polars_started
    for file in () if _polars_started else Path("/proc/self/task").glob("*/comm"):
        # A thread may end while the list is read.
        with suppress(OSError):
            _polars_started |= file.read_bytes() == b"polars-0\n"


def _in_child() -> None:
    global _stranded
    _stranded = _polars_started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
