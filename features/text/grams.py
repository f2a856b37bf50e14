"""Counts and TF-IDF of n-grams, by one sort of their hashes.

Columns are in the order of the hashes, so that a row sums in the same order in any batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._utils.arrays import Array, Floats, Ints, Mask, Matrix
from ..errors import InputError
from .tokens import Symbols

#: An entry holds an n-gram's key above the number of its text. Keys of forty bits confuse about
#: one pair among a million n-grams.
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


def word_keys(codes: Array) -> Array:
    """The keys under which single symbols are counted."""
    return mix(np.ones(len(codes), np.uint64), codes) >> TEXT_BITS


def hash_grams(symbols: Symbols, lengths: range) -> Iterator[tuple[int, Array, Mask]]:
    """Yield each length, the hash of the n-gram at each position, and whether it is in one text."""
    hashes = np.ones(len(symbols.codes), np.uint64)
    for length in range(1, lengths.stop):
        codes = symbols.codes[length - 1 :]
        hashes = mix(hashes[: len(codes)], codes)
        if length in lengths:
            yield length, hashes, symbols.owners[: len(codes)] == symbols.owners[length - 1 :]


def count_grams(symbols: Symbols, lengths: range = range(1, 2), share: float = 1.0) -> Counts:
    """Count n-grams. Of those longer than one symbol keep a `share`, chosen by their hashes."""
    if symbols.texts > _TEXT_MASK:
        raise InputError(
            f"{symbols.texts:,} texts are more than the {_TEXT_MASK:,} that can be read at once. "
            "Train on a sample of the rows."
        )
    return _tally(np.concatenate(list(_entries(symbols, lengths, share))), symbols.texts)


def _entries(symbols: Symbols, lengths: range, share: float) -> Iterator[Array]:
    for length, hashes, kept in hash_grams(symbols, lengths):
        if share < 1 and length > 1:
            kept &= hashes < np.uint64(share * 2.0**64)
        entries = hashes[kept]
        entries &= ~_TEXT_MASK
        entries |= symbols.owners[: len(hashes)][kept]
        yield entries


def _tally(entries: Array, texts: int) -> Counts:
    entries.sort()
    owners = entries.astype(np.int32)
    owners &= int(_TEXT_MASK)
    entries >>= TEXT_BITS
    is_first = np.ones(len(entries) + 1, bool)
    np.not_equal(entries[1:], entries[:-1], out=is_first[1:-1])
    starts = np.flatnonzero(is_first).astype(np.int32)
    ones = np.ones(len(owners), np.float32)
    matrix = sparse.csc_array((ones, owners, starts), shape=(texts, len(starts) - 1)).tocsr()
    matrix.sum_duplicates()
    return Counts(matrix, entries[starts[:-1]])


def find(known: Array, keys: Array) -> Ints:
    """Return each key's position among sorted `known` ones, or -1."""
    places = np.searchsorted(known, keys)
    found = places < len(known)
    found[found] = known[places[found]] == keys[found]
    return np.where(found, places, -1).astype(np.int32)


@dataclass(frozen=True)
class Vocabulary:
    """The n-grams kept from `texts` training texts, and the number of texts that held each.

    Attributes:
        ubiquitous: The keys that were cut for being in too many texts.
    """

    keys: Array
    frequencies: Ints
    ubiquitous: Array
    texts: int

    @classmethod
    def fit(cls, counts: Counts, least: int, share: float, most: int) -> "Vocabulary":
        """Keep the `most` commonest n-grams, of those in from `least` to a `share` of texts."""
        texts = counts.matrix.shape[0]
        frequencies = np.bincount(counts.matrix.indices, minlength=len(counts.keys))
        common = frequencies > share * texts
        kept = np.flatnonzero((frequencies >= least) & ~common)
        kept = np.sort(kept[np.argsort(-frequencies[kept], kind="stable")[:most]])
        return cls(
            counts.keys[kept], frequencies[kept].astype(np.int32), counts.keys[common], texts
        )

    def rarity(self, keys: Array) -> Floats:
        """The smoothed inverse document frequency, with an unknown key seen once."""
        places = find(self.keys, keys)
        frequencies = np.where(find(self.ubiquitous, keys) < 0, 1, self.texts)
        frequencies[places >= 0] = self.frequencies[places[places >= 0]]
        return np.asarray(1 + np.log((1 + self.texts) / (1 + frequencies)), np.float32)


@dataclass(frozen=True)
class Bag:
    """Some texts' n-grams, and the training vocabulary.

    Its matrices keep a column for unknown n-grams too, which count when two texts are compared,
    until they pass through `known`.
    """

    counts: Counts
    vocabulary: Vocabulary

    def presence(self) -> Matrix:
        return refill(self.counts.matrix, np.ones_like(self.counts.matrix.data))

    def rarities(self) -> Matrix:
        matrix = self.counts.matrix
        return refill(matrix, self.vocabulary.rarity(self.counts.keys)[matrix.indices])

    def tfidf(self) -> Matrix:
        """Sublinear TF-IDF, with rows of unit length."""
        matrix = self.rarities()
        matrix.data *= 1 + np.log(self.counts.matrix.data)
        return unit_rows(matrix)

    def known(self, matrix: Matrix) -> Matrix:
        """Move one of this bag's matrices to the vocabulary's columns."""
        columns = find(self.vocabulary.keys, self.counts.keys)[matrix.indices]
        kept = columns >= 0
        dropped = np.searchsorted(np.flatnonzero(~kept), matrix.indptr).astype(np.int32)
        shape = matrix.shape[0], len(self.vocabulary.keys)
        return sparse.csr_array((matrix.data[kept], columns[kept], matrix.indptr - dropped), shape)

    def vectors(self) -> Matrix:
        return self.known(self.tfidf())


def refill(matrix: Matrix, values: Floats) -> Matrix:
    """The same CSR pattern with other values."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def row_sums(matrix: Matrix) -> Floats:
    return np.asarray(matrix @ np.ones(matrix.shape[1], np.float32))


def divide_rows(matrix: Matrix, divisors: Floats) -> Matrix:
    return refill(matrix, matrix.data / np.repeat(divisors, np.diff(matrix.indptr)))


def unit_rows(matrix: Matrix) -> Matrix:
    return divide_rows(matrix, np.sqrt(row_sums(refill(matrix, matrix.data**2))))


def side_by_side(*parts: Matrix) -> Matrix:
    """Join sparse or dense matrices of the same rows, as CSR."""
    return sparse.hstack([sparse.csr_array(part) for part in parts], "csr", np.float32)
