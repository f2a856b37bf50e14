"""Cross-fitted scores on what the texts of a pair share, and on where they differ."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Matrix
from ..encoders.linear import LinearScore
from ..family import Evidence
from .alignment import align, single_words
from .corpus import Corpus
from .grams import Bag, side_by_side, unit_rows
from .neighbours import SharedTermMean
from .pairs import agreements, overlaps, short_grams
from .scores import SCORE
from .sources import over


@over("pairs")
def pair_scores(corpus: Corpus) -> Iterator[Evidence]:
    for key, about, matrix, *rest in _evidence(corpus):
        if matrix.shape[1]:
            yield Evidence(f"{key}({corpus.name})", f"For {corpus.name}: {about}", matrix, *rest)


def _evidence(corpus: Corpus) -> Iterator[tuple]:
    words = corpus.shared(single_words)
    terms = corpus.spell(corpus.words(), words.vocabulary.keys)
    product, difference = _compare(corpus, words)
    yield "product_score", "a linear score over the words in both", product * 0.3, SCORE, terms
    yield (
        "difference_score",
        "a linear score over the words in one alone",
        difference * 0.3,
        SCORE,
        terms,
    )
    grams = side_by_side(*_compare(corpus, corpus.shared(short_grams)))
    grams.data *= 0.1
    yield "gram_score", "a linear score over shared and unshared character n-grams", grams, SCORE
    del grams

    subject = corpus.bag("word grams", corpus.words().symbols(), corpus.word_grams)
    subject = unit_rows(corpus.by_row(subject.vectors()))
    yield "subject_score", "a linear score over the word n-grams of either text", subject, SCORE
    yield (
        "neighbour_mean",
        "the mean target of pairs with the same rare words",
        subject,
        SharedTermMean(),
    )

    alignment = corpus.shared(align)
    swaps = corpus.bag("swaps", alignment.swaps()).vectors()
    yield "swap_score", "a linear score over which word stands in for which", swaps, SCORE
    patterns = corpus.bag("patterns", alignment.patterns(), range(1, 4))
    patterns = patterns.known(unit_rows(patterns.presence()))
    rows = len(corpus.sides[0])
    patterns = (patterns[:rows] + patterns[rows:]) * 0.7
    yield "pattern_score", "a linear score over where the texts match and differ", patterns, SCORE
    whole = side_by_side(
        product * 0.25, difference * 0.25, subject, swaps, patterns * 0.5, _measures(corpus)
    )
    del subject, swaps, patterns
    yield (
        "pair_score",
        "one linear score over words, patterns and overlaps",
        whole,
        LinearScore(2, steps=16),
    )


def _compare(corpus: Corpus, bag: Bag) -> tuple[Matrix, Matrix]:
    """The product and the absolute difference of the two texts' presence vectors."""
    presence = bag.known(bag.presence())
    first, second = presence[corpus.sides[0]], presence[corpus.sides[1]]
    return first * second, abs(first - second)


def _measures(corpus: Corpus) -> Floats:
    """Overlaps and agreements, decorrelated so that the solver needs few steps for them."""
    columns = [*corpus.shared(overlaps), *corpus.shared(agreements)]
    values = np.column_stack([column.values for column in columns]).astype(np.float64)
    values = np.sqrt(np.nan_to_num(values).clip(min=0))
    centre, axes = corpus.learn("measures", _whitening, values)
    return np.asarray(np.einsum("rc,ac->ra", values - centre, axes), np.float32)


def _whitening(values: Floats) -> tuple[Floats, Floats]:
    centre, spread = values.mean(axis=0), values.std(axis=0) + 0.01
    scaled = (values - centre) / spread
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    kept = variances > 0.02
    return centre, np.ascontiguousarray(0.1 * (axes[:, kept] / np.sqrt(variances[kept])).T / spread)
