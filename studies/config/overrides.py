"""Flags and arguments, laid over a study file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...features.errors import InputError
from ...features.snapshots.spec import is_question
from ...features.tables.keys import key_of
from ...features.tables.linking import table_name
from ...features.tables.reading import is_path, parquet_parts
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
    horizon: str | None = None,
    key: Sequence[str] = (),
    time_column: str | None = None,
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
    elif key or (is_question(target) and (horizon or f"({table_name(path, '')}" in target)):
        tables = [{"path": absolute(table)} for table in (path, *events)]
        file, events = StudyFile({"events": tables, "snapshots": {}}), ()
    else:
        file = StudyFile({"data": {"train": absolute(path)}})
    if "snapshots" in file.document:
        file = file.override("snapshots", target=target, horizon=horizon)
        file = _with_log(file, key=key and key_of(key), time=time_column, drop=list(drop))
        target, drop = None, ()
    elif key:
        raise InputError(
            f"--key is for snapshots, and {path.name} has none. Add [snapshots] to it."
        )
    else:
        file = file.override("validation", horizon=horizon, time=time_column)
    file = file.override(
        "data", target=target, id=id_column, test=test and absolute(test), drop=list(drop) or None
    )
    return with_events(file, events).override("validation", metric=metric)


def _with_log(file: StudyFile, **given: Any) -> StudyFile:
    """Set keys of the first event table. An empty value leaves a key as it is."""
    if file.path is None and "horizon" not in file.document["snapshots"]:
        raise InputError(
            "Say how far ahead to predict, and for whom, like --horizon 90d --key customer."
        )
    tables = file.document.get("events")
    if not any(given.values()) or not tables or not isinstance(tables, list):
        return file
    first = tables[0] | {name: value for name, value in given.items() if value}
    return replace(file, document={**file.document, "events": [first, *tables[1:]]})


def overridden(
    file: StudyFile, time: str | float | None, evaluations: int | None, seed: int | None
) -> StudyFile:
    """Either kind of budget replaces both of the file's."""
    if time is not None:
        parse_duration(time)
    if time is not None or evaluations is not None:
        file = file.without("search", "time", "evaluations")
    return file.override("search", time=time, evaluations=evaluations, seed=seed)


def selecting(file: StudyFile, **limits: Any) -> StudyFile:
    """Give the file a `[select]` table. Each limit that is not None replaces its key."""
    return replace(file, document={"select": {}} | file.document).override("select", **limits)


def read_costs(flags: Sequence[str]) -> dict[str, float]:
    """Read `--cost` flags. A column's name may itself hold an equals sign."""
    costs = {}
    for flag in flags:
        name, _, price = flag.rpartition("=")
        try:
            costs[name] = float(price if name else "")
        except ValueError:
            raise InputError(f"--cost {flag} is no column and price. Write mri=400.") from None
    return costs


def read_bundles(flags: Sequence[str]) -> dict[str, list[str]]:
    """Read `--bundle` flags. Those with the same name add up."""
    bundles: dict[str, list[str]] = {}
    for flag in flags:
        name, _, columns = flag.partition("=")
        if not name or not columns:
            raise InputError(f"--bundle {flag} is no name and columns. Write blood=hb,wbc.")
        bundles.setdefault(name, []).extend(column.strip() for column in columns.split(","))
    return bundles


def with_events(file: StudyFile, paths: Sequence[Any]) -> StudyFile:
    """Tables that stand in for the file's own keep their keys, and their names in features."""
    if not paths:
        return file
    own = file.contents.events
    tables = [{"path": absolute(path) if is_path(path) else path} for path in paths]
    if len(own) == len(paths):
        tables = [
            {"name": table_name(spec.path, ""), **written, **table}
            for spec, written, table in zip(own, file.document["events"], tables, strict=True)
        ]
    return replace(file, document={**file.document, "events": tables})


def absolute(path: Place) -> str:
    return str(Path(path).expanduser().absolute())
