"""The column families and their settings."""

from datetime import datetime

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from ..archive import storable
from ..family import Listing
from ..options import Options

FAMILIES: dict[str, Listing] = {
    "numbers": Listing("columns.numbers:numbers", ("number",)),
    "categories": Listing("columns.categories:categories", ("category",)),
    "codes": Listing("columns.codes:codes", ("category",)),
    "repeats": Listing("columns.repeats:repeats", ("number",)),
    "crosses": Listing("columns.crosses:crosses", ("category", "number")),
    "category_score": Listing("columns.categories:category_score", ("category",), default=False),
    "arithmetic": Listing("columns.arithmetic:arithmetic", ("number",)),
    "components": Listing("columns.components:components", ("number",)),
    "similar_rows": Listing("columns.neighbours:similar_rows", ("number",)),
    "group_statistics": Listing("columns.groups:group_statistics", ("number",)),
    "dates": Listing("columns.dates:dates", ("datetime",)),
    "holidays": Listing("columns.holidays:holidays", ("datetime",)),
    "coordinates": Listing("columns.coordinates:coordinates", ("number",)),
    "neighbours": Listing("columns.neighbours:neighbours", ("number",)),
    "missing": Listing("columns.missing:missing", ("number", "category", "datetime")),
    "fills": Listing("columns.fills:fills", ("number", "category")),
}


@storable
class ColumnOptions(Options):
    """The `[features.columns]` table of a study file."""

    orders: dict[str, list[str]] = Field(default_factory=dict)
    crosses: list[tuple[str, str]] = Field(default_factory=list)
    arithmetic: list[tuple[str, str]] = Field(default_factory=list)
    coordinates: list[tuple[str, str]] = Field(default_factory=list)
    sentinels: list[float] = Field(
        default_factory=lambda: [
            -1.0,
            -9.0,
            -99.0,
            -999.0,
            -9999.0,
            999.0,
            9999.0,
            99999.0,
        ]
    )
    moment: str | None = None
    country: str = "US"
    neighbours: list[PositiveInt] = Field(default_factory=lambda: [3, 10, 30], min_length=1)
    rare: PositiveInt = 5
    max_one_hot: NonNegativeInt = 64
    max_target_means: NonNegativeInt = 48
    max_repeats: NonNegativeInt = 6
    max_crosses: NonNegativeInt = 8
    max_arithmetic: NonNegativeInt = 24
    max_components: NonNegativeInt = 8
    max_group_statistics: NonNegativeInt = 6
    max_flags: NonNegativeInt = 16
    max_fills: NonNegativeInt = 4

    @field_validator("moment", mode="before")
    @classmethod
    def _spell_moment(cls, moment: object) -> str | None:
        """Take TOML's dates as well as text, and keep text, which can be stored."""
        return None if moment is None else datetime.fromisoformat(str(moment)).isoformat()
