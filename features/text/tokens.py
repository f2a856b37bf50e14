"""Texts as runs of words. Whatever is done to a word is done once, to the list of distinct ones."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b

import numpy as np
import polars as pl

from ..arrays import Array, Ints, Mask

#: Scripts written without spaces. Each character is a token, and n-grams stand in for words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{UNSPACED}]]"
_WORD = rf"[{UNSPACED}]|{_LETTER}+(?:'{_LETTER}+)?"


@dataclass(frozen=True)
class Tokens:
    """The tokens of `texts` texts, end to end.

    Attributes:
        words: The spellings, which may repeat once stemmed.
        places: Each token's position in `words`.
        owners: Each token's text, in ascending order.
    """

    words: list[str]
    places: Ints
    owners: Ints
    texts: int

    @cached_property
    def codes(self) -> Array:
        """A number for each token that depends on its spelling alone."""
        return hash_words(self.words)[self.places]

    def keep(self, wanted: Iterable[bool] | Mask) -> "Tokens":
        """Keep the tokens whose entry of `words` is wanted."""
        kept = np.fromiter(wanted, bool)[self.places]
        return replace(self, places=self.places[kept], owners=self.owners[kept])

    def spell(self, start: int, length: int) -> str:
        return " ".join(self.words[place] for place in self.places[start : start + length])


@dataclass(frozen=True)
class Characters:
    """The code points of `texts` texts, end to end, laid out like `Tokens`."""

    codes: Array
    owners: Ints
    texts: int

    def spell(self, start: int, length: int) -> str:
        return "".join(map(chr, self.codes[start : start + length]))


def hash_words(words: Iterable[str]) -> Array:
    digests = b"".join(blake2b(word.encode(), digest_size=8).digest() for word in words)
    return np.frombuffer(digests, "<u8")


def normalise(texts: pl.Series, lowercase: bool) -> pl.Series:
    """Give full-width letters, ligatures and apostrophes one spelling."""
    texts = texts.str.normalize("NFKC").str.replace_all("’", "'", literal=True)
    return texts.str.to_lowercase() if lowercase else texts


def split_words(texts: pl.Series) -> Tokens:
    """Split into words, and marks of one character each."""
    lists = texts.str.extract_all(rf"{_WORD}|[^\w\s]")
    tokens = lists.explode(empty_as_null=False)
    words = tokens.unique().sort()
    places = tokens.cast(pl.Enum(words)).to_physical().to_numpy()
    return Tokens(words.to_list(), places, _owners(lists.list.len()), len(texts))


def split_characters(texts: pl.Series) -> Characters:
    """Split into characters, with a space at either end to mark the first and last word."""
    padded = " " + texts + " "
    codes = np.frombuffer(padded.str.join().item().encode("utf-32-le"), "<u4")
    return Characters(codes, _owners(padded.str.len_chars()), len(texts))


def _owners(lengths: pl.Series) -> Ints:
    return np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths.to_numpy())
