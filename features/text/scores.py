"""Cross-fitted scores, by which a whole vocabulary reaches a model of few features."""

from collections.abc import Iterator

from ..dataset import Dataset
from ..encoders.linear import LinearScore
from ..family import Evidence, Memory
from .grams import Vocabulary, count_grams, tfidf
from .tokens import normalise, split_words


def text_scores(data: Dataset, memory: Memory) -> Iterator[Evidence]:
    options = memory.settings.text
    for name in data.columns("text"):
        tokens = split_words(normalise(data[name].fill_null(""), options.lowercase))
        counts = count_grams(tokens, 1, 2)
        cuts = options.min_texts, options.max_share, options.max_terms
        vocabulary = memory.learn(("words", name), Vocabulary.fit, counts, *cuts)
        matrix = vocabulary.select(tfidf(counts, vocabulary))
        yield Evidence(
            f"word_score({name})", f"A linear score of the words of {name}", matrix, LinearScore()
        )
