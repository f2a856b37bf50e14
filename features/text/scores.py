"""Cross-fitted linear scores, each of which condenses a whole vocabulary into one feature."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from .._utils.arrays import Floats, Matrix
from ..columns.names import usable
from ..dataset import Dataset
from ..encoders.linear import LinearScore
from ..family import Column, Evidence, Finding, Memory
from ..notices import Notice
from ..target import Target
from .corpus import Corpus, Terms
from .grams import Bag, divide_rows, row_sums, side_by_side, unit_rows
from .sources import over, sources
from .surface import sentiments
from .tokens import Symbols, hash_words

#: Columns that get scores of their own, and other columns that are read beside the text.
MAX_SINGLES = 6
MAX_CONTEXT = 24
CONTEXT_BINS = 8
SCORE = LinearScore(steps=10)


@dataclass(frozen=True)
class TwoSidedScore(LinearScore):
    """Also gives the evidence on either side, which tells a mixed text from a bland one."""

    def outputs(self, name: str, target: Target) -> list[str]:
        sides = [] if target.task == "multiclass" else [f"{name}[for]", f"{name}[against]"]
        return super().outputs(name, target) + sides

    def apply(self, state: Floats, matrix: Matrix) -> Floats:
        if len(state) > 1:
            return super().apply(state, matrix)
        weights = state[0, :-1]
        sides = matrix @ np.column_stack([weights.clip(min=0), -weights.clip(max=0)])
        return np.hstack([super().apply(state, matrix), sides])


def _word_bag(corpus: Corpus) -> Bag:
    return corpus.bag("tokens", corpus.tokens().symbols(), corpus.word_grams)


def _character_bag(corpus: Corpus) -> Bag:
    shortest, longest = (1, 3) if corpus.unspaced else (2, 5)
    longest = corpus.options.character_grams or longest
    return corpus.character_bag(range(min(shortest, longest), longest + 1))


def text_scores(data: Dataset, memory: Memory) -> Iterator[Column | Evidence | Notice | Finding]:
    yield from _joined_scores(data, memory)
    singles = sources(data, memory).singles
    for corpus in singles[:MAX_SINGLES] if len(singles) > 1 else ():
        yield from _word_score(corpus, _word_bag(corpus))
        yield from _plain_score(corpus, "character", _character_bag(corpus))


def _word_score(corpus: Corpus, bag: Bag) -> Iterator[Evidence]:
    return _plain_score(corpus, "word", bag, corpus.spell(corpus.tokens(), bag))


def _plain_score(
    corpus: Corpus, kind: str, bag: Bag, terms: Terms | None = None
) -> Iterator[Evidence]:
    name = corpus.name
    if len(bag.vocabulary.keys):
        about = f"A linear score over the TF-IDF of the {kind} n-grams of {name}"
        yield Evidence(f"{kind}_score({name})", about, bag.vectors(), SCORE, terms, corpus.inputs)


@over("joined")
def _joined_scores(corpus: Corpus) -> Iterator[Evidence]:
    yield from _word_score(corpus, corpus.shared(_word_bag))
    name, characters = corpus.name, corpus.shared(_character_bag)
    yield from _plain_score(corpus, "character", characters)
    words = corpus.bag("single tokens", corpus.tokens().symbols())
    about = "A linear score, weighted by naive Bayes, over the"
    if len(words.vocabulary.keys):
        matrix = words.known(unit_rows(words.counts.matrix.sqrt()))
        encoder = LinearScore(6, bayes=True, steps=SCORE.steps)
        yield Evidence(f"word_bayes({name})", f"{about} words of {name}", matrix, encoder)
    if len(characters.vocabulary.keys):
        yield Evidence(
            f"character_bayes({name})",
            f"{about} character n-grams of {name}; or its part for or against a high target",
            _pivoted(characters),
            TwoSidedScore(6, bayes=True, steps=SCORE.steps),
        )


def _pivoted(bag: Bag) -> Matrix:
    """Presence, scaled only halfway to unit length, so that more evidence counts for more."""
    presence = bag.presence()
    usual = np.float32(bag.vocabulary.frequencies.sum() / bag.vocabulary.texts)
    return bag.known(divide_rows(presence, np.sqrt(np.sqrt(usual * row_sums(presence)))))


def text_context(data: Dataset, memory: Memory) -> Iterator[Evidence]:
    """Score text with the other columns, so that words get weight only for what they add."""
    others = usable(data, "category", "number")[:MAX_CONTEXT]
    for corpus in sources(data, memory).joined:
        bags = corpus.shared(_word_bag), corpus.shared(_character_bag)
        parts = [bag.vectors() * 0.7 for bag in bags]
        if "text_sentiment" in memory.settings.families():
            parts.append(corpus.shared(sentiments) * 0.7)
        matrix = side_by_side(*parts, *_context(data, corpus, others))
        if matrix.shape[1]:
            about = f"One linear score over {corpus.name}, its sentiment and the other columns"
            yield Evidence(
                f"context_score({corpus.name})",
                about,
                matrix,
                LinearScore(3, steps=20),
                inputs=[*corpus.inputs, *others],
            )


def _context(data: Dataset, corpus: Corpus, names: list[str]) -> Iterator[Matrix]:
    """Yield each category's levels, and each number as steps at its quantiles."""
    for name in names:
        column = data[name]
        if data.kinds[name] == "number":
            values = column.cast(pl.Float64).to_numpy()
            edges = corpus.learn(f"edges of {name}", _edges, values)
            yield np.column_stack([values[:, None] > edges, np.isnan(values)]) * np.float32(0.25)
        else:
            rows = np.arange(data.rows, dtype=np.uint32)
            levels = Symbols(hash_words(column.fill_null("")), rows, data.rows)
            bag = corpus.bag(f"levels of {name}", levels)
            yield bag.known(bag.presence()) * 0.5


def _edges(values: Floats) -> Floats:
    present = np.sort(values[~np.isnan(values)])
    places = np.arange(1, CONTEXT_BINS) * len(present) // CONTEXT_BINS
    return np.unique(present[places]) if len(present) else present
