"""How alike the two texts of a pair are. Every measure is symmetric."""

from collections.abc import Iterator

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Postfix, Prefix
from rapidfuzz.process import cpdist

from .._utils.arrays import Array, Floats, Matrix, ratio
from ..family import Column
from .alignment import align, single_words
from .corpus import CLOSE_READING, Corpus
from .grams import Bag, count_grams, find, row_sums
from .sources import over
from .surface import SHAPES, shapes
from .tokens import MARK, UNSPACED, Tokens, hash_words, split

#: Kinds of word that change what a text says, as patterns over its normal form.
DETAILS = {
    "numbers": r"\d+(?:[.,]\d+)*",
    "question_words": r"(?i)\b(?:what|why|how|who|whom|whose|where|when|which)\b"
    "|为什么|什么|怎么|如何|哪|谁|多少|なぜ|どう|どこ|いつ|何|誰",
}
_NEGATION = r"(?i)\b(?:not?|never|without|none|nor|neither|cannot)\b|n't\b|[不没无未]|ない|ません"
#: A name is a capitalised word that does not start a sentence.
_NAME = r"\p{Lu}\w+"
_SENTENCE_START = r"(?:^|[.?!]\s)\W*\w+"
FUZZY = {
    "ratio": (fuzz.ratio, "edit similarity"),
    "partial_ratio": (fuzz.partial_ratio, "edit similarity of the best-matching part"),
    "token_sort_ratio": (fuzz.token_sort_ratio, "edit similarity with words sorted"),
    "token_set_ratio": (fuzz.token_set_ratio, "edit similarity of the sets of words"),
    "prefix": (Prefix.normalized_similarity, "share that is a common start"),
    "suffix": (Postfix.normalized_similarity, "share that is a common end"),
}
#: Partial ratios cost the cube of the length.
FUZZY_CHARACTERS = CLOSE_READING // 4


def measure(corpus: Corpus, key: str, description: str, values: Array) -> Column:
    first, second = corpus.columns
    return Column(f"{key}({corpus.name})", f"Of {first} and {second}: {description}", values)


def short_grams(corpus: Corpus) -> Bag:
    """Runs of characters that are about as long as a syllable or two."""
    length = 2 if corpus.unspaced else 3
    return corpus.character_bag(range(length, length + 1))


def overlaps(corpus: Corpus) -> list[Column]:
    words, grams = corpus.shared(single_words), corpus.shared(short_grams)
    columns = [
        *_overlap(corpus, "raw", "words", _presence(corpus.words("raw"))),
        *_overlap(corpus, "stems", "stems", _presence(corpus.words("stem")), detailed=True),
        *_overlap(corpus, "lemmas", "lemmas", _presence(corpus.words("lemma"))),
        *_overlap(corpus, "content", "words less stop words", _presence(corpus.content()), True),
        *_overlap(corpus, "bigrams", "word pairs", _presence(corpus.words(), 2)),
        *_overlap(corpus, "grams", "character n-grams", grams.presence(), detailed=True),
        *_overlap(corpus, "tfidf", "words weighted by rarity", words.rarities(), detailed=True),
    ]
    for kind, bag in (("word", words), ("character", grams)):
        vectors = bag.tfidf()
        cosine = row_sums(vectors[corpus.sides[0]] * vectors[corpus.sides[1]])
        columns.append(measure(corpus, f"{kind}_cosine", f"the cosine of {kind} TF-IDF", cosine))
    first, second = corpus.shared(align).missing()
    for key in first:
        about = f"{key} of one text's words that have no near spelling in the other"
        columns += _extremes(corpus, f"unmatched_{key}", about, first[key], second[key])
    return columns


def _presence(tokens: Tokens, length: int = 1) -> Matrix:
    return count_grams(tokens.symbols(), range(length, length + 1)).matrix.sign()


def _sizes(corpus: Corpus, matrix: Matrix) -> tuple[Floats, Floats, Floats]:
    """The total of what both texts hold, and of each text."""
    first, second = matrix[corpus.sides[0]], matrix[corpus.sides[1]]
    return row_sums(first.minimum(second)), row_sums(first), row_sums(second)


