"""The target: its task, its labels, which of them is positive, and the rows' weights."""

import operator
import re
from typing import Any

import numpy as np
import polars as pl

from .._utils.arrays import Array, Floats, Ints, Mask
from ..dataset import Kind
from ..errors import InputError
from ..notices import Notice
from ..target import Target, Task
from . import limits
from .cells import MARKERS, as_keys, counted, examples, spell
from .names import words
from .reading import Raw
from .readings import BOOLEAN, NUMBER, decide
from .specs import DataSpec

_CONDITION = re.compile(r"\s*(<=|>=|==|!=|<|>)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")
_COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, "==": operator.eq},
    **{">": operator.gt, ">=": operator.ge, "!=": operator.ne},
}
_AFFIRMATIVE = ("1", "true", "yes")
_CLASS_WORDS = {"class", "label", "category", "type", "cluster", "digit", "species", "code", "id"}
_AMOUNT_WORDS = {"count", "cnt", "num", "n", "total", "amount", "price", "age", "days", "quantity"}
#: A class with fewer rows than this is missing from some fold.
_RARE = 5


class Labels:
    """A target column. `literal` labels come from Python and are never cleaned or merged."""

    def __init__(self, column: pl.Series, raw: Raw, spec: DataSpec, literal: bool) -> None:
        self.spec = spec
        self.culprit = f"The target {column.name!r} of {raw.name}"
        if column.dtype.is_nested():
            raise InputError(f"{self.culprit} holds lists. Give each row one label.")
        self.numbers = self._read_numbers(column, raw, literal)
        if self.numbers is not None:
            identities = self.numbers
        else:
            identities = spell(column) if literal else _clean_words(column)
        self.labelled: Mask = identities.is_not_null().to_numpy()
        self.identities = identities.drop_nulls()
        self.column = column.filter(self.labelled)
        if column.dtype == pl.String and not literal:
            self.column = self.column.str.strip_chars()

    def _read_numbers(self, column: pl.Series, raw: Raw, literal: bool) -> pl.Series | None:
        spec = self.spec
        compares = _CONDITION.fullmatch(str(spec.positive)) and spec.positive not in spell(column)
        wanted = spec.task == "regression" or bool(compares)
        if not (wanted or column.dtype.is_numeric()) and (literal or column.dtype != pl.String):
            return None
        formats = {raw.names.find(name): form for name, form in spec.formats.items()}
        try:
            kind: Kind | None = "number" if wanted else None
            reading = decide(column, raw.name, kind, formats.get(column.name), raw.decimal_comma)
        except InputError:
            reading = None
        if reading is None or reading.kind != "number" or reading.format == BOOLEAN:
            if not wanted:
                return None
            reading = reading if reading and reading.kind == "number" else NUMBER
        values, failed = reading.read(column)
        if failed is not None or reading.markers:
            strays = examples(pl.Series(reading.markers) if failed is None else failed)
            raise InputError(
                f"{self.culprit} should hold numbers, and has {strays}. "
                "Correct those cells, or leave them blank."
            )
        if (values.cast(pl.Float64).abs() > limits.TARGET).any():
            raise InputError(
                f"{self.culprit} holds infinity or a number beyond {limits.TARGET:g}. "
                "Correct it, or leave it blank."
            )
        return values

    def target(self, weights: Floats, notices: list[Notice]) -> Target:
        """The target of the labelled rows."""
        if self.identities.is_empty():
            raise InputError(f"{self.culprit} is blank in every row. Name the column of labels.")
        if missing := int((~self.labelled).sum()):
            notices.append(Notice(f"Left out {counted(missing, 'row')} with no label."))
        ranks = self.identities.rank("dense").to_numpy().astype(np.int64) - 1
        _, firsts, counts = np.unique(ranks, return_index=True, return_counts=True)
        if len(counts) == 1:
            raise InputError(
                f"{self.culprit} has one label only, {examples(self.column)}: one class or "
                "value leaves nothing to learn. Add rows with other labels."
            )
        task = self._decide_task(firsts, counts, notices)
        if self.spec.positive is not None and task != "binary":
            raise InputError(f"`positive` is for binary tasks, and the task is {task}. Remove one.")
        if task == "regression":
            return Target(task, self.identities.cast(pl.Float64).to_numpy().copy(), weights, [])
        labels = self.column.gather(firsts).to_list()
        if task == "binary":
            positive, labels = self._split(labels, self.identities.gather(firsts), counts)
            ranks = positive[ranks].astype(np.int64)
            notices.append(
                Notice(
                    f"The positive label is {labels[1]!r}: {ranks.sum():,} of {len(ranks):,} rows."
                )
            )
        cure = 'Name another target, or set task = "regression".'
        limits.require_within(len(labels), limits.CLASSES, self.culprit, "classes", cure)
        notices.extend(_rare_classes(labels, np.bincount(ranks)))
        return Target(task, ranks, weights, labels)

    def _decide_task(self, firsts: Ints, counts: Ints, notices: list[Notice]) -> Task:
        given = self.spec.task
        if given is not None and given != "classification":
            return given
        if self.spec.positive is not None or len(counts) == 2:
            return "binary"
        if self.numbers is None or given == "classification":
            return "multiclass"
        values = self.identities.gather(firsts).to_numpy()
        if (values % 1).any():
            return "regression"
        task: Task = (
            "multiclass" if _are_classes(self.column.name, values, counts) else "regression"
        )
        if task == "multiclass" or len(counts) <= 30:
            other = "regression" if task == "multiclass" else "multiclass"
            notices.append(
                Notice(
                    f"The target has {len(counts)} different whole numbers, so the task is taken "
                    f'to be {task}. Set task = "{other}" if it is not.'
                )
            )
        return task

    def _split(
        self, labels: list[Any], identities: pl.Series, counts: Ints
    ) -> tuple[Mask, list[Any]]:
        """Which labels are positive, and the names of the negative and positive classes."""
        given = self.spec.positive
        keys = [_key(identity) for identity in identities]
        if given is None:
            if len(labels) > 2:
                raise InputError(
                    f"{self.culprit} has {len(labels)} labels, and a binary task has two. "
                    "List the positive ones under `positive`, or remove `task`."
                )
            named = [key.lower() in _AFFIRMATIVE for key in keys]
            last = named[1] if sum(named) == 1 else counts[1] <= counts[0]
            positive, name = np.array([not last, last]), ""
        elif given not in labels and (condition := _CONDITION.fullmatch(str(given))):
            positive = _COMPARISONS[condition[1]](identities.to_numpy(), float(condition[2]))
            name = given.strip()
        else:
            listed = list(given) if isinstance(given, list | tuple | set) else [given]
            positive = np.zeros(len(labels), bool)
            positive[[self._position(label, labels, keys) for label in listed]] = True
            name = " or ".join(str(labels[position]) for position in np.flatnonzero(positive))
        if positive.all() or not positive.any():
            share = "every" if positive.all() else "no"
            raise InputError(f"positive = {given!r} holds for {share} row. It must split the rows.")
        if len(labels) == 2:
            return positive, labels if positive[1] else labels[::-1]
        return positive, [f"not {name}", name]

    def _position(self, label: Any, labels: list[Any], keys: list[str]) -> int:
        for known, wanted in (
            (list(map(str, labels)), str(label)),
            ([key.lower() for key in keys], _key(label).lower()),
        ):
            if wanted in known:
                return known.index(wanted)
        raise InputError(
            f"{self.culprit} has no label {label!r}. "
            f"Set `positive` to one it has, such as {examples(self.column, 10)}."
        )


