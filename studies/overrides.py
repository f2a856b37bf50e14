"""Flags and arguments, laid over a study file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..features.errors import InputError
from ..features.tables.linking import table_name
from ..searchers.budget import parse_duration
from ..searchers.model import Model
from .folder import STORAGE_VARIABLE, Folder
from .starting import stored_file
from .storage import anchored
from .study_file import Place, StudyFile


def from_flags(
    path: Path,
    target: str | None,
    id_column: str | None,
    test: Path | None,
    events: Sequence[Path],
    drop: Sequence[str],
    metric: str | None,
) -> StudyFile:
    """Read a study file or make one for a table. Each flag that is given replaces its key."""
    if path.is_dir():
        raise InputError(
            f"{path} is a folder. Give a study file or a table, or continue a study with "
            "`covey resume`."
        )
    if path.suffix.lower() == ".toml":
        file = StudyFile.read(path)
    elif target is None:
        raise InputError(f"Say which column of {path.name} to predict, with --target.")
    else:
        file = StudyFile({"data": {"train": _absolute(path)}})
    file = file.override(
        "data", target=target, id=id_column, test=test and _absolute(test), drop=list(drop) or None
    )
    return _with_events(file, events).override("validation", metric=metric)


def overridden(
    file: StudyFile, time: str | float | None, evaluations: int | None, seed: int | None
) -> StudyFile:
    """Either kind of budget replaces both of the file's."""
    if time is not None:
        parse_duration(time)
    if time is not None or evaluations is not None:
        file = file.without("search", "time", "evaluations")
    return file.override("search", time=time, evaluations=evaluations, seed=seed)


def first_storage(file: StudyFile, given: str | None) -> str | None:
    """Where a new study keeps its record: as given, else by the environment, else by its file."""
    if url := given or os.environ.get(STORAGE_VARIABLE):
        return anchored(url, Path.cwd())
    url = file.contents.search.storage
    return anchored(url, file.home) if url else None


def refitted(
    folder: Folder, model: Model, train: Place, events: Sequence[Place], test: Place | None
) -> StudyFile:
    """A study's file with new tables, and with its task and positive label kept."""
    file = stored_file(folder).without("search", "storage")
    data = file.contents.data
    if len(events) not in (0, wanted := len(file.contents.events)):
        raise InputError(
            f"{folder.path} has {wanted} event tables, and got {len(events)}. "
            "Pass one for each, in order, or none to keep the old ones."
        )
    if data.test and not Path(data.test).is_file():
        file = file.without("data", "test")
    if model.task == "binary" and data.positive is None:
        file = file.override("data", positive=str(model.labels[-1]))
    file = file.override(
        "data", train=_absolute(train), test=_absolute(test) if test else None, task=model.task
    )
    return _with_events(file, events)


def _with_events(file: StudyFile, paths: Sequence[Place]) -> StudyFile:
    """Tables that stand in for the file's own keep their keys, and their names in features."""
    if not paths:
        return file
    own = file.contents.events
    tables = [{"path": _absolute(path)} for path in paths]
    if len(own) == len(paths):
        tables = [
            {"name": table_name(spec.path, ""), **written, **table}
            for spec, written, table in zip(own, file.document["events"], tables, strict=True)
        ]
    return replace(file, document={**file.document, "events": tables})


def _absolute(path: Place) -> str:
    return str(Path(path).expanduser().absolute())
