"""The built-in feature families, by name."""

from dataclasses import dataclass

from .dataset import Kind


@dataclass(frozen=True)
class Listing:
    """A built-in family. It is imported only for data that holds what it `needs`.

    Attributes:
        path: `module:function`, below this package.
        needs: Kinds of column, or "events"; any one is enough.
    """

    path: str
    needs: tuple[Kind | str, ...]
    default: bool = True


_EVENTS, _TEXT = ("events",), ("text",)
#: Plain columns come first, since of two features with one name or equal values the first wins.
FAMILIES = {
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
    "event_counts": Listing("events.counts:counts", _EVENTS),
    "event_times": Listing("events.times:times", _EVENTS),
    "event_cycles": Listing("events.cycles:cycles", _EVENTS),
    "event_numbers": Listing("events.numbers:numbers", _EVENTS),
    "event_categories": Listing("events.categories:categories", _EVENTS),
    "event_values": Listing("events.values:values", _EVENTS),
    "event_readings": Listing("events.readings:readings", _EVENTS),
    "event_context": Listing("events.context:context", _EVENTS),
    "event_matches": Listing("events.matches:matches", _EVENTS),
    "event_scores": Listing("events.scores:scores", _EVENTS),
    "event_profile": Listing("events.profile:profile", _EVENTS),
    "event_recipe": Listing("events.recipe:recipe", _EVENTS, default=False),
    "text_shapes": Listing("text.surface:text_shapes", _TEXT),
    "text_sentiment": Listing("text.surface:text_sentiment", _TEXT),
    "text_scores": Listing("text.scores:text_scores", _TEXT),
    "text_context": Listing("text.scores:text_context", _TEXT),
    "text_terms": Listing("text.themes:text_terms", _TEXT),
    "text_counts": Listing("text.themes:text_counts", _TEXT, default=False),
    "text_svd": Listing("text.themes:text_svd", _TEXT, default=False),
    "text_cur": Listing("text.themes:text_cur", _TEXT, default=False),
    "text_clusters": Listing("text.themes:text_clusters", _TEXT, default=False),
    "text_topics": Listing("text.themes:text_topics", _TEXT, default=False),
    "pair_overlap": Listing("text.pairs:pair_overlap", _TEXT),
    "pair_agreement": Listing("text.pairs:pair_agreement", _TEXT),
    "pair_fuzzy": Listing("text.pairs:pair_fuzzy", _TEXT),
    "pair_lengths": Listing("text.pairs:pair_lengths", _TEXT),
    "pair_scores": Listing("text.pair_scores:pair_scores", _TEXT),
    "pair_recurrence": Listing("text.pairs:pair_recurrence", _TEXT, default=False),
    "word_vectors": Listing("text.vectors:word_vectors", _TEXT),
    "file_vectors": Listing("text.vectors:file_vectors", _TEXT),
    "sentence_vectors": Listing("text.vectors:sentence_vectors", _TEXT),
}
#: These only recombine columns that are in the bank already.
DERIVED = frozenset(
    {"crosses", "arithmetic", "components", "similar_rows", "group_statistics"}
    | {"coordinates", "neighbours", "fills"}
)
