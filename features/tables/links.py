"""How the other tables hang from the main one, and the keys and times a user left unsaid."""

from dataclasses import dataclass

import polars as pl

from ..archive import storable
from ..errors import InputError
from .cells import as_keys, examples, sample
from .names import names_id, names_time
from .reading import Raw
from .schema import Schema
from .specs import KeySpec


@storable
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
    ids = [
        (above, below)
        for above in filter(names_id, usable)
        for below in filter(names_id, child.frame.columns)
    ]
    for pairs in (shared, ids):
        scores = {
            (above, below): _key_score(parent[above], child[below], is_lookup)
            for above, below in pairs[:50]
        }
        # Two row numbers match each other perfectly, so unlike names must leave no doubt.
        likely = [pair for pair, score in scores.items() if score > (0 if pairs is shared else 0.5)]
        if likely and (pairs is shared or len(likely) == 1):
            return max(likely, key=scores.__getitem__)
    if len(shared) == 1:
        return shared[0]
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
    return matched * (len(distinct) / len(one)) ** 0.5 * (1 if repeats else 0.3)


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
