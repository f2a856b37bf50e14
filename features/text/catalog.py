"""The text families and their settings."""

from typing import Literal, TypeAlias

from pydantic import Field, NonNegativeInt, PositiveInt

from ..archive import storable
from ..family import Listing
from ..options import Options

#: How words are spelled when counted: as they are, stemmed or lemmatised.
Form: TypeAlias = Literal["raw", "stem", "lemma"]


def _listing(path: str, default: bool = True) -> Listing:
    return Listing(f"text.{path}", ("text",), default)


FAMILIES = {
    "text_shapes": _listing("surface:text_shapes"),
    "text_sentiment": _listing("surface:text_sentiment"),
    "text_scores": _listing("scores:text_scores"),
    "text_context": _listing("scores:text_context"),
    "text_terms": _listing("themes:text_terms"),
    "text_counts": _listing("themes:text_counts", default=False),
    "text_svd": _listing("themes:text_svd", default=False),
    "text_cur": _listing("themes:text_cur", default=False),
    "text_clusters": _listing("themes:text_clusters", default=False),
    "text_topics": _listing("themes:text_topics", default=False),
    "pair_overlap": _listing("pairs:pair_overlap"),
    "pair_agreement": _listing("pairs:pair_agreement"),
    "pair_fuzzy": _listing("pairs:pair_fuzzy"),
    "pair_lengths": _listing("pairs:pair_lengths"),
    "pair_scores": _listing("pair_scores:pair_scores"),
    "pair_recurrence": _listing("pairs:pair_recurrence", default=False),
    "word_vectors": _listing("vectors:word_vectors"),
    "file_vectors": _listing("vectors:file_vectors"),
    "sentence_vectors": _listing("vectors:sentence_vectors"),
}


@storable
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
