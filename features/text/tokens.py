"""Texts as runs of tokens. Whatever is done to a word is done once, to the list of spellings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b

import numpy as np
import polars as pl

from .._utils.arrays import Array, Ints

#: Scripts written without spaces. Each character is a token, and n-grams stand in for words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{UNSPACED}]]"
WORD = rf"[{UNSPACED}]|{_LETTER}+(?:'{_LETTER}+)?"
MARK = r"[^\w\s]"


@dataclass(frozen=True)
class Symbols:
    """The symbols of `texts` texts, end to end.

    Attributes:
        codes: A number for each symbol that does not depend on the other texts.
        owners: Each symbol's text, in ascending order.
    """

    codes: Array
    owners: Ints
    texts: int


@dataclass(frozen=True)
class Tokens:
    """The tokens of `texts` texts, end to end.

    Attributes:
        words: The spellings, which may repeat once stemmed.
        hashes: One for each of `words`.
        places: Each token's position in `words`.
        owners: Each token's text, in ascending order.
    """

    words: list[str]
    hashes: Array
    places: Ints
    owners: Ints
    texts: int

    def respell(self, words: list[str]) -> "Tokens":
        return replace(self, words=words, hashes=hash_words(words))

    def symbols(self) -> Symbols:
        return Symbols(self.hashes[self.places], self.owners, self.texts)

    def keep(self, wanted: Iterable[bool]) -> "Tokens":
        """Keep the tokens whose entry of `words` is wanted."""
        kept = np.fromiter(wanted, bool)[self.places]
        return replace(self, places=self.places[kept], owners=self.owners[kept])


def hash_words(words: Iterable[str]) -> Array:
    digests = b"".join(blake2b(word.encode(), digest_size=8).digest() for word in words)
    return np.frombuffer(digests, "<u8")


def is_ascii(texts: pl.Series) -> bool:
    return texts.str.len_bytes().equals(texts.str.len_chars())


def normalise(texts: pl.Series, lowercase: bool) -> pl.Series:
    """Give full-width letters, ligatures and apostrophes one spelling."""
    if not is_ascii(texts):
        texts = texts.str.normalize("NFKC").str.replace_all("’", "'", literal=True)
    return texts.str.to_lowercase() if lowercase else texts


def remove_words(texts: pl.Series, words: Sequence[str]) -> pl.Series:
    """Remove whole words or phrases, in any case, and in unspaced scripts wherever they stand."""
    if not words:
        return texts
    phrases = normalise(pl.Series(sorted(words, key=len, reverse=True)), lowercase=False)
    # Fences stand in for `\b`, which sees no boundary between a Latin word and a Chinese one.
    texts, phrases = (part.str.replace_all(WORD, "\0$0\0") for part in (texts, phrases))
    pattern = "(?i)" + "|".join(phrases.filter(phrases != "").str.escape_regex())
    return texts.str.replace_all(pattern, "").str.replace_all("\0", "", literal=True)


def split(texts: pl.Series, pattern: str) -> Tokens:
    """Take each match of a regular expression as a token."""
    lists = texts.str.extract_all(pattern)
    tokens = lists.explode(empty_as_null=False)
    words = tokens.unique().sort()
    places = tokens.cast(pl.Enum(words)).to_physical().to_numpy()
    spellings = words.to_list()
    return Tokens(spellings, hash_words(spellings), places, _owners(lists.list.len()), len(texts))


def split_characters(texts: pl.Series) -> Symbols:
    """Split into code points, with a space at either end to mark the first and last word."""
    padded = " " + texts + " "
    codes = np.frombuffer(padded.str.join().item().encode("utf-32-le"), "<u4")
    return Symbols(codes, _owners(padded.str.len_chars()), len(texts))


def runs(starts: Ints, lengths: Ints) -> Ints:
    """Join the ranges that have these starts and lengths."""
    shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(np.arange(len(shifts)) + shifts)


def _owners(lengths: pl.Series) -> Ints:
    return np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths.to_numpy())
