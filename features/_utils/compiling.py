"""The one way that kernels are compiled."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


class _Stopwatch(event.Listener):
    """Notes when each outermost compilation starts and ends. Numba runs one at a time."""

    def __init__(self) -> None:
        self.starts: list[float] = []
        self.spans: list[tuple[float, float]] = []

    def on_start(self, _: Any) -> None:
        self.starts.append(time.monotonic())

    def on_end(self, _: Any) -> None:
        start = self.starts.pop()
        if not self.starts:
            self.spans.append((start, time.monotonic()))


_STOPWATCH = _Stopwatch()
event.register("numba:compile", _STOPWATCH)


def compiling_seconds(since: float) -> float:
    """The time spent compiling since a moment on the monotonic clock. Cached kernels take none."""
    return sum(end - start for start, end in _STOPWATCH.spans if start >= since)


def kernel(function: Kernel) -> Kernel:
    """Compile on first call, free of the GIL, and cache wherever a folder is writable."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Kernel, compiled)
