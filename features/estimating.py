"""The base of the scikit-learn classes, which loads their arguments as the commands load files."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import polars as pl
from joblib import effective_n_jobs
from pydantic import ValidationError
from sklearn.base import BaseEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_array, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from ._utils.arrays import Array
from ._utils.options import Options
from ._utils.printing import printable
from ._utils.processes import require_working_threads
from .errors import InputError, suggest
from .notices import Notice
from .tables.frames import to_frame
from .tables.history import History
from .tables.layout import Layout, NewRows
from .tables.loading import Training, load_training
from .tables.reading import is_path, listed
from .tables.specs import DataSpec, EventSpec, LookupSpec
from .target import Task

Checked = TypeVar("Checked", bound=Options)
Spec = TypeVar("Spec", bound=LookupSpec)

#: Keys of a study file's `[data]` table whose values `fit` is given as arguments.
_ARGUMENTS = {"train": "X", "test": "predict", "target": "y", "weight": "sample_weight"}


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Reads arrays, raw frames and event tables.

    A subclass declares these four parameters, and ends its `fit` by setting `notices_`.
    """

    cv: Any
    data: Mapping[str, Any] | None
    n_jobs: int | None
    random_state: Any

    def __setattr__(self, name: str, value: Any) -> None:
        # A generator of splits can be neither read twice, nor cloned, nor pickled.
        once = name == "cv" and isinstance(value, Iterator)
        super().__setattr__(name, list(value) if once else value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "notices_")

    @property
    def _jobs(self) -> int:
        return int(effective_n_jobs(self.n_jobs))

    def _seed(self) -> int:
        """None draws from the system, not from NumPy's global generator, which is the user's."""
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(np.random.default_rng(self.random_state).integers(2**31))

    def _splits(self, X: Any, y: Any, groups: Any) -> list[tuple[Array, Array]] | None:
        """The splits of `cv`; None where it is a number of folds or a column."""
        if self.cv is None or isinstance(self.cv, Integral | str):
            return None
        return list(check_cv(self.cv).split(X, y, groups))

    def _check_training(self, X: Any, y: Any, groups: Any) -> tuple[Any, Any, Array | None]:
        """Check the shapes, and number the groups. A blank group is shared with no other row."""
        # A fit that fails half way must not leave an earlier model beside a new layout.
        self.__dict__.pop("notices_", None)
        X = _as_table(X)
        names = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        self._label_name = names[0] if names and isinstance(names[0], str) else None
        validate_data(self, X, y, skip_check_array=True)
        if y is not None:
            y = _per_row("y", y, X)
            if blanks := pd.isna(y).sum():
                raise InputError(f"`y` is missing in {blanks:,} rows. Leave those rows out.")
        if groups is None:
            return X, y, None
        codes = pd.factorize(_per_row("groups", groups, X))[0]
        return X, y, np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)

    def _load_training(
        self, X: Any, y: Any, weights: Any, events: Any, lookups: Any, **validation: Any
    ) -> Training:
        """Decide how the tables are read, and keep the event tables for later rows."""
        for key in set(self.data or ()).intersection(_ARGUMENTS):
            raise InputError(f"`data` takes no {key!r} in Python. Use `{_ARGUMENTS[key]}`.")
        given = {**(self.data or {}), "train": X}
        if (task := self._task(y)) and given.setdefault("task", task) != task:
            raise InputError(f"The task of this estimator and `y` is {task}. Remove `task`.")
        data = checked(DataSpec, given)
        specs = _specs(events, EventSpec)
        weights = None if weights is None else np.asarray(weights)
        labels = {"labels": y, "label_name": self._label_name, "weights": weights}
        training = load_training(data, specs, _specs(lookups, LookupSpec), **labels, **validation)
        if unlabelled := X.shape[0] - training.data.rows:
            raise InputError(f"`y` is blank in {unlabelled:,} rows. Leave those rows out.")
        _warn_of(training.notices)
        self.layout_ = training.layout
        self._events = [_kept(spec.path) for spec in specs]
        # Filled on first use, as scikit-learn lets no attribute be set after `fit`.
        self._readers: list[tuple[Layout, History]] = []
        return training

    def _task(self, y: Any) -> Task | None:
        """None leaves the task to be inferred from the labels."""
        return None

    def _check_rows(self, X: Any) -> Any:
        """Frames are matched by column name, in any order; anything else by position."""
        check_is_fitted(self)
        X = _as_table(X)
        if not self._by_name(X) and X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Pass the training columns, in order."
            )
        return X

    def _by_name(self, X: Any) -> bool:
        return hasattr(self, "feature_names_in_") and hasattr(X, "columns")

    def _load_rows(self, X: Any, events: Any) -> NewRows:
        X = self._check_rows(X)
        tables = self._event_tables(events)
        layout, history = self._reader()
        rows = history.load(layout, X, tables)
        _warn_of(rows.notices)
        return rows

    def _reader(self) -> tuple[Layout, History]:
        """The layout of the columns that a fitted model reads, and the training events."""
        if not self._readers:
            layout = self._layout_to_read()
            self._readers.append((layout, History.read(layout, self._events)))
        return self._readers[0]

    def _layout_to_read(self) -> Layout:
        return self.layout_

    def _event_tables(self, events: Any) -> list[Any]:
        """Named tables replace their namesakes, and unnamed ones all the training tables."""
        specs, tables = _specs(events, EventSpec), list(self._events)
        if not specs or not all(spec.name for spec in specs):
            return [spec.path for spec in specs]
        names = self.layout_.event_names
        for spec in specs:
            if spec.name not in names:
                cure = suggest(str(spec.name), names, f"It has: {', '.join(names) or 'none'}.")
                raise InputError(f"The model has no event table {spec.name!r}. {cure}")
            tables[names.index(spec.name)] = spec.path
        return tables