def _key(label: Any) -> str:
    return re.sub(r"\.0+$", "", str(label).strip())


def _clean_words(column: pl.Series) -> pl.Series:
    """Labels that are words, with null for a missing one."""
    cells = as_keys(column)
    lower = cells.str.to_lowercase()
    marked = lower.is_in(MARKERS - {"none", "nil", "missing", "-", "--", "."})
    if cells.filter(~marked).str.contains("^[A-Z]{2}$").all():
        marked &= cells != "NA"
    cells, lower = cells.set(marked, None), lower.set(marked, None)
    # `Yes` among `yes` and `no` is a slip, whereas `A` and `a` may be two of many classes.
    return lower if lower.drop_nulls().n_unique() == 2 < cells.drop_nulls().n_unique() else cells


def _are_classes(name: str, values: Array, counts: Ints) -> bool:
    """Whether whole numbers name classes. Amounts are many, or thin out smoothly to a tail."""
    hints = set(words(name))
    if hints & _AMOUNT_WORDS or counts.sum() < 3 * len(counts):
        return False
    if hints & _CLASS_WORDS and len(counts) <= 100:
        return True
    if len(counts) <= 5:
        return True
    rises_and_falls = np.abs(np.diff(counts, prepend=0, append=0)).sum() / (2 * counts.max())
    has_tail = rises_and_falls < 1.2 and counts[-1] < 0.1 * counts.max()
    return len(counts) <= 20 and values[-1] - values[0] < 2 * len(counts) and not has_tail


def _rare_classes(labels: list[Any], counts: Ints) -> list[Notice]:
    rare = [
        f"{label!r} ({count})" for label, count in zip(labels, counts, strict=True) if count < _RARE
    ]
    if not rare:
        return []
    listed = ", ".join(rare[:10]) + (f" and {len(rare) - 10} more" if len(rare) > 10 else "")
    return [Notice(f"These classes have too few rows to be learned or scored well: {listed}.")]


def read_weights(column: pl.Series, raw: Raw) -> Floats:
    reading = decide(column, raw.name, "number", decimal_comma=raw.decimal_comma)
    weights = reading.read(column)[0].cast(pl.Float64).to_numpy().copy()
    culprit = f"The weight {column.name!r} of {raw.name}"
    if (faulty := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"{culprit} is missing, negative or infinite in {counted(faulty.sum(), 'row')}. "
            "Give every labelled row a weight of zero or more."
        )
    if len(weights) and not weights.any():
        raise InputError(f"{culprit} is zero in every row. Give some rows a weight above zero.")
    return weights
