"""The event families and their settings."""

from pydantic import Field

from ..archive import storable
from ..family import Listing
from ..options import Options

_EVENTS = ("events",)

FAMILIES: dict[str, Listing] = {
    "event_counts": Listing("events.counts:counts", _EVENTS),
    "event_times": Listing("events.times:times", _EVENTS),
    "event_cycles": Listing("events.cycles:cycles", _EVENTS),
    "event_numbers": Listing("events.numbers:numbers", _EVENTS),
    "event_categories": Listing("events.categories:categories", _EVENTS),
    "event_values": Listing("events.values:values", _EVENTS),
    "event_context": Listing("events.context:context", _EVENTS),
    "event_matches": Listing("events.matches:matches", _EVENTS),
    "event_scores": Listing("events.scores:scores", _EVENTS),
    "event_profile": Listing("events.profile:profile", _EVENTS),
    "event_recipe": Listing("events.recipe:recipe", _EVENTS, default=False),
}


@storable
class EventOptions(Options):
    """The `[features.events]` table of a study file. The tables share the first three equally.

    Attributes:
        detailed_columns: Columns that get every statistic.
        max_columns: Columns that get any. Those that are not detailed get a few.
        common_values: Values of categories that get a column of their own.
        depth: The number of latest events that a row aggregates. By default all, unless rows
            with different cutoffs would go over the same events too many times.
    """

    detailed_columns: int = Field(default=16, ge=1)
    max_columns: int = Field(default=128, ge=1)
    common_values: int = Field(default=96, ge=0)
    depth: int | None = Field(default=None, ge=1)
