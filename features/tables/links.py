"""How the other tables hang from the main one, and the keys and times a user left unsaid."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import islice, product

import polars as pl

from ..errors import InputError
from .cells import as_keys, examples, sample
from .names import loosen, names_id, names_time
from .reading import Raw
from .schema import Schema
from .specs import KeySpec


@dataclass(frozen=True)
class Link:
    """An event table or a lookup.

    Attributes:
        parent: The table it hangs from; None for the main one.
        parent_key: The key's column in that table.
        key: The key's column in this one.
        cutoff: A column of the main table, stated for this table or passed down to it.
        rows: A lookup's own rows, ready to join; None for an event table.
    """

    name: str
    parent: str | None
    parent_key: str
    key: str
    schema: Schema
    time: str | None = None
    cutoff: str | None = None
    rows: pl.DataFrame | None = None

    @property
    def is_lookup(self) -> bool:
        return self.rows is not None


def find_key(
    given: str | KeySpec | None, parent: Raw, child: Raw, is_lookup: bool, barred: set[str]
) -> tuple[str, str]:
    """The key's column in the parent and in the child. An inferred one is not among `barred`."""
    if given is not None:
        above, below = (given, given) if isinstance(given, str) else (given.parent, given.child)
        cure = "If the tables name it differently, write key = { parent = ..., child = ... }."
        return parent.names.require(above, cure), child.names.require(below, cure)
    usable = [name for name in parent.frame.columns if name not in barred]
    shared = [(name, found) for name in usable if (found := child.names.find(name))]
    ids = product(filter(names_id, usable), filter(names_id, child.frame.columns))
    unlike = [pair for pair in islice(ids, 50) if pair not in shared]

    @cache
    def score(pair: tuple[str, str]) -> float:
        return _key_score(parent[pair[0]], child[pair[1]], is_lookup)

    best = max(shared[:50], key=score, default=None)
    # Two tables' own row numbers, both called `id`, match each other and link nothing.
    if best and score(best) > (0.5 if loosen(best[0]) == "id" else 0):
        return best
    likely = [pair for pair in unlike if score(pair) > 0.5]
    if len(likely) == 1:
        return likely[0]
    if best and not likely and (score(best) > 0 or len(shared) == 1):
        return best
    raise InputError(
        f"No column of {child.name} clearly links it to {parent.name}. Give it a `key` in a "
        "study file, or name the column alike in both tables."
    )


def _key_score(above: pl.Series, below: pl.Series, is_lookup: bool) -> float:
    """High where values match, are distinct on the one side and repeat on the many side."""
    if above.dtype.is_nested() or below.dtype.is_nested():
        return 0
    one, many = (below, above) if is_lookup else (above, below)
    one, many = as_keys(one).drop_nulls(), as_keys(sample(many, 20_000)).drop_nulls()
    if one.is_empty() or many.is_empty():
        return 0
    distinct = one.unique()
    shared = many.unique().is_in(distinct.implode()).sum()
    matched = max(shared / many.n_unique(), shared / len(distinct))
    repeats = many.n_unique() < len(many)
    return float(matched) * math.sqrt(len(distinct) / len(one)) * (1 if repeats else 0.3)


def find_time(schema: Schema) -> str | None:
    """The first date column, or else the first number that is named like a time."""
    dates = [name for name, kind in schema.kinds().items() if kind == "datetime"]
    numbers = [name for name, kind in schema.kinds().items() if kind == "number"]
    numbers = sorted(filter(names_time, numbers), key=lambda name: "time" not in name.lower())
    return next(iter(dates + numbers), None)


def any_match(above: pl.Series, below: pl.Series) -> bool:
    known = above.drop_nulls().implode()
    return sample(below, 1000).is_in(known).any() or below.is_in(known).any()


def mismatch(link: Link, above: pl.Series, below: pl.Series) -> str:
    return (
        f"No key of {link.name} matches {link.parent or 'the main table'}: its {link.key!r} holds "
        f"{examples(below) or 'nothing'}, and {link.parent_key!r} holds "
        f"{examples(above) or 'nothing'}. Check `key`, and that both tables spell it alike."
    )
