"""What can be read off a text with nothing learned: lengths, marks and sentiment."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from .._utils.arrays import Floats
from ..family import Column
from .corpus import CLOSE_READING, Corpus
from .sentiment import polarity
from .sources import over
from .tokens import MARK, WORD

#: What each count describes, and its pattern. With none, every character counts.
SHAPES = {
    "characters": ("characters", ""),
    "words": ("words", WORD),
    "question_marks": ("question marks", "[?？]"),
    "exclamation_marks": ("exclamation marks", "[!！]"),
    "marks": ("punctuation marks and symbols", MARK),
    "digits": ("digits", r"\d"),
    "capitals": ("capital letters", r"\p{Lu}"),
}
#: VADER's name for each of its results that is kept.
SENTIMENTS = {
    "compound": ("sentiment", "The sentiment, from -1 to 1,"),
    "neg": ("negativity", "The negative share"),
    "pos": ("positivity", "The positive share"),
}


def shapes(corpus: Corpus) -> dict[str, Floats]:
    """Each text's count of everything in `SHAPES`."""
    text = pl.col("text").str
    counts = pl.DataFrame({"text": corpus.written}).select(
        (text.count_matches(pattern) if pattern else text.len_chars()).alias(key)
        for key, (_, pattern) in SHAPES.items()
    )
    return dict(zip(SHAPES, counts.to_numpy().T.astype(np.float32), strict=True))


@over("singles")
def text_shapes(corpus: Corpus) -> Iterator[Column]:
    name, counts = corpus.name, shapes(corpus)
    for key, (what, _) in SHAPES.items():
        yield Column(f"{key}({name})", f"The number of {what} in {name}", counts[key])
    words = np.maximum(counts["words"], 1)
    yield Column(
        f"word_length({name})", f"Characters per word in {name}", counts["characters"] / words
    )


def sentiments(corpus: Corpus) -> Floats:
    """Of shape (texts, sentiments), with no columns for languages that VADER does not know."""
    if corpus.options.language != "en" or corpus.unspaced:
        return np.empty((len(corpus.written), 0))
    texts = corpus.written.str.head(CLOSE_READING).to_list()
    with ThreadPoolExecutor(1) as pool:
        # Scoring holds the GIL, so a second core splits the texts for the families that follow.
        if corpus.memory.training and corpus.memory.jobs > 1:
            pool.submit(corpus.tokens)
        scores = {text: polarity(text) for text in set(texts)}
    return np.array([[scores[text][key] for key in SENTIMENTS] for text in texts])


@over("joined")
def text_sentiment(corpus: Corpus) -> Iterator[Column]:
    for (key, what), values in zip(SENTIMENTS.values(), corpus.shared(sentiments).T, strict=False):
        yield Column(f"{key}({corpus.name})", f"{what} of {corpus.name}, by VADER", values)
