"""What changed in a study's tables and settings since it began."""

import hashlib
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from ...features.errors import InputError
from ..config.study_file import Document, StudyFile, read_document
from .folder import PROBLEM, STUDY_FILE, Folder


def digest(table: Path) -> str:
    with table.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def binding_settings(document: Document) -> str:
    """The settings that a resume must find unchanged, as TOML."""
    # The others decide nothing about what is searched, and the storage may hold a password.
    file = StudyFile(document).without("search", "evaluations", "time", "storage")
    return tomli_w.dumps(file.without("data", "test").document)


def require_same_tables(folder: Folder) -> None:
    """Refuse a table that changed. One that is gone is not needed once the bank is stored."""
    for relative, before in folder.manifest().digests.items():
        table = folder.locate(relative)
        if not table.is_file() and not folder.has(PROBLEM):
            raise InputError(
                f"{folder.path} stopped before its bank was built, and {table} is gone. "
                "Put the file back, or start a new study."
            )
        if table.is_file() and digest(table) != before:
            raise InputError(
                f"{table} has changed since {folder.path} began, so the stored work does not fit "
                "it. Restore the file, start a new study, or keep the subsets with `covey refit`."
            )


def require_same_settings(folder: Folder) -> None:
    """Refuse edits to the folder's study file or to the one that it was started from."""
    manifest = folder.manifest()
    files = {folder.locate(relative): text for relative, text in manifest.sources.items()}
    for file, text in {folder.path / STUDY_FILE: manifest.study, **files}.items():
        if not file.is_file():
            continue
        before, now = _flat(tomllib.loads(text)), _flat(read_document(file))
        edits = [
            f"{key} was {before.get(key, 'not set')} and is {now.get(key, 'not set')}"
            for key in sorted({*before, *now})
            if before.get(key) != now.get(key)
        ]
        if edits:
            raise InputError(
                f"{file} has changed since {folder.path} began: {'; '.join(edits)}. Run it as a "
                "new study, or pass --ignore-edits to resume with the settings of the start."
            )


def _flat(document: Document) -> dict[str, str]:
    return _leaves(tomllib.loads(binding_settings(document)), "")


def _leaves(node: Any, place: str) -> dict[str, str]:
    if isinstance(node, list) and node and isinstance(node[0], dict):
        node = dict(enumerate(node, 1))
    if not isinstance(node, dict):
        return {place.lstrip("."): repr(node)}
    return {k: v for key in node for k, v in _leaves(node[key], f"{place}.{key}").items()}
