"""The column families and their settings."""

from ..archive import storable
from ..family import Listing
from ..options import Options

FAMILIES: dict[str, Listing] = {
    "numbers": Listing("columns.numbers:numbers", ("number",)),
    "categories": Listing("columns.categories:categories", ("category",)),
}


@storable
class ColumnOptions(Options):
    """The `[features.columns]` table of a study file."""
