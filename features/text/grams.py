"""Counts and TF-IDF of n-grams, by one sort of their hashes.

Columns are in the order of the hashes, so that a row sums in the same order in any batch.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._utils.arrays import Array, Floats, Ints, Matrix
from .._utils.compiling import kernel
from ..errors import InputError
from .tokens import Symbols

#: An entry holds an n-gram's key above the number of its text. Keys of forty bits confuse about
#: one pair among a million n-grams.
TEXT_BITS = np.uint64(24)
_TEXT_MASK = (np.uint64(1) << TEXT_BITS) - np.uint64(1)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Counts:
    """A CSR matrix of shape (texts, keys), over the n-grams that these texts hold.

    Attributes:
        holders: For each key, the first text that holds it.
    """

    matrix: Matrix
    keys: Array
    holders: Ints


def mix(hashes: Any, codes: Any) -> Any:
    """Extend a hash, or each of an array of them, by one more symbol."""
    return (((hashes >> np.uint64(29)) ^ hashes) + codes) * _MIXER


_mix = kernel(mix)


def word_keys(codes: Array) -> Array:
    """The keys under which single symbols are counted."""
    return np.asarray(mix(np.ones(len(codes), np.uint64), codes) >> TEXT_BITS)


def count_grams(symbols: Symbols, lengths: range = range(1, 2), share: float = 1.0) -> Counts:
    """Count n-grams. Of those longer than one symbol keep a `share`, chosen by their hashes."""
    if symbols.texts > _TEXT_MASK:
        raise InputError(
            f"{symbols.texts:,} texts are more than the {_TEXT_MASK:,} that can be read at once. "
            "Train on a sample of the rows."
        )
    entries = np.empty(len(symbols.codes) * len(lengths) + 1, np.uint64)
    greatest = np.uint64(max(int(share * 2.0**64) - 1, 0))
    owners = symbols.owners.astype(np.uint32, copy=False)
    entries = entries[
        : _hash(symbols.codes, owners, lengths.start, lengths.stop, greatest, entries)
    ]
    entries.sort()
    ends = np.zeros(symbols.texts + 2, np.int32)
    width = _measure(entries, ends)
    np.cumsum(ends, out=ends)
    columns, counts = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32)
    keys, holders = np.empty(width, np.uint64), np.empty(width, np.int32)
    _tally(entries, ends, columns, counts, keys, holders)
    matrix = sparse.csr_array((counts, columns, ends[:-1]), shape=(symbols.texts, width))
    return Counts(matrix, keys, holders)


@kernel
def _hash(
    codes: Array, owners: Ints, shortest: int, stop: int, greatest: np.uint64, entries: Array
) -> int:
    """Write an entry for each n-gram that is kept, and return their number."""
    count = 0
    for start in range(len(codes)):
        hashed = np.uint64(1)
        for length in range(1, min(stop, len(codes) - start + 1)):
            if owners[start + length - 1] != owners[start]:
                break
            hashed = _mix(hashed, codes[start + length - 1])
            entries[count] = (hashed & ~_TEXT_MASK) | owners[start]
            count += (length >= shortest) & ((length == 1) | (hashed <= greatest))
    return count


@kernel
def _measure(entries: Array, sizes: Ints) -> int:
    """Count each text's keys, two places on in `sizes`, and return the number of keys."""
    width = 0
    for i, entry in enumerate(entries):
        sizes[np.int64(entry & _TEXT_MASK) + 2] += i == 0 or entry != entries[i - 1]
        width += i == 0 or entry >> TEXT_BITS != entries[i - 1] >> TEXT_BITS
    return width


@kernel
def _tally(
    entries: Array, ends: Ints, columns: Ints, counts: Floats, keys: Array, holders: Ints
) -> None:
    """Deal sorted entries to their rows. Each row's cursor is one place on in `ends`."""
    column = -1
    for i, entry in enumerate(entries):
        text = np.int64(entry & _TEXT_MASK)
        if i and entry == entries[i - 1]:
            counts[ends[text + 1] - 1] += 1
            continue
        if not i or entry >> TEXT_BITS != keys[column]:
            column += 1
            keys[column], holders[column] = entry >> TEXT_BITS, text
        columns[ends[text + 1]], counts[ends[text + 1]] = column, 1
        ends[text + 1] += 1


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
        return refill(matrix, self._rarity.take(matrix.indices))

    def tfidf(self) -> Matrix:
        """Sublinear TF-IDF, with rows of unit length."""
        matrix = self.rarities()
        matrix.data *= 1 + np.log(self.counts.matrix.data)
        return unit_rows(matrix)

    def known(self, matrix: Matrix) -> Matrix:
        """Move one of this bag's matrices to the vocabulary's columns."""
        ends, columns, values = map(np.empty_like, (matrix.indptr, matrix.indices, matrix.data))
        _move(matrix.indptr, matrix.indices, matrix.data, self._columns, ends, columns, values)
        shape = matrix.shape[0], len(self.vocabulary.keys)
        return sparse.csr_array((values[: ends[-1]], columns[: ends[-1]], ends), shape)

    @cached_property
    def _rarity(self) -> Floats:
        return self.vocabulary.rarity(self.counts.keys)

    @cached_property
    def _columns(self) -> Ints:
        return find(self.vocabulary.keys, self.counts.keys)

    def vectors(self) -> Matrix:
        return self.known(self.tfidf())


@kernel
def _move(
    old_ends: Ints,
    old_columns: Ints,
    old_values: Floats,
    places: Ints,
    ends: Ints,
    columns: Ints,
    values: Floats,
) -> None:
    """Copy a CSR matrix with each column in its new place, less those whose place is -1."""
    count = ends[0] = 0
    for row in range(len(ends) - 1):
        for entry in range(old_ends[row], old_ends[row + 1]):
            columns[count], values[count] = places[old_columns[entry]], old_values[entry]
            count += columns[count] >= 0
        ends[row + 1] = count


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
