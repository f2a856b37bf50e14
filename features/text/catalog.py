"""The text families and their settings."""

from ..archive import storable
from ..family import Listing
from ..options import Options

FAMILIES: dict[str, Listing] = {}


@storable
class TextOptions(Options):
    """The `[features.text]` table of a study file."""
