"""Frames and arrays from Python, as Polars frames. pandas is never imported here."""

from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from .._utils.arrays import Array
from ..errors import InputError
from . import limits
from .cells import EXACT
from .names import distinct_names

#: The types of a pandas frame that is quicker to convert whole than column by column.
_UNIFORM = [{np.dtype(name)} for name in ("float64", "float32", "int64")]
#: Asking pandas for a frame's types, or for some of its columns, costs as much as converting a few.
FEW_COLUMNS = 16


def has_names(source: Any) -> bool:
    return hasattr(source, "columns") or isinstance(source, dict)


def to_frame(source: Any, unread: tuple[str, ...] = ()) -> pl.DataFrame:
    """An array's columns are named `x0`, `x1` and so on. A pandas index is ignored.

    A pandas frame's `unread` columns are left out, to save converting them.
    """
    if isinstance(source, pl.LazyFrame | pl.DataFrame):
        frame = source.collect() if isinstance(source, pl.LazyFrame) else source
        header = tuple(frame.columns)
        renamed = zip(header, _names_by_place(header, ()).values(), strict=True)
        changes = {old: new for old, new in renamed if old != new}
        return frame.rename(changes) if changes else frame
    if has_names(source) and hasattr(source, "iloc"):
        return _from_pandas(source, unread)
    if has_names(source) and hasattr(source, "items"):
        names = distinct_names(map(str, source.keys()))
        columns = (values for _, values in source.items())
        return pl.DataFrame([to_series(*pair) for pair in zip(names, columns, strict=True)])
    if hasattr(source, "__arrow_c_stream__") and has_names(source):
        return to_frame(pl.DataFrame(source))
    if hasattr(source, "toarray"):
        limits.require_dense(*source.shape)
    array = source.toarray() if hasattr(source, "toarray") else _to_array(source)
    if array.ndim != 2:
        raise InputError(
            f"A table must be a path, a frame or a 2-D array, not a {type(source).__name__} of "
            f"shape {array.shape}. Reshape your data to (rows, columns)."
        )
    return _from_array(array, [f"x{position}" for position in range(array.shape[1])])


def _from_pandas(source: Any, unread: tuple[str, ...]) -> pl.DataFrame:
    header = tuple(map(str, source.columns.to_list()))
    names = _names_by_place(header, unread)
    if len(header) - len(names) > FEW_COLUMNS:
        source, names = source.take(list(names), axis=1), dict(enumerate(names.values()))
    if len(names) > FEW_COLUMNS and set(source.dtypes.to_list()) in _UNIFORM:
        columns = source.to_numpy().T
    else:
        columns = [values for _, values in source.items()]
    return pl.DataFrame([to_series(name, columns[place]) for place, name in names.items()])


@lru_cache(maxsize=16)
def _names_by_place(header: tuple[str, ...], unread: tuple[str, ...]) -> dict[int, str]:
    """Kept between calls, as a service is sent the same header again and again."""
    skipped = set(unread)
    return {place: name for place, name in enumerate(distinct_names(header)) if name not in skipped}


def _to_array(values: Any) -> Array:
    # NumPy would turn a list's numbers and NaN into strings if one item is a string.
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def _from_array(array: Array, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame([to_series(*pair) for pair in zip(names, array.T, strict=True)])


def to_series(name: str, values: Any) -> pl.Series:
    """One column. Mixed objects become strings, to be typed as a file's cells are."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and hasattr(values, "iloc"):
        # Asking pandas anything costs more than converting a few rows.
        values = values.to_numpy()
    elif getattr(dtype, "name", "").startswith(("category", "period", "interval")):
        return _from_objects(name, np.asarray(values.astype(object)))
    elif dtype is not None and hasattr(getattr(values, "array", None), "__arrow_array__"):
        return pl.Series(name, values.array.__arrow_array__())
    array = _to_array(values)
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: give column {name!r} real numbers.")
    if array.dtype.kind in "mM":
        return pl.Series(name, array.astype(f"{array.dtype.kind}8[us]"))
    if array.dtype.kind in "biuf":
        return pl.Series(name, array if array.dtype.isnative else array.astype(float))
    return _from_objects(name, array)


def declared_categories(source: Any) -> list[str]:
    """The columns that a pandas frame marks as categorical."""
    if not hasattr(source, "iloc"):
        return []
    dtypes = zip(source.columns.to_list(), source.dtypes.to_list(), strict=True)
    return [str(n) for n, dtype in dtypes if dtype.kind == "O" and dtype.name == "category"]


def _from_objects(name: str, array: Array) -> pl.Series:
    cells = [_plain(cell) for cell in array.tolist()]
    types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return pl.Series(name, cells, pl.String)
    if types == {bool}:
        return pl.Series(name, cells, pl.Boolean)
    if float in types and types <= {int, float} and _fit_floats(cells):
        return pl.Series(name, cells, pl.Float64, strict=False)
    if types == {int} and all(abs(cell or 0) < 2**63 for cell in cells):
        return pl.Series(name, cells, pl.Int64)
    return pl.Series(name, [_spell(cell) for cell in cells], pl.String)


def _fit_floats(cells: list[Any]) -> bool:
    return all(abs(cell) < EXACT for cell in cells if isinstance(cell, int))


def _plain(cell: Any) -> Any:
    if type(cell) is str:
        return cell
    if isinstance(cell, np.number | np.bool_ | np.str_):
        cell = cell.item()
    is_missing = type(cell).__name__ in ("NAType", "NaTType") or (
        isinstance(cell, float) and cell != cell
    )
    return None if is_missing else cell


def _spell(cell: Any) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return None if cell is None else str(cell)
