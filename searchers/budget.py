"""How much work a study may do."""

import math
import re
import time
from dataclasses import dataclass, field

from ..features.errors import InputError

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(duration: str | float) -> float:
    """Return the seconds in `30s`, `5m`, `2h` or a bare number of seconds."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([smhd]?)", str(duration).strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"{duration!r} is not a length of time. Write it like 30s, 5m or 2h.")
    return float(match[1]) * _UNITS[match[2]]


@dataclass(frozen=True)
class Budget:
    """With neither `evaluations` nor `seconds`, the data's shape sets the evaluations.

    Attributes:
        evaluations: The study's total, stored ones included.
        started: When `seconds` began, on the monotonic clock.
        reserve: Seconds that the caller needs once the model is built.
    """

    evaluations: int | None = None
    seconds: float | None = None
    started: float = field(default_factory=time.monotonic)
    reserve: float = 0.0

    def spent(self) -> float:
        """Seconds since the start, but for compiling, which only a first run pays."""
        # Numba is slow to import, and commands that only read a duration do not need it.
        from ..features.compiling import compiling_seconds

        return time.monotonic() - self.started - compiling_seconds(self.started)

    def left(self) -> float:
        if self.seconds is None:
            return math.inf
        return self.seconds - self.reserve - self.spent()
