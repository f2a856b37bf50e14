"""Flags and arguments, laid over a study file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...features.errors import InputError
from ...features.tables.linking import table_name
from ...features.tables.reading import parquet_parts
from ...searchers.runtime.budget import parse_duration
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
    if path.is_dir() and (target is None or not parquet_parts(path)):
        raise InputError(
            f"{path} is a folder. Give a study file or a table, or continue a study with "
            "`covey resume`."
        )
    if path.suffix.lower() == ".toml":
        file = StudyFile.read(path)
    elif target is None:
        raise InputError(f"Say which column of {path.name} to predict, with --target.")
    else:
        file = StudyFile({"data": {"train": absolute(path)}})
    file = file.override(
        "data", target=target, id=id_column, test=test and absolute(test), drop=list(drop) or None
    )
    return with_events(file, events).override("validation", metric=metric)


def overridden(
    file: StudyFile, time: str | float | None, evaluations: int | None, seed: int | None
) -> StudyFile:
    """Either kind of budget replaces both of the file's."""
    if time is not None:
        parse_duration(time)
    if time is not None or evaluations is not None:
        file = file.without("search", "time", "evaluations")
    return file.override("search", time=time, evaluations=evaluations, seed=seed)


def with_events(file: StudyFile, paths: Sequence[Place]) -> StudyFile:
    """Tables that stand in for the file's own keep their keys, and their names in features."""
    if not paths:
        return file
    own = file.contents.events
    tables = [{"path": absolute(path)} for path in paths]
    if len(own) == len(paths):
        tables = [
            {"name": table_name(spec.path, ""), **written, **table}
            for spec, written, table in zip(own, file.document["events"], tables, strict=True)
        ]
    return replace(file, document={**file.document, "events": tables})


def absolute(path: Place) -> str:
    return str(Path(path).expanduser().absolute())
