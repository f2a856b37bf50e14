"""How the other tables hang from the main one, and the keys and times a user left unsaid."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, islice, product

import polars as pl

from ..errors import InputError
from .cells import as_keys, examples, sample
from .keys import Key, columns_of, key_of, spell_key
from .names import loosen, names_date, names_id, names_origin, names_time
from .reading import Raw
from .schema import Schema
from .specs import KeySpec


@dataclass(frozen=True)
class Link:
    """An event table or a lookup.

    Attributes:
        parent: The table it hangs from; None for the main one.
        parent_key: The key's column or columns in that table.
        key: The same in this one.
        cutoff: A column of the main table, stated, inferred or passed down.
        rows: A lookup's own rows, ready to join; None for an event table.
    """

    name: str
    parent: str | None
    parent_key: Key
    key: Key
    schema: Schema
    time: str | None = None
    cutoff: str | None = None
    rows: pl.DataFrame | None = None

    @property
    def is_lookup(self) -> bool:
        return self.rows is not None


def find_key(
    given: Key | KeySpec | None, parent: Raw, child: Raw, is_lookup: bool, barred: set[str]
) -> tuple[Key, Key]:
    """The key in the parent and in the child. An inferred one is not among `barred`."""
    if given is None:
        single = _likeliest_column(parent, child, is_lookup, barred)
        return _completed(single, parent, child, is_lookup, barred)
    sides = (given.parent, given.child) if isinstance(given, KeySpec) else (given, given)
    cure = "If the tables name it differently, write key = { parent = ..., child = ... }."
    above = [parent.names.require(name, cure) for name in columns_of(sides[0])]
    below = [child.names.require(name, cure) for name in columns_of(sides[1])]
    if len(above) != len(below):
        raise InputError(
            f"The key of {child.name} pairs {above} with {below}. List as many of each."
        )
    return key_of(above), key_of(below)


def _completed(
    single: tuple[str, str], parent: Raw, child: Raw, is_lookup: bool, barred: set[str]
) -> tuple[Key, Key]:
    """Add shared columns to a key that names a row only with them, as a store's customers do."""
    one, many = (1, 0) if is_lookup else (0, 1)
    tables = parent, child
    rows = tables[one].frame.height
    if tables[one][single[one]].n_unique() > (rows - 1 if is_lookup else 0.9 * rows):
        return single

    def keys(pairs: Sequence[tuple[str, str]], side: int) -> pl.Series:
        columns = [tables[side][pair[side]] for pair in pairs]
        return spell_key([c if side == one else sample(c, 20_000) for c in columns], "")

    shared = [
        (name, found)
        for name in parent.frame.columns
        if name not in (*barred, single[0])
        and (found := child.names.find(name)) not in (None, single[1])
        and (is_lookup or not (names_time(name) or names_date(name)))
        and all(_may_name(column) for column in (parent[name], child[found]))
    ][:6]
    for others in (*combinations(shared, 1), *combinations(shared, 2)):
        pairs = sorted([single, *others], key=lambda pair: parent.frame.columns.index(pair[0]))
        if (named := keys(pairs, one)).n_unique() < rows:
            continue
        used = keys(pairs, many).drop_nulls().unique()
        matched = used.is_in(named.implode()).sum()
        above, below = ([pair[side] for pair in pairs] for side in (0, 1))
        if matched > (0.5 if is_lookup else 0.95) * len(used):
            return above, below
        if matched > 0.5 * min(len(used), rows):
            raise InputError(
                f"{child.name} could be linked by {single[1]!r} alone, or by {below} together. "
                "Give it one of them as its `key`."
            )
    return single


def _may_name(column: pl.Series) -> bool:
    """Whether a column can be part of a key, as fractions, dates and lists are not."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        return False
    measured = r"^-?\d*[.,]\d+$|^\d+[-/.]\d+[-/.]\d+|^-?\d{16,}$|e\+"
    return not as_keys(sample(column, 1000)).str.contains(measured).any()


def _likeliest_column(
    parent: Raw, child: Raw, is_lookup: bool, barred: set[str]
) -> tuple[str, str]:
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


def find_time(schema: Schema, columns: Mapping[str, pl.Series], keys: pl.Series) -> str | None:
    """The first date, or else number named like a time, that differs among an entity's events."""
    dates = [name for name, kind in schema.kinds().items() if kind == "datetime"]
    numbers = [name for name, kind in schema.kinds().items() if kind == "number"]
    numbers = sorted(filter(names_time, numbers), key=lambda name: "time" not in name.lower())

    def is_fixed(name: str) -> bool:
        pairs = pl.DataFrame({"key": keys, "time": columns[name]}).head(200_000)
        return pairs.n_unique() == pairs["key"].n_unique()

    names = [name for name in dates + numbers if not (names_origin(name) and is_fixed(name))]
    return min(names, key=is_fixed) if len(names) > 1 else next(iter(names), None)


def any_match(above: pl.Series, below: pl.Series) -> bool:
    known = above.drop_nulls().implode()
    return sample(below, 1000).is_in(known).any() or below.is_in(known).any()


def mismatch(link: Link, above: pl.Series, below: pl.Series) -> str:
    return (
        f"No key of {link.name} matches {link.parent or 'the main table'}: its {link.key!r} holds "
        f"{examples(below) or 'nothing'}, and {link.parent_key!r} holds "
        f"{examples(above) or 'nothing'}. Check `key`, and that both tables spell it alike."
    )
