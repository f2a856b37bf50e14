"""Which text columns are read alone, which joined, and which as pairs."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import wraps
from itertools import combinations
from operator import attrgetter
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from ..dataset import Dataset
from ..family import Column, Evidence, Family, Memory
from ..notices import Notice
from .corpus import CLOSE_READING, Corpus
from .tokens import WORD

Pair: TypeAlias = tuple[str, str]
Recipe: TypeAlias = Callable[[Corpus], Iterable[Column | Evidence]]

#: Rows and columns looked at to tell how columns are related.
SAMPLE_ROWS = 400
MAX_COMPARED = 20
#: Two columns are twins where this share of their rows start alike, over this many characters.
TWIN_SHARE = 0.9
TWIN_START = 100
#: How much more a pair's texts must share than texts of different rows, in Jaccard similarity.
PAIR_MARGIN = 0.15
NUMBERED_PAIR_MARGIN = 0.04
_NUMBERING = re.compile(r"(?i)(\d+|[\W_]([abxy]|left|right))$")


@dataclass(frozen=True)
class Sources:
    """A table's corpora.

    Attributes:
        singles: The columns that are in no pair. Twins make one.
        joined: All of those as one text; empty where there are none.
        notices: What the user has yet to be told.
    """

    singles: list[Corpus]
    joined: list[Corpus]
    pairs: list[Corpus]
    notices: list[Notice]

    @property
    def wholes(self) -> list[Corpus]:
        """Every text once."""
        return self.joined + self.pairs


def sources(data: Dataset, memory: Memory) -> Sources:
    # Keyed by the memory, since corpora cached by a failed build hold that build's settings.
    return data.shared(("text sources", id(memory)), _gather, data, memory)


def over(kind: Literal["singles", "joined", "pairs", "wholes"]) -> Callable[[Recipe], Family]:
    """Turn a function of one corpus into a family, whose features have that corpus's inputs.

    The first such family to run also yields the notices.
    """

    def decorate(recipe: Recipe) -> Family:
        @wraps(recipe)
        def family(data: Dataset, memory: Memory) -> Iterator[Column | Evidence | Notice]:
            found = sources(data, memory)
            while found.notices:
                yield found.notices.pop(0)
            for corpus in attrgetter(kind)(found):
                yield from (replace(item, inputs=corpus.inputs) for item in recipe(corpus))

        return family

    return decorate


def _gather(data: Dataset, memory: Memory) -> Sources:
    options = memory.settings.text
    names = data.columns("text")
    texts = {name: data[name].fill_null("").str.head(options.max_characters) for name in names}
    twins, found = memory.learn("related texts", _relate, texts, data.pairs, options.find_pairs)
    pairs = [*data.pairs, *found]
    apart = {name for pair in pairs for name in pair if not options.pair_sides}
    alone = {name: texts[name] for name in names if name not in apart}
    for first, second in twins:
        twin = alone.pop(second)
        alone[first] = alone[first].zip_with(alone[first] == twin, alone[first] + "\n" + twin)
    inputs = {name: (name, *(b for a, b in twins if a == name)) for name in alone}
    singles = [Corpus(name, (name,), inputs[name], alone[name], memory) for name in alone]
    joined = singles
    if len(singles) > 1:
        written = pl.DataFrame(list(alone.values())).select(pl.concat_str(pl.all(), separator="\n"))
        joined = [
            Corpus("all text", tuple(alone), sum(inputs.values(), ()), written.to_series(), memory)
        ]
    notices = [
        Notice(
            f"{first!r} and {second!r} look like a pair of texts, so they are compared and their "
            "order is ignored. Set `features.text.find_pairs = false` to read them apart."
        )
        for first, second in found
    ]
    return Sources(singles, joined, [_pair(pair, texts, memory) for pair in pairs], notices)


def _pair(pair: Pair, texts: dict[str, pl.Series], memory: Memory) -> Corpus:
    both = pl.concat([texts[name] for name in pair])
    places = (both.rank("dense") - 1).to_numpy().astype(np.int32).reshape(2, -1)
    sides = places.min(axis=0), places.max(axis=0)
    return Corpus(", ".join(pair), tuple(pair), tuple(pair), both.unique().sort(), memory, sides)


def _relate(
    texts: dict[str, pl.Series], declared: list[Pair], find_pairs: bool
) -> tuple[list[Pair], list[Pair]]:
    """Return the twins, each a column and its near copy, and the pairs that nobody declared."""
    taken = {name for pair in declared for name in pair}
    samples = {
        name: texts[name].gather_every(len(texts[name]) // SAMPLE_ROWS + 1).str.head(CLOSE_READING)
        for name in [name for name in texts if name not in taken][:MAX_COMPARED]
    }
    twins: list[Pair] = []
    pairs: list[Pair] = []
    for first, second in combinations(samples, 2):
        one, other = samples[first], samples[second]
        filled = (one != "") | (other != "")
        one, other = one.filter(filled), other.filter(filled)
        if taken & {first, second} or one.is_empty():
            continue
        if (one.str.head(TWIN_START) == other.str.head(TWIN_START)).sum() >= TWIN_SHARE * len(one):
            twins.append((first, second))
        elif find_pairs and _is_pair(one, other):
            pairs.append((first, second))
        else:
            continue
        taken |= {first, second}
    return twins, pairs


def _is_pair(one: pl.Series, other: pl.Series) -> bool:
    """Whether two columns are of one length, and a row's texts share more words than chance."""
    shorter, longer = sorted(texts.str.len_chars().sum() for texts in (one, other))
    if 5 * shorter < 4 * longer:
        return False
    first, second = (
        [set(words) for words in texts.str.to_lowercase().str.extract_all(WORD).to_list()]
        for texts in (one, other)
    )
    half = len(second) // 2
    excess = _jaccard(first, second) - _jaccard(first, second[half:] + second[:half])
    numbered = _NUMBERING.sub("", one.name) == _NUMBERING.sub("", other.name)
    return excess > (NUMBERED_PAIR_MARGIN if numbered else PAIR_MARGIN)


def _jaccard(first: list[set[str]], second: list[set[str]]) -> float:
    shares = [len(a & b) / max(len(a | b), 1) for a, b in zip(first, second, strict=True)]
    return float(np.mean(shares))
