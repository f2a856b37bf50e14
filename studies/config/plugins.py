"""A user's own families, learners, metrics and samplers, named as "module:attribute"."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from ...features.errors import InputError

#: The tables and keys of a study file that may name a plug-in.
PLACES = (
    ("features", "custom"),
    ("validation", "metric"),
    ("search", "learners"),
    ("search", "scorer"),
    ("search", "sampler"),
)


def named_in(document: dict[str, Any]) -> list[str]:
    """List the plug-ins that a study file names, without importing them."""
    values = [value for _, _, value in _entries(document)]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return [item for item in items if _is_name(item)]


def imported(document: dict[str, Any], home: Path) -> dict[str, Any]:
    """Return the document with each plug-in in place of its name. This runs their modules."""
    if named_in(document):
        look_in(home)
    for table, key, value in _entries(document):
        document = {**document, table: {**document[table], key: _import(value, f"{table}.{key}")}}
    return document


def look_in(home: Path) -> None:
    """Let modules in a folder be imported, as Python does for those beside a script."""
    if str(home) not in sys.path:
        sys.path.insert(0, str(home))


def _entries(document: dict[str, Any]) -> list[tuple[str, str, Any]]:
    return [
        (table, key, document[table][key])
        for table, key in PLACES
        if isinstance(document.get(table), dict) and key in document[table]
    ]


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and ":" in value


def _import(value: Any, place: str) -> Any:
    if isinstance(value, list):
        return [_import(item, place) for item in value]
    try:
        return pkgutil.resolve_name(value) if _is_name(value) else value
    except Exception as error:
        raise InputError(
            f"{place} names {value!r}, which cannot be imported ({type(error).__name__}: {error}). "
            'Write "module:attribute", and put the module beside the study file or on PYTHONPATH.'
        ) from error
