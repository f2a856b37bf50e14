"""The one way that kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

_STOPWATCH = event.TimingListener()
event.register("numba:compile", _STOPWATCH)


def compiling_seconds() -> float:
    """The time that this process has spent compiling. Loading from the cache does not count."""
    return float(_STOPWATCH.duration) if _STOPWATCH.done else 0.0


def kernel(function: Kernel) -> Kernel:
    """Compile on first call, free of the GIL, and cache wherever a folder is writable."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Kernel, compiled)
