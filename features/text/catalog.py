"""The text families and their settings."""

from pydantic import Field, PositiveInt

from ..archive import storable
from ..family import Listing
from ..options import Options

TEXT = ("text",)

FAMILIES = {
    "text_scores": Listing("text.scores:text_scores", TEXT),
}


@storable
class TextOptions(Options):
    """The `[features.text]` table of a study file."""

    language: str = "en"
    lowercase: bool = True
    punctuation: bool = True
    stop_words: list[str] = Field(default_factory=list)
    min_texts: PositiveInt = 2
    max_share: float = Field(default=1.0, gt=0, le=1)
    max_terms: PositiveInt = 200_000
