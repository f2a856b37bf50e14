"""Which families build the bank, and how."""

from collections.abc import Callable
from typing import Any

from pydantic import Field, field_validator

from .archive import storable
from .columns.catalog import FAMILIES as COLUMN_FAMILIES
from .columns.catalog import ColumnOptions
from .errors import suggest
from .events.catalog import FAMILIES as EVENT_FAMILIES
from .events.catalog import EventOptions
from .options import Options
from .text.catalog import FAMILIES as TEXT_FAMILIES
from .text.catalog import TextOptions

#: Plain columns come first, so that they keep their names and outlive their duplicates.
FAMILIES = {**COLUMN_FAMILIES, **EVENT_FAMILIES, **TEXT_FAMILIES}


@storable
class FeatureSettings(Options):
    """The `[features]` table of a study file."""

    only: list[str] | None = None
    enable: list[str] = Field(default_factory=list)
    disable: list[str] = Field(default_factory=list)
    custom: list[Callable[..., Any]] = Field(default_factory=list)
    embeddings: str | None = None
    columns: ColumnOptions = Field(default_factory=ColumnOptions)
    events: EventOptions = Field(default_factory=EventOptions)
    text: TextOptions = Field(default_factory=TextOptions)

    @field_validator("only", "enable", "disable")
    @classmethod
    def _refuse_unknown_families(cls, names: list[str] | None) -> list[str] | None:
        for name in names or ():
            if name not in FAMILIES:
                raise ValueError(f"unknown family {name!r}. {suggest(name, FAMILIES)}")
        return names

    def families(self) -> list[str]:
        """The built-in families that are switched on, in the order they run."""
        defaults = [name for name, listing in FAMILIES.items() if listing.default]
        chosen = {*(defaults if self.only is None else self.only), *self.enable}
        return [name for name in FAMILIES if name in chosen and name not in self.disable]
