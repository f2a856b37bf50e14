"""What texts are about, found without labels: terms, components, clusters and topics.

scikit-learn fits them. Only their arrays are kept, and prediction does not import it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from .._utils.arrays import Floats, Ints, Matrix
from ..encoders.means import TargetMean, one_hot
from ..family import Column, Evidence
from .corpus import Corpus, Terms
from .grams import Bag, refill, row_sums
from .sources import over

#: Themes are fitted on so many texts at most, over so many of the most frequent terms.
MAX_TEXTS = 20_000
MAX_TOPIC_TEXTS = 4_000
MAX_TERMS = 5_000
#: One term gets a column for this many texts, since in a small table most would be noise.
TEXTS_PER_TERM = 150
TERM_COLUMNS = (5, 60)
#: The rank of the approximation by which CUR weighs terms.
CUR_RANK = 20
TOPIC_STEPS = 40
NAMED_TERMS = 4


@dataclass(frozen=True)
class Frequent:
    """The most frequent n-grams that hold no stop word, the commonest first."""

    bag: Bag
    columns: Ints
    terms: Terms

    @cached_property
    def counts(self) -> Matrix:
        return self.bag.known(self.bag.counts.matrix)[:, self.columns]

    @cached_property
    def tfidf(self) -> Matrix:
        return self.bag.vectors()[:, self.columns]

    def leaders(self, weights: Floats) -> list[str]:
        """For each row of weights over the terms, list those that it puts highest."""
        order = np.argsort(-weights, axis=1, kind="stable")[:, :NAMED_TERMS]
        return [", ".join(self.terms[column] for column in row) for row in order]


def _frequent(corpus: Corpus) -> Frequent:
    content = corpus.content()
    bag = corpus.bag("content", content.symbols(), corpus.word_grams)
    order = np.argsort(-bag.vocabulary.frequencies, kind="stable")[:MAX_TERMS]
    terms = corpus.spell(content, bag, order)
    return Frequent(bag, order, terms)


def thin(matrix: Matrix, most: int = MAX_TEXTS) -> Matrix:
    """At most so many rows, evenly spaced."""
    return matrix[:: -(-matrix.shape[0] // most)]


def leading_axes(matrix: Matrix, count: int, seed: int) -> tuple[Floats, Floats]:
    """Return at most `count` singular values that are not 0, and their right vectors as rows."""
    from sklearn.utils.extmath import randomized_svd

    if not min(count, *matrix.shape):
        return np.empty(0, np.float32), np.empty((0, matrix.shape[1]), np.float32)
    with threadpool_limits(1):
        _, values, axes = randomized_svd(matrix, count, n_iter=3, random_state=seed % 2**32)
    kept = values > 1e-4 * values[0]
    return values[kept], np.ascontiguousarray(axes[kept])


@over("joined")
def text_terms(corpus: Corpus) -> Iterator[Column]:
    frequent = corpus.shared(_frequent)
    return _term_columns(corpus, "tfidf", "TF-IDF", frequent.tfidf, np.arange(len(frequent.terms)))


@over("wholes")
def text_counts(corpus: Corpus) -> Iterator[Column]:
    frequent = corpus.shared(_frequent)
    return _term_columns(corpus, "count", "count", frequent.counts, np.arange(len(frequent.terms)))


@over("wholes")
def text_cur(corpus: Corpus) -> Iterator[Column]:
    """The terms with most leverage on the leading components: CUR's choice of columns."""
    frequent = corpus.shared(_frequent)

    def choose() -> Ints:
        _, axes = leading_axes(thin(frequent.tfidf), CUR_RANK, corpus.memory.seed)
        return np.argsort(-(axes**2).sum(axis=0), kind="stable")

    yield from _term_columns(corpus, "cur", "TF-IDF", frequent.tfidf, corpus.learn("cur", choose))


