"""Cross-fitted scores on what the texts of a pair share, and on where they differ."""

from collections.abc import Iterator

import numpy as np

from .._utils.arrays import Floats, Matrix
from ..encoders.linear import LinearScore
from ..family import Encoder, Evidence
from .alignment import align, single_words
from .corpus import Corpus, Terms
from .grams import Bag, side_by_side, unit_rows
from .neighbours import SharedTermMean
from .pairs import agreements, overlaps, short_grams
from .scores import SCORE
from .sources import over

#: Each score's description, and its encoder.
SCORES: dict[str, tuple[str, Encoder]] = {
    "gram_score": ("A linear score over shared and unshared character n-grams", SCORE),
    "product_score": ("A linear score over the words in both texts", SCORE),
    "difference_score": ("A linear score over the words in one text alone", SCORE),
    "subject_score": ("A linear score over the word n-grams of either text", SCORE),
    "neighbour_mean": ("The mean target of pairs with the same rare words", SharedTermMean()),
    "swap_score": ("A linear score over which word stands in for which", SCORE),
    "pattern_score": ("A linear score over where the texts match and differ", SCORE),
    "pair_score": ("One linear score over words, patterns and overlaps", LinearScore(2)),
}


@over("pairs")
def pair_scores(corpus: Corpus) -> Iterator[Evidence]:
    """Each matrix is scaled so that its usual row is of about unit length."""

    def score(key: str, matrix: Matrix, terms: Terms | None = None) -> Iterator[Evidence]:
        about, encoder = SCORES[key]
        if matrix.shape[1]:
            name = corpus.name
            yield Evidence(f"{key}({name})", f"{about}, for {name}", matrix, encoder, terms)

    yield from score("gram_score", side_by_side(*_compare(corpus, corpus.shared(short_grams), 0.1)))
    words = corpus.shared(single_words)
    terms = corpus.spell(corpus.words(), words)
    product, difference = _compare(corpus, words, 0.3)
    yield from score("product_score", product, terms)
    yield from score("difference_score", difference, terms)
    subject = _subject(corpus)
    yield from score("subject_score", subject)
    yield from score("neighbour_mean", subject)
    swaps = corpus.bag("swaps", corpus.shared(align).swaps()).vectors()
    yield from score("swap_score", swaps)
    patterns = _patterns(corpus)
    yield from score("pattern_score", patterns)
    parts = product, difference, subject, swaps, patterns
    yield from score("pair_score", side_by_side(*parts, _measures(corpus)))


def _subject(corpus: Corpus) -> Matrix:
    bag = corpus.bag("word grams", corpus.words().symbols(), corpus.word_grams)
    return unit_rows(corpus.by_row(bag.vectors()))


def _patterns(corpus: Corpus) -> Matrix:
    bag = corpus.bag("patterns", corpus.shared(align).patterns(), range(1, 4))
    sides, rows = bag.known(unit_rows(bag.presence())), len(corpus.sides[0])
    return (sides[:rows] + sides[rows:]) * 0.6


def _compare(corpus: Corpus, bag: Bag, scale: float) -> tuple[Matrix, Matrix]:
    """The product and the absolute difference of the two texts' presence vectors."""
    presence = bag.known(bag.presence())
    first, second = presence[corpus.sides[0]], presence[corpus.sides[1]]
    return first * second * scale, abs(first - second) * scale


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
