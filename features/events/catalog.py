"""The event families and their settings."""

from ..archive import storable
from ..family import Listing
from ..options import Options

FAMILIES: dict[str, Listing] = {}


@storable
class EventOptions(Options):
    """The `[features.events]` table of a study file."""
