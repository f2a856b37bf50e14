"""Which families build the bank, and how."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, TypeAlias

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from ._utils.options import Options
from .catalog import FAMILIES
from .errors import suggest

#: How words are spelled when counted: as they are, stemmed or lemmatised.
Form: TypeAlias = Literal["raw", "stem", "lemma"]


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


class EventOptions(Options):
    """The `[features.events]` table of a study file. The tables share the first three equally.

    Attributes:
        detailed_columns: Columns that get every statistic.
        max_columns: Columns that get any. Those that are not detailed get a few.
        common_values: Values of categories that get a column of their own.
        depth: The number of latest events that a row aggregates. By default all, unless rows
            with different cutoffs would go over the same events too many times.
        windows: The lengths of the recent past that events are counted and summed over.
        horizon: The default windows follow it. A study takes it from its snapshots or validation.
    """

    detailed_columns: int = Field(default=16, ge=1)
    max_columns: int = Field(default=128, ge=1)
    common_values: int = Field(default=96, ge=0)
    depth: int | None = Field(default=None, ge=1)
    windows: list[str | float] | None = Field(default=None, min_length=1)
    horizon: str | float | None = None


class TextOptions(Options):
    """The `[features.text]` table of a study file."""

    language: str = Field(default="en", pattern="^[a-z]{2}$")
    lowercase: bool = True
    punctuation: bool = True
    stop_words: list[str] = Field(default_factory=list)
    form: Form = "stem"
    word_grams: int = Field(default=2, ge=1, le=5)
    character_grams: int | None = Field(default=None, ge=1, le=8)
    min_texts: PositiveInt = 2
    max_share: float = Field(default=1.0, gt=0, le=1)
    max_terms: PositiveInt = 100_000
    max_characters: PositiveInt = 20_000
    terms: PositiveInt | None = None
    components: NonNegativeInt = 8
    clusters: int = Field(default=8, ge=2)
    topics: list[PositiveInt] = Field(default_factory=lambda: [3, 5, 7, 9])
    vectors: str | None = None
    find_pairs: bool = True
    pair_sides: bool = False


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