def _term_columns(
    corpus: Corpus, key: str, what: str, matrix: Matrix, ranking: Ints
) -> Iterator[Column]:
    """Yield the columns that lead the ranking."""
    usual = np.clip(len(corpus.written) // TEXTS_PER_TERM, *TERM_COLUMNS)
    columns = ranking[: corpus.learn("term count", int, corpus.options.terms or usual)]
    terms = corpus.shared(_frequent).terms
    spellings = corpus.learn(f"{key} terms", lambda: [terms[column] for column in columns])
    for term, values in zip(spellings, corpus.by_row(matrix[:, columns]).toarray().T, strict=True):
        about = f"The {what} of {term!r} in {corpus.name}"
        yield Column(f"{key}({corpus.name}: {term})", about, values)


@over("wholes")
def text_svd(corpus: Corpus) -> Iterator[Column]:
    frequent = corpus.shared(_frequent)

    def fit() -> tuple[Floats, list[str]]:
        _, axes = leading_axes(thin(frequent.tfidf), corpus.options.components, corpus.memory.seed)
        return axes, frequent.leaders(axes)

    axes, leaders = corpus.learn("svd", fit)
    yield from _themes(corpus, "svd", "A component of", frequent.tfidf @ axes.T, leaders)


@over("wholes")
def text_clusters(corpus: Corpus) -> Iterator[Column | Evidence]:
    frequent = corpus.shared(_frequent)
    if not frequent.terms:
        return
    centres, leaders = corpus.learn("clusters", _fit_clusters, corpus, frequent)
    products = frequent.tfidf @ centres.T
    yield from _themes(corpus, "cluster", "Nearness to a k-means cluster of", products, leaders)
    nearest = np.argmax(products - (centres**2).sum(axis=1) / 2, axis=1)
    yield Evidence(
        f"cluster_mean({corpus.name})",
        f"The mean target in the k-means cluster of {corpus.name}",
        corpus.by_row(one_hot(nearest, len(centres))),
        TargetMean(),
        leaders,
    )


def _fit_clusters(corpus: Corpus, frequent: Frequent) -> tuple[Floats, list[str]]:
    from sklearn.cluster import KMeans

    sample = thin(frequent.tfidf)
    # Rows with different sums are distinct, and k-means needs a distinct row for each cluster.
    count = min(corpus.options.clusters, len(np.unique(row_sums(sample).round(3))))
    model = KMeans(count, max_iter=30, random_state=corpus.memory.seed % 2**32)
    with threadpool_limits(1):
        centres = model.fit(sample).cluster_centers_
    return centres, frequent.leaders(centres)


@over("wholes")
def text_topics(corpus: Corpus) -> Iterator[Column]:
    frequent = corpus.shared(_frequent)
    for count in corpus.options.topics if frequent.terms else ():
        topics, leaders = corpus.learn(f"{count} topics", _fit_topics, corpus, frequent, count)
        about = f"The share of one of {count} LDA topics in"
        shares = topic_shares(frequent.counts, topics)
        yield from _themes(corpus, f"lda{count}", about, shares, leaders)


def _fit_topics(corpus: Corpus, frequent: Frequent, count: int) -> tuple[Floats, list[str]]:
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(
        count, max_iter=8, mean_change_tol=0.01, random_state=corpus.memory.seed % 2**32
    )
    with threadpool_limits(1):
        model.fit(thin(frequent.counts, MAX_TOPIC_TEXTS))
    return model.exp_dirichlet_component_, frequent.leaders(model.components_)


def topic_shares(counts: Matrix, topics: Floats) -> Floats:
    """LDA's variational step for each text, given exp(E[log p(term | topic)]) for each topic."""
    from scipy.special import digamma

    by_term = np.ascontiguousarray(topics.T, np.float64)
    entries = by_term[counts.indices]
    shares = np.ones((counts.shape[0], len(topics)))
    for _ in range(TOPIC_STEPS):
        expected = np.exp(digamma(shares))
        totals = np.einsum("et,et->e", expected.repeat(np.diff(counts.indptr), axis=0), entries)
        ratios = refill(counts, counts.data / (totals + 1e-100))
        shares = 1 / len(topics) + expected * (ratios @ by_term)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _themes(
    corpus: Corpus, key: str, about: str, values: Floats, leaders: list[str]
) -> Iterator[Column]:
    for number, (column, terms) in enumerate(zip(corpus.by_row(values).T, leaders, strict=True), 1):
        name = corpus.name
        yield Column(f"{key}({name})[{number}]", f"{about} {name}, led by: {terms}", column)
