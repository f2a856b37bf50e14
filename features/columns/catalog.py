"""The column families and their settings."""

from ..archive import storable
from ..family import Listing
from ..options import Options

FAMILIES: dict[str, Listing] = {}


@storable
class ColumnOptions(Options):
    """The `[features.columns]` table of a study file."""
