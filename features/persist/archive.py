"""Fitted state on disk: one `.npz` file of JSON and arrays, written whole or not at all."""

import dataclasses
import io
import json
import os
import pickle
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from .._utils.arrays import Array
from .._utils.processes import require_working_threads
from ..errors import InputError
from .migrations import PUBLIC_MODULES, RENAMED_CLASSES, upgrade_object
from .names import STORED_CLASSES, stored_class, stored_name

_DAMAGE = (
    OSError,
    AttributeError,
    EOFError,
    ImportError,
    KeyError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


_SCALARS = {type(None), bool, int, float, str}


class UntrustedError(InputError):
    """A file holds a user's own Python object, and loading it was not consented to."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once the block has written it whole."""
    partial = path.with_name(f".partial-{path.name}")
    # What lies there may be a link, through which the block would write to another file.
    partial.unlink(missing_ok=True)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save(value: Any, path: Path) -> None:
    """Save scalars, containers, arrays, Polars data and the classes in `names`, nested at will.

    Anything else is a user's own object and is pickled, so that `load` asks for trust.
    """
    pools: dict[str, list[Array]] = {}
    tree = json.dumps(_Packer(pools).pack(value)).encode()
    # A model is written once and shipped. The rest is written often, within the time limit.
    method = zipfile.ZIP_DEFLATED if stored_name(type(value)) == "Model" else zipfile.ZIP_STORED
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", method, compresslevel=1) as file:
        for name, parts in {"tree": [np.frombuffer(tree, np.uint8)], **pools}.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as entry:
                joined = parts[0] if len(parts) == 1 else np.concatenate(parts)
                np.lib.format.write_array(entry, joined, allow_pickle=False)


def require_storable(value: Any) -> None:
    """Raise now what `save` would raise later."""
    _Packer({}).pack(value)


def load(path: Path, trust: bool = False) -> Any:
    """Load what `save` wrote. Without `trust`, no code in the file runs."""
    require_working_threads()
    try:
        with np.load(path, allow_pickle=False) as file:
            pools = dict(file)
        return json.loads(
            pools["tree"].tobytes(), object_hook=lambda node: _unpack(node, pools, path, trust)
        )
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged or missing ({error}). Restore it, or run the study again."
        ) from error


class _Packer:
    """Turns a value into JSON. Small arrays of one type share a pool, as entries load slowly."""

    #: Bytes from which an array is a pool of its own, and so is never copied.
    LARGE = 1 << 20

    def __init__(self, pools: dict[str, list[Array]]) -> None:
        self.pools = pools
        self.sizes: dict[str, int] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list):
            return value if set(map(type, value)) <= _SCALARS else list(map(self.pack, value))
        if isinstance(value, tuple):
            return {"tuple": self.pack(list(value))}
        if isinstance(value, dict):
            return {"dict": [self.pack(list(value)), self.pack(list(value.values()))]}
        if isinstance(value, np.ndarray) and value.dtype != object:
            return {"array": self._pool(value)}
        if isinstance(value, bytes):
            return {"bytes": self.pack(np.frombuffer(value, np.uint8))}
        if isinstance(value, pl.Series):
            return {"series": self.pack(value.to_frame())}
        if isinstance(value, pl.DataFrame):
            buffer = io.BytesIO()
            value.write_parquet(buffer)
            return {"frame": self.pack(buffer.getvalue())}
        if name := stored_name(type(value)):
            return {"instance": [name, self.pack(_fields(value))]}
        try:
            return {"pickle": self.pack(pickle.dumps(value))}
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise InputError(
                f"A {type(value).__name__} cannot be stored ({error}). "
                "Define it, and any function that it holds, by name at the top of a module."
            ) from error

    def _pool(self, array: Array) -> list[Any]:
        order = "F" if np.isfortran(array) else "C"
        small = array.nbytes < self.LARGE and array.dtype.kind in "biuf"
        name = array.dtype.name if small else f"array{len(self.pools)}"
        start = self.sizes.get(name, 0)
        self.sizes[name] = start + array.size
        self.pools.setdefault(name, []).append((array.T if order == "F" else array).ravel())
        return [name, start, start + array.size, array.shape, order]


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return dict(value)
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _unpack(node: dict[str, Any], pools: dict[str, Array], path: Path, trust: bool) -> Any:
    ((tag, body),) = node.items()
    match tag:
        case "tuple":
            return tuple(body)
        case "dict":
            return dict(zip(*body, strict=True))
        case "array":
            name, start, stop, shape, order = body
            return pools[name][start:stop].reshape(shape, order=order)
        case "bytes":
            return body.tobytes()
        case "series":
            return body.to_series()
        case "frame":
            return pl.read_parquet(io.BytesIO(body))
        case "instance" | "object":
            # Format 1 wrote "object", with the class's module first.
            name, fields = upgrade_object(*body[1:]) if tag == "object" else body
            return stored_class(name)(**fields)
        case "pickle":
            return _unpickle(body, path, trust)
    raise ValueError(f"unknown entry {tag!r}")


class _Unpickler(pickle.Unpickler):
    """Finds covey's classes inside a user's own objects, wherever those classes have moved."""

    def find_class(self, module: str, name: str) -> Any:
        if not module.startswith("covey."):
            return super().find_class(module, name)
        if (stored := RENAMED_CLASSES.get(name, name)) in STORED_CLASSES:
            return stored_class(stored)
        return super().find_class(PUBLIC_MODULES.get(name, module), name)


def _unpickle(pickled: bytes, path: Path, trust: bool) -> Any:
    if not trust:
        raise UntrustedError(
            f"{path} holds a user's own Python object, and loading it runs code. "
            "If you trust its source, pass --trust (trust=True in Python)."
        )
    try:
        return _Unpickler(io.BytesIO(pickled)).load()
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{path} needs a plug-in that cannot be imported ({error}). "
            "Put its folder on PYTHONPATH."
        ) from error
