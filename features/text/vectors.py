"""Texts as dense vectors: from learned word vectors, a user's file or a sentence encoder."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from .._utils.arrays import Floats, unit_length
from ..encoders.linear import LinearScore
from ..errors import InputError
from ..family import Column, Evidence
from .alignment import single_words
from .corpus import Corpus
from .grams import Bag, find, refill, row_sums, word_keys
from .pairs import measure
from .sources import over
from .themes import leading_axes, thin
from .vector_files import WordVectors, read_vectors

#: For learned vectors: their length, the words that get one, and how far context reaches.
DIMENSIONS = 64
MAX_WORDS = 30_000
MAX_TOKENS = 2_000_000
WINDOW = 4


@over("wholes")
def word_vectors(corpus: Corpus) -> Iterator[Column | Evidence]:
    bag = single_words(corpus)
    table = corpus.learn("word vectors", _learn_vectors, corpus, bag)
    if table.vectors.size:
        yield from _describe(corpus, "word_vector", "learned word vectors", _pool(bag, table))


@over("wholes")
def file_vectors(corpus: Corpus) -> Iterator[Column | Evidence]:
    if corpus.options.vectors is not None:
        words = corpus.words("raw")
        table = corpus.learn("file vectors", _read_file, corpus, Path(corpus.options.vectors))
        vectors = _pool(corpus.bag("raw words", words.symbols()), table)
        yield from _describe(corpus, "file_vector", "the given word vectors", vectors)


@over("wholes")
def sentence_vectors(corpus: Corpus) -> Iterator[Column | Evidence]:
    memory = corpus.memory
    if memory.settings.embeddings is not None:
        from .sentences import SentenceEncoder

        encoder = memory.learn("encoder", SentenceEncoder.find, memory.settings.embeddings)
        distinct = encoder.embed(corpus.written.unique().sort().to_list(), memory.jobs)
        vectors = distinct[corpus.written.rank("dense").to_numpy() - 1]
        yield from _describe(corpus, "embedding", "sentence embeddings", vectors)


def _learn_vectors(corpus: Corpus, bag: Bag) -> WordVectors:
    """Factorise the positive mutual information of nearby words, as word2vec does in effect."""
    vocabulary, words = bag.vocabulary, corpus.words()
    keys = np.sort(vocabulary.keys[np.argsort(-vocabulary.frequencies, kind="stable")[:MAX_WORDS]])
    places = find(keys, word_keys(words.hashes))[words.places]
    used = (places >= 0) & (words.owners % (len(places) // MAX_TOKENS + 1) == 0)
    places, owners = places[used], words.owners[used]
    near = sparse.csr_array((len(keys), len(keys)), dtype=np.float32)
    for gap in range(1, WINDOW + 1):
        together = owners[gap:] == owners[:-gap]
        meetings = places[gap:][together], places[:-gap][together]
        near += sparse.csr_array((np.ones(together.sum(), np.float32), meetings), near.shape)
    near += near.T
    if not near.nnz:
        return WordVectors(keys, np.empty((len(keys), 0)))
    totals = row_sums(near)
    # Flattening the contexts' frequencies keeps rare ones from dominating.
    contexts = totals**0.75 / (totals**0.75).sum()
    expected = np.repeat(totals, np.diff(near.indptr)) * contexts[near.indices]
    information = refill(near, np.log(near.data / expected).clip(min=0))
    values, axes = leading_axes(information.T, DIMENSIONS, corpus.memory.seed)
    return WordVectors(keys, unit_length(axes.T * np.sqrt(values)).astype(np.float16))


def _read_file(corpus: Corpus, path: Path) -> WordVectors:
    words = corpus.words("raw")
    table = read_vectors(path, set(words.words), corpus.options.lowercase)
    if len(words.places) and (find(table.keys, word_keys(words.hashes))[words.places] < 0).all():
        raise InputError(
            f"{path} holds no word of {corpus.name}. Give `features.text.vectors` a file in the "
            "language of the text."
        )
    return table


def _pool(bag: Bag, table: WordVectors) -> Floats:
    """Each text's mean word vector, weighted by TF-IDF."""
    places = find(table.keys, bag.counts.keys)
    vectors = table.vectors[places].astype(np.float32) * (places >= 0)[:, None]
    return unit_length(bag.tfidf() @ vectors)


def _describe(corpus: Corpus, key: str, what: str, vectors: Floats) -> Iterator[Column | Evidence]:
    """Turn a unit vector for each text into components, distances and a score."""
    name = corpus.name
    centre, axes = corpus.learn(f"{key} axes", _principal_axes, corpus, vectors)
    centred = vectors - centre
    components = corpus.by_row(np.einsum("td,ad->ta", centred, axes))
    for number, values in enumerate(components.T, 1):
        yield Column(
            f"{key}({name})[{number}]", f"A principal component of {what} of {name}", values
        )
    matrix, over_what = unit_length(centred), what
    if corpus.sides:
        yield from _distances(corpus, key, what, vectors)
        first, second = (matrix[side] for side in corpus.sides)
        product = first * second
        cosine = product.sum(axis=1, keepdims=True)
        yield measure(
            corpus, f"{key}_centred_cosine", f"the cosine of centred {what}", cosine[:, 0]
        )
        # A product of unit vectors is shorter than they are by the root of their length.
        product *= np.float32(np.sqrt(matrix.shape[1]) / 4)
        matrix = np.hstack([product, np.abs(first - second), (first + second) / 2, 2 * cosine])
        over_what = f"the product, difference and mean of {what}"
    about = f"A linear score over {over_what} of {name}"
    yield Evidence(f"{key}_score({name})", about, matrix, LinearScore(2))


def _principal_axes(corpus: Corpus, vectors: Floats) -> tuple[Floats, Floats]:
    centre = thin(vectors).mean(axis=0)
    _, axes = leading_axes(thin(vectors) - centre, corpus.options.components, corpus.memory.seed)
    return centre, axes


def _distances(corpus: Corpus, key: str, what: str, vectors: Floats) -> Iterator[Column]:
    """Between unit vectors the Euclidean distance follows from the cosine, so it is left out."""
    first, second = (vectors[side] for side in corpus.sides)
    gaps = np.abs(first - second)
    distances = {
        "cosine": ("cosine", (first * second).sum(axis=1)),
        "manhattan": ("Manhattan distance", gaps.sum(axis=1)),
        "chebyshev": ("Chebyshev distance", gaps.max(axis=1)),
    }
    for kind, (about, values) in distances.items():
        yield measure(corpus, f"{key}_{kind}", f"the {about} of {what}", values)
