"""Which words of a pair's texts match, and what is left over on either side."""

from dataclasses import dataclass, replace

import numpy as np
from rapidfuzz.distance import JaroWinkler
from rapidfuzz.process import cpdist

from .._utils.arrays import Array, Floats, Ints, Mask
from .corpus import Corpus
from .grams import TEXT_BITS, Bag, find, mix, word_keys
from .tokens import Symbols, Tokens, runs

#: The leftover words of a text, rarest first, that are each compared with those of the other.
MAX_LEFTOVERS = 8
#: The Jaro-Winkler similarities at which two spellings start to count as one, and wholly do.
NEAR_SPELLING = (0.75, 0.9)
#: Patterns spell out words that are in about one text of 250 or more, and blank the others.
PATTERN_RARITY = 6.5


@dataclass(frozen=True)
class Side:
    """One text of every row, token by token.

    Attributes:
        matched: Whether the other text holds the word too.
        leftovers: Positions of the rarest tokens that are not matched, in order of row.
    """

    tokens: Tokens
    rarities: Floats
    matched: Mask
    leftovers: Ints


@dataclass(frozen=True)
class Alignment:
    """Both sides, and every combination of a row's leftovers as a position on each side."""

    sides: tuple[Side, Side]
    crossed: tuple[Ints, Ints]

    def missing(self) -> list[dict[str, Floats]]:
        """For each side, how much the other lacks, with near spellings forgiven."""
        words = np.array(self.sides[0].tokens.words, object)
        spellings = [
            words[side.tokens.places[positions]]
            for side, positions in zip(self.sides, self.crossed, strict=True)
        ]
        similarity = cpdist(*spellings, scorer=JaroWinkler.normalized_similarity)
        nearness = np.interp(similarity, NEAR_SPELLING, (0, 1))
        return [
            _missing(side, positions, nearness)
            for side, positions in zip(self.sides, self.crossed, strict=True)
        ]

    def swaps(self) -> Symbols:
        """One symbol for each word of one text with each word that may stand in for it."""
        first, second = (
            side.tokens.hashes[side.tokens.places[positions]]
            for side, positions in zip(self.sides, self.crossed, strict=True)
        )
        tokens = self.sides[0].tokens
        codes = mix(np.minimum(first, second), np.maximum(first, second))
        return Symbols(codes, tokens.owners[self.crossed[0]], tokens.texts)

    def patterns(self) -> Symbols:
        """The first sides and then the second, as texts whose words are marked matched or not.

        A rare word is replaced by its rarity, so that "best X in Y" is learned for any X and Y.
        """
        rows = self.sides[0].tokens.texts
        codes = np.concatenate([_pattern(side) for side in self.sides])
        owners = np.concatenate([self.sides[0].tokens.owners, self.sides[1].tokens.owners + rows])
        texts = np.tile(np.arange(2 * rows, dtype=np.uint32), 2)
        ends = np.searchsorted(owners, np.arange(2 * rows + 1))
        edges = np.concatenate([ends[1:], ends[:-1]])
        order = np.lexsort((texts, edges))
        edges, texts = edges[order], texts[order]
        return Symbols(np.insert(codes, edges, 0), np.insert(owners, edges, texts), 2 * rows)


def single_words(corpus: Corpus) -> Bag:
    return corpus.bag("words", corpus.words().symbols())


def align(corpus: Corpus) -> Alignment:
    words = corpus.words()
    keys = word_keys(words.hashes)
    rarities = corpus.shared(single_words).vocabulary.rarity(keys)
    both = [_gather(words, texts) for texts in corpus.sides]
    # With the row in the high bits, searches stay close to each other in memory.
    entries = [side.owners.astype(np.uint64) << 64 - TEXT_BITS | keys[side.places] for side in both]
    first, second = (
        _side(tokens, rarities[tokens.places], find(np.sort(others), own) >= 0)
        for tokens, own, others in zip(both, entries, entries[::-1], strict=True)
    )
    counts = np.bincount(second.tokens.owners[second.leftovers], minlength=second.tokens.texts)
    rows = first.tokens.owners[first.leftovers]
    partners = second.leftovers[runs((np.cumsum(counts) - counts)[rows], counts[rows])]
    return Alignment((first, second), (np.repeat(first.leftovers, counts[rows]), partners))


def _gather(tokens: Tokens, texts: Ints) -> Tokens:
    lengths = np.bincount(tokens.owners, minlength=tokens.texts)
    positions = runs((np.cumsum(lengths) - lengths)[texts], lengths[texts])
    owners = np.repeat(np.arange(len(texts), dtype=np.uint32), lengths[texts])
    return replace(tokens, places=tokens.places[positions], owners=owners, texts=len(texts))


def _side(tokens: Tokens, rarities: Floats, matched: Mask) -> Side:
    left = np.flatnonzero(~matched)
    owners = tokens.owners[left]
    left = left[np.argsort(owners * 64.0 - rarities[left], kind="stable")]
    ranks = np.arange(len(left)) - np.searchsorted(owners, owners)
    return Side(tokens, rarities, matched, left[ranks < MAX_LEFTOVERS])


def _missing(side: Side, positions: Ints, nearness: Floats) -> dict[str, Floats]:
    found = side.matched.astype(np.float64)
    np.maximum.at(found, positions, nearness)
    owners, rows = side.tokens.owners, side.tokens.texts
    weights = side.rarities.astype(np.float64) ** 2
    lacking = (1 - found) * weights
    total = np.bincount(owners, lacking, rows)
    rarest = np.zeros(rows)
    np.maximum.at(rarest, owners, lacking)
    return {
        "weight": np.sqrt(total),
        "rarity": np.sqrt(rarest),
        "share": total / (1 + np.bincount(owners, weights, rows)),
    }


def _pattern(side: Side) -> Array:
    tokens = side.tokens
    is_number = np.array([word[:1].isdigit() for word in tokens.words], bool)[tokens.places]
    blanks = (1 + side.rarities // 2 + 32 * is_number).astype(np.uint64)
    codes = np.where(side.rarities < PATTERN_RARITY, tokens.hashes[tokens.places], blanks)
    return np.asarray(codes * np.uint64(2) + side.matched)
