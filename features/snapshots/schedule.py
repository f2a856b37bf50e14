"""The cutoffs of the training snapshots."""

import math

from ..errors import InputError
from .clock import Clock

#: By default there are about this many cutoffs: the more, the fewer the entities.
FEWEST_CUTOFFS, MOST_CUTOFFS, WANTED_ROWS = 12, 36, 30_000
#: By default a horizon holds at most this many, as closer ones would repeat each other's labels.
MOST_OVERLAP = 6
#: The share of the usable time, up to one horizon, that only serves as the first cutoff's past.
LEAD_IN = 0.15
CUTOFF_LIMIT = 10_000


def schedule(
    clock: Clock,
    span: tuple[float, float],
    grain: float,
    horizon: float,
    every: float | None,
    entities: int,
) -> list[float]:
    """Step back from the last cutoff whose window ends within the log's `span`."""
    start, end = span
    last = end // grain * grain - horizon
    room = last - start - min(horizon, LEAD_IN * (last - start))
    spell = clock.spell_length
    if room < horizon:
        longest = (end - start) / 2.3 // grain * grain
        cure = f", or a horizon of at most {spell(longest)}" if longest else ""
        raise InputError(
            f"The log spans {spell(end - start)}, which is too short for a horizon of "
            f"{spell(horizon)}. It must hold some history, one horizon to learn from and another "
            f"to validate on. Give a longer log{cure}."
        )
    step = every or _default_step(room, grain, horizon, entities)
    steps = int(room // step)
    if steps * step < horizon:
        raise InputError(
            f"With cutoffs every {spell(step)}, the log is too short for two that are a horizon "
            f"apart, which validation needs. Set `every` to {spell(horizon)}."
        )
    if steps > CUTOFF_LIMIT:
        raise InputError(
            f"Snapshots every {spell(step)} make {steps:,} cutoffs, too many for memory. "
            "Set a longer `every`."
        )
    return [round(last - back * step, 12) for back in range(steps, -1, -1)]


def _default_step(room: float, grain: float, horizon: float, entities: int) -> float:
    """A multiple of the horizon, or else a whole fraction of it, rounded up to the grain."""
    rough = room / min(max(FEWEST_CUTOFFS, WANTED_ROWS / entities), MOST_CUTOFFS)
    if rough > horizon:
        return horizon * round(rough / horizon)
    parts = min(round(horizon / rough), MOST_OVERLAP)
    step = math.ceil(round(horizon / parts / grain, 6)) * grain
    return step if room // step * step >= horizon else horizon