def _overlap(
    corpus: Corpus, key: str, what: str, matrix: Matrix, detailed: bool = False
) -> Iterator[Column]:
    both, first, second = _sizes(corpus, matrix)
    rate = ratio(2 * both, first + second)
    yield measure(corpus, f"shared_rate_{key}", f"the rate of shared {what}", rate)
    if detailed:
        yield measure(corpus, f"shared_{key}", f"the amount of shared {what}", both)
        about = f"share of one text's {what} that the other holds"
        yield from _extremes(corpus, f"held_{key}", about, ratio(both, first), ratio(both, second))
        about = f"amount of {what} in one text alone"
        yield from _extremes(corpus, f"own_{key}", about, first - both, second - both)


def _extremes(corpus: Corpus, key: str, what: str, first: Floats, second: Floats) -> list[Column]:
    return [
        measure(corpus, f"min_{key}", f"the lesser {what}", np.minimum(first, second)),
        measure(corpus, f"max_{key}", f"the greater {what}", np.maximum(first, second)),
    ]


def agreements(corpus: Corpus) -> list[Column]:
    columns = []
    kinds = {key: split(corpus.normal, pattern) for key, pattern in DETAILS.items()}
    kinds["names"] = split(corpus.written.str.replace_all(_SENTENCE_START, ""), _NAME)
    for key, tokens in kinds.items():
        both, first, second = _sizes(corpus, _presence(tokens))
        what = key.replace("_", " ")
        columns.append(measure(corpus, f"shared_{key}", f"the {what} in both", both))
        about = f"count of {what} in one text alone"
        columns += _extremes(corpus, f"own_{key}", about, first - both, second - both)
    words = corpus.words().symbols()
    # A text with no words takes the 0 that is appended, whichever word is next to it.
    codes = np.append(words.codes, np.uint64(0))
    edges = np.searchsorted(words.owners, np.arange(words.texts + 1))
    has_words = np.diff(edges) > 0
    traits = {
        "negation": corpus.normal.str.contains(_NEGATION).to_numpy(),
        "first_word": codes[np.where(has_words, edges[:-1], -1)],
        "last_word": codes[np.where(has_words, edges[1:] - 1, -1)],
    }
    for key, values in traits.items():
        same = values[corpus.sides[0]] == values[corpus.sides[1]]
        about = f"whether they agree in {key.replace('_', ' ')}"
        columns.append(measure(corpus, f"same_{key}", about, same))
    return columns


@over("pairs")
def pair_overlap(corpus: Corpus) -> list[Column]:
    return corpus.shared(overlaps)


@over("pairs")
def pair_agreement(corpus: Corpus) -> list[Column]:
    return corpus.shared(agreements)


@over("pairs")
def pair_fuzzy(corpus: Corpus) -> Iterator[Column]:
    texts = corpus.normal.str.head(FUZZY_CHARACTERS).str.replace_all(MARK, "")
    texts = texts.str.replace_all(f"[{UNSPACED}]", "$0 ").str.strip_chars()
    first, second = (texts.gather(side).to_list() for side in corpus.sides)
    for key, (scorer, about) in FUZZY.items():
        values = cpdist(first, second, scorer=scorer, workers=corpus.memory.jobs)
        yield measure(corpus, f"fuzzy_{key}", f"the {about}", values)


@over("pairs")
def pair_lengths(corpus: Corpus) -> Iterator[Column]:
    counts = shapes(corpus)
    for key in ("characters", "words", "question_marks", "marks"):
        first, second = (counts[key][side] for side in corpus.sides)
        what = f"number of {SHAPES[key][0]}"
        yield from _extremes(corpus, key, what, first, second)
        if key in ("characters", "words"):
            gap = np.abs(first - second)
            yield measure(corpus, f"{key}_gap", f"the difference in the {what}", gap)
            share = ratio(gap, np.maximum(first, second))
            yield measure(
                corpus, f"{key}_gap_share", f"the relative difference in the {what}", share
            )


@over("pairs")
def pair_recurrence(corpus: Corpus) -> list[Column]:
    """How often each text stands elsewhere among the training pairs."""
    keys = hash_words(corpus.written)
    both = keys[np.concatenate(corpus.sides)]
    known, counts = corpus.learn("recurrence", lambda: np.unique(both, return_counts=True))
    places = find(known, keys)
    first, second = (np.where(places < 0, 0.0, counts[places])[side] for side in corpus.sides)
    own = corpus.memory.training * (1 + (corpus.sides[0] == corpus.sides[1]))
    about = "number of times that a text stands in other training pairs"
    return _extremes(corpus, "recurrence", about, first - own, second - own)