def checked(kind: type[Checked], given: Any) -> Checked:
    """Validate settings, and word the first mistake without its value, which may be a table."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        mistake = error.errors()[0]
        place = ".".join(str(step) for step in mistake["loc"][:2])
        cause = mistake["msg"].removeprefix("Value error, ")
        raise InputError(f"`{place}`: {cause}" if place else cause) from None


def _warn_of(notices: Iterable[Notice]) -> None:
    """Raise the prominent notices, which say that results may mislead, as warnings."""
    for notice in notices:
        if notice.prominent:
            warnings.warn(printable(notice.text), stacklevel=2)


def _kept(table: Any) -> Any:
    """Copy a frame or make a path absolute, to be safe from edits and a change of folder."""
    if is_path(table):
        return Path(table).expanduser().absolute()
    # Polars shares the memory of NumPy's columns, which pandas changes in place.
    return to_frame(table.copy() if isinstance(table, pd.DataFrame) else table).clone()


def _as_table(X: Any) -> Any:
    require_working_threads()
    if isinstance(X, pl.LazyFrame):
        return X.collect()
    if hasattr(X, "columns"):
        return X
    return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")


def _per_row(name: str, values: Any, X: Any) -> Array:
    if isinstance(values, str):
        raise InputError(f"`{name}` takes the values of a column, not its name, {values!r}.")
    # scikit-learn's own conversion turns pandas' nullable integers and booleans into floats.
    column: Array = column_or_1d(np.asarray(values), input_name=name, warn=True)
    if len(column) != X.shape[0]:
        raise InputError(
            f"`{name}` has {len(column):,} values, and X has {X.shape[0]:,} rows. "
            "Give one value for each row."
        )
    return column


def _specs(given: Any, kind: type[Spec]) -> list[Spec]:
    """Read one table, a list of them or a dict of them by name. Each may come with its keys."""
    if isinstance(given, Mapping) and not _is_spec(given):
        return [_spec(table, kind).model_copy(update={"name": n}) for n, table in given.items()]
    return [_spec(table, kind) for table in listed(given)]


def _is_spec(given: Mapping[str, Any]) -> bool:
    return not {"table", "path", "key"}.isdisjoint(given)


def _spec(given: Any, kind: type[Spec]) -> Spec:
    if isinstance(given, kind):
        return given
    if not isinstance(given, Mapping):
        return kind(path=given)
    if {"table", "path"}.isdisjoint(given):
        raise InputError(
            'Give the frame or file under "table", as in {"table": bids, "key": "id"}.'
        )
    return checked(kind, {"path" if key == "table" else key: given[key] for key in given})
