"""One body of text, and everything that several families derive from it."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
import Stemmer

from .._utils.arrays import Array, Ints, Matrix
from ..family import Memory
from ..settings import Form, TextOptions
from .grams import TEXT_BITS, Bag, Counts, Vocabulary, count_grams, mix
from .tokens import (
    MARK,
    UNSPACED,
    WORD,
    Symbols,
    Tokens,
    is_ascii,
    normalise,
    remove_words,
    split,
    split_characters,
)

Result = TypeVar("Result")

#: Characters of a text that are read one at a time: for n-grams, edit distances and sentiment.
CLOSE_READING = 1_000
#: N-grams counted at once, which bounds memory, and the texts that they must leave room for.
MAX_GRAMS = 20_000_000
MIN_ROOM = 25_000


@dataclass(frozen=True)
class Corpus:
    """A column, several columns joined, or a pair of columns.

    Attributes:
        inputs: The columns that the texts come from: `columns`, and any near copies of them.
        written: The texts, with no nulls. A pair's are distinct and sorted, so that nothing
            learned from them tells how often one recurs or on which side it stands.
        sides: For a pair, each row's two positions in `written`, the lower first.
    """

    name: str
    columns: tuple[str, ...]
    inputs: tuple[str, ...]
    written: pl.Series
    memory: Memory
    sides: tuple[Ints, ...] = ()
    _shared: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def options(self) -> TextOptions:
        return self.memory.settings.text

    def learn(self, key: str, fit: Callable[..., Result], *arguments: Any) -> Result:
        kind = "pair" if self.sides else "text"
        return self.memory.learn((kind, key, *self.columns), fit, *arguments)

    def shared(self, compute: Callable[..., Result], *arguments: Hashable) -> Result:
        """Return `compute(self, *arguments)`, computed once."""
        if (compute, arguments) not in self._shared:
            self._shared[compute, arguments] = compute(self, *arguments)
        return cast(Result, self._shared[compute, arguments])

    def by_row(self, values: Matrix) -> Matrix:
        """Turn values for each text into values for each row: a pair gets the mean of two."""
        return (values[self.sides[0]] + values[self.sides[1]]) * 0.5 if self.sides else values

    @cached_property
    def normal(self) -> pl.Series:
        texts = normalise(self.written, self.options.lowercase)
        return remove_words(texts, self.options.stop_words)

    @cached_property
    def unspaced(self) -> bool:
        """Whether the training texts are largely in a script such as Chinese."""

        def is_unspaced() -> bool:
            if is_ascii(self.normal):
                return False
            letters = self.normal.str.count_matches(f"[{UNSPACED}]").sum()
            return bool(5 * letters > self.normal.str.len_chars().sum())

        return self.learn("unspaced", is_unspaced)

    def tokens(self, form: Form | None = None) -> Tokens:
        """Words and, unless switched off, marks."""
        return self.shared(_tokens, form or self.options.form)

    def words(self, form: Form | None = None) -> Tokens:
        return self.shared(_words, form or self.options.form)

    def content(self) -> Tokens:
        """Words that are not stop words."""
        return self.shared(_content)

    def bag(self, key: str, symbols: Symbols, lengths: range = range(1, 2)) -> Bag:
        """Count n-grams, with a vocabulary that is learned under `key`."""
        expected = len(symbols.codes) * len(lengths) * max(MIN_ROOM / symbols.texts, 1)
        counts = count_grams(symbols, lengths, self.learn(f"{key} share", _share, expected))
        cuts = self.options.min_texts, self.options.max_share, self.options.max_terms
        return Bag(counts, self.learn(key, Vocabulary.fit, counts, *cuts))

    def character_bag(self, lengths: range) -> Bag:
        texts = self.normal.str.head(CLOSE_READING)
        if not self.options.punctuation:
            texts = texts.str.replace_all(MARK, "")
        return self.bag(f"characters {lengths}", split_characters(texts), lengths)

    @property
    def word_grams(self) -> range:
        return range(1, self.options.word_grams + 1)

    def spell(self, tokens: Tokens, bag: Bag, columns: Ints | slice = slice(None)) -> "Terms":
        """Spell some columns of the vocabulary of a bag of these tokens."""
        keys = bag.vocabulary.keys[columns]
        return Terms(tokens, self.word_grams, bag.counts, keys, "" if self.unspaced else " ")


@dataclass(frozen=True)
class Terms(Sequence[str]):
    """The spellings of n-grams. Few are wanted, so each is sought in a text that holds it."""

    tokens: Tokens
    lengths: range
    counts: Counts
    keys: Array
    separator: str

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, column: Any) -> Any:
        tokens, key = self.tokens, self.keys[column]
        text = self.counts.holders[np.searchsorted(self.counts.keys, key)]
        first, stop = np.searchsorted(
            tokens.owners, np.array([text, text + 1], tokens.owners.dtype)
        )
        places = tokens.places[first:stop]
        hashes = np.ones(len(places), np.uint64)
        for length in self.lengths:
            codes = tokens.hashes[places[length - 1 :]]
            hashes = mix(hashes[: len(codes)], codes)
            for start in np.flatnonzero(hashes >> TEXT_BITS == key)[:1]:
                return self.separator.join(tokens.words[p] for p in places[start : start + length])
        raise IndexError(column)


def _share(grams: float) -> float:
    return MAX_GRAMS / max(grams, MAX_GRAMS)


def _tokens(corpus: Corpus, form: Form) -> Tokens:
    if form == "raw":
        return split(corpus.normal, f"{WORD}|{MARK}" if corpus.options.punctuation else WORD)
    raw = corpus.tokens("raw")
    respell = _stems if form == "stem" else _lemmas
    # Both libraries raise for a language that they lack, such as Chinese, which needs neither.
    with suppress(KeyError, ValueError):
        return raw.respell(respell(raw.words, corpus.options.language))
    return raw


def _stems(words: list[str], language: str) -> list[str]:
    return list(Stemmer.Stemmer(language, 0).stemWords(words))


def _lemmas(words: list[str], language: str) -> list[str]:
    """By the dictionary alone: guessing at unknown words costs several times as much."""
    from simplemma.strategies import DictionaryLookupStrategy

    lookup = DictionaryLookupStrategy()
    return [lookup.get_lemma(word, language) or word for word in words]


def _words(corpus: Corpus, form: Form) -> Tokens:
    spellings = pl.Series(corpus.tokens("raw").words, dtype=pl.String)
    return corpus.tokens(form).keep(spellings.str.contains(r"^\w"))


def _content(corpus: Corpus) -> Tokens:
    stop = set(corpus.memory.learn("stop words", _stop_words, corpus.options.language))
    return corpus.words().keep(word.lower() not in stop for word in corpus.tokens("raw").words)


def _stop_words(language: str) -> list[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return sorted(ENGLISH_STOP_WORDS) if language == "en" else []
