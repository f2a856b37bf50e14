"""Counts and TF-IDF of n-grams, by one sort of their hashes.

Columns are in the order of the hashes, so that a row sums in the same order in any batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..archive import storable
from ..arrays import Array, Floats, Ints, Matrix
from .tokens import Characters, Tokens

#: A sort key holds an n-gram's hash above the number of its text. Forty bits of hash confuse
#: about one pair among a million n-grams.
TEXT_BITS = np.uint64(24)
_TEXT_MASK = (np.uint64(1) << TEXT_BITS) - np.uint64(1)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Counts:
    """A CSR matrix of shape (texts, keys), over the n-grams that these texts hold."""

    matrix: Matrix
    keys: Array


def mix(hashes: Array, codes: Array) -> Array:
    """Extend each hash by one more symbol."""
    mixed = hashes >> np.uint64(29)
    mixed ^= hashes
    mixed += codes
    mixed *= _MIXER
    return np.asarray(mixed)


def hash_grams(
    symbols: Tokens | Characters, shortest: int, longest: int
) -> Iterator[tuple[int, Array, Array]]:
    """Yield each length, the hash of the n-gram at each position, and whether it is in one text."""
    hashes = np.ones(len(symbols.codes), np.uint64)
    for length in range(1, longest + 1):
        codes = symbols.codes[length - 1 :]
        hashes = mix(hashes[: len(codes)], codes)
        if length >= shortest:
            yield length, hashes, symbols.owners[: len(codes)] == symbols.owners[length - 1 :]


def count_grams(
    symbols: Tokens | Characters, shortest: int, longest: int, share: float = 1.0
) -> Counts:
    """Count n-grams. Of all but the shortest, keep a `share` that is the same for any text."""
    entries = []
    for length, hashes, whole in hash_grams(symbols, shortest, longest):
        if share < 1 and length > shortest:
            whole &= hashes < np.uint64(share * 2.0**64)
        entries.append(sort_keys(hashes, symbols.owners[: len(hashes)])[whole])
    return tally(np.concatenate(entries), symbols.texts)


def sort_keys(hashes: Array, owners: Ints) -> Array:
    return np.asarray(hashes & ~_TEXT_MASK | owners)


def tally(entries: Array, texts: int) -> Counts:
    """Count the results of `sort_keys`, which are overwritten."""
    entries.sort()
    owners = (entries & _TEXT_MASK).astype(np.int32)
    entries >>= TEXT_BITS
    is_first = np.ones(len(entries) + 1, bool)
    np.not_equal(entries[1:], entries[:-1], out=is_first[1:-1])
    starts = np.flatnonzero(is_first).astype(np.int32)
    ones = np.ones(len(owners), np.float32)
    matrix = sparse.csc_array((ones, owners, starts), shape=(texts, len(starts) - 1)).tocsr()
    matrix.sum_duplicates()
    return Counts(matrix, entries[starts[:-1]])


@storable
@dataclass(frozen=True)
class Vocabulary:
    """The n-grams kept from `texts` training texts, and the number of texts that held each."""

    keys: Array
    frequencies: Ints
    texts: int

    @classmethod
    def fit(cls, counts: Counts, least: int, share: float, most: int) -> "Vocabulary":
        """Keep the `most` frequent of those in at `least` so many texts and at most a `share`."""
        texts = counts.matrix.shape[0]
        frequencies = np.bincount(counts.matrix.indices, minlength=len(counts.keys))
        kept = np.flatnonzero((frequencies >= least) & (frequencies <= share * texts))
        kept = np.sort(kept[np.argsort(-frequencies[kept], kind="stable")[:most]])
        return cls(counts.keys[kept], frequencies[kept].astype(np.int32), texts)

    def find(self, keys: Array) -> Ints:
        """Return each key's column, or -1."""
        places = np.searchsorted(self.keys, keys)
        known = places < len(self.keys)
        known[known] = self.keys[places[known]] == keys[known]
        return np.where(known, places, -1).astype(np.int32)

    def rarity(self, keys: Array) -> Floats:
        """The smoothed inverse document frequency, with an unknown key seen once."""
        places = self.find(keys)
        frequencies = np.ones(len(keys))
        frequencies[places >= 0] = self.frequencies[places[places >= 0]]
        return np.asarray(1 + np.log((1 + self.texts) / (1 + frequencies)), np.float32)

    def select(self, counts: Counts) -> Matrix:
        """Return the counts in this vocabulary's columns."""
        matrix = counts.matrix
        columns = self.find(counts.keys)[matrix.indices]
        shape = matrix.shape[0], len(self.keys)
        unknown = np.flatnonzero(columns < 0)
        starts = matrix.indptr - np.searchsorted(unknown, matrix.indptr).astype(np.int32)
        known = columns >= 0
        return sparse.csr_array((matrix.data[known], columns[known], starts), shape=shape)


def refill(matrix: Matrix, values: Floats) -> Matrix:
    """The same CSR pattern with other values."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_sums(matrix: Matrix) -> Floats:
    return np.asarray(matrix @ np.ones(matrix.shape[1], np.float32))


def unit_rows(matrix: Matrix) -> Matrix:
    """Scale each CSR row to length 1."""
    lengths = np.sqrt(row_sums(refill(matrix, matrix.data**2)))
    return refill(matrix, matrix.data / np.repeat(lengths, np.diff(matrix.indptr)))


def tfidf(counts: Counts, vocabulary: Vocabulary) -> Counts:
    """Weigh by sublinear TF-IDF, with rows of unit length."""
    matrix = counts.matrix
    values = (1 + np.log(matrix.data)) * vocabulary.rarity(counts.keys)[matrix.indices]
    return Counts(unit_rows(refill(matrix, values)), counts.keys)
