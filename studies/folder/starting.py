"""Turns a study file into a study folder, and a folder back into its study file."""

import os
import tomllib
import uuid
from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from ...features.errors import InputError
from ...features.snapshots.cutting import load_snapshots
from ...features.snapshots.scoring import allowed_lags
from ...features.tables.layout import Layout, NewRows
from ...features.tables.linking import name_tables
from ...features.tables.loading import Training, load_training
from ...features.tables.reading import is_path, parquet_parts
from ...searchers.columns.menu import read_menu, trace_origins
from ...searchers.model.model import Model
from ..config import plugins
from ..config.overrides import absolute, with_events
from ..config.study_file import Contents, Document, Place, StudyFile, read_document, with_paths
from .changes import binding_settings, digest
from .folder import MANIFEST, STORAGE_VARIABLE, TABLES, Allowance, Folder, Manifest
from .kept import keep, keep_events, without_frames
from .status import Status
from .urls import anchored, without_password


def load_tables(contents: Contents) -> tuple[Training, NewRows | None]:
    """Read the training tables, and the test table in the same way."""
    validation, tables = contents.settings().validation, (contents.events, contents.lookups)
    if contents.snapshots is not None:
        return load_snapshots(
            contents.snapshots, contents.data, *tables, validation.columns()
        ), None
    training = load_training(
        contents.data, *tables, reserved=validation.columns(), clock=validation.time
    )
    test = contents.data.test
    return training, None if test is None else training.layout.load(test)


def require_possible(contents: Contents, training: Training) -> None:
    """Refuse a `[select]` that no choice among these tables' columns can meet."""
    if contents.select is not None:
        read_menu(contents.select, training, trace_origins(training), strict=True)


def new_manifest(folder: Folder, file: StudyFile, training: Training) -> Manifest:
    """Describe a study that is about to begin. The folder's `storage` is the study's."""
    storage = without_password(folder.storage) if folder.storage else None
    document = without_frames(folder, file.document)[0]
    names = list(name_tables([*file.contents.events, *file.contents.lookups]))
    document = _with_inferences(document, training.layout, names)
    document = with_paths(document, folder.relative)
    if storage:
        document.setdefault("search", {})["storage"] = storage
    sources = [file.path] if file.path else []
    search, origin = file.contents.search, folder.path.resolve()
    paths = map(Path, file.contents.tables())
    tables = [part for path in paths for part in parquet_parts(path) or [path]]
    return Manifest(
        origin=str(origin),
        study=tomli_w.dumps(document),
        sources={folder.relative(path): binding_settings(read_document(path)) for path in sources},
        digests={folder.relative(path): digest(path) for path in tables},
        storage=storage,
        budget=Allowance(evaluations=search.evaluations, seconds=search.time),
        # Folders of one name may share a database.
        status=Status(name=f"{origin.name}-{uuid.uuid4().hex[:8]}"),
        lags=allowed_lags(training.data.events, file.contents.settings().validation.horizon),
    )


def keep_tables(folder: Folder, file: StudyFile, training: Training) -> None:
    """Store the frames that a new study was given, and the logs that its snapshots come from."""
    for name, frame in without_frames(folder, file.document)[1].items():
        if not (training.logs and name.startswith("events")):
            keep(folder, name, frame)
    keep_events(folder, training.logs)
    training.logs.clear()  # The bank needs the memory.


def stored_document(folder: Folder) -> Document:
    """The study file that ran, with its paths where the files are now. This imports nothing."""
    try:
        document = tomllib.loads(folder.manifest().study)
    except tomllib.TOMLDecodeError as error:
        raise folder.damaged(MANIFEST) from error
    return with_paths(document, partial(_locate, folder))


def _locate(folder: Folder, relative: Path) -> Path:
    """A copy of a folder has kept tables of its own."""
    is_kept = relative.parent == Path(TABLES)
    return folder.path.resolve() / relative if is_kept else folder.locate(relative)


def stored_file(folder: Folder) -> StudyFile:
    """The study file that ran. One that names plug-ins is refused unless the folder is trusted."""
    document = stored_document(folder)
    if (named := plugins.named_in(document)) and not folder.trust:
        raise InputError(
            f"{folder.path} names plug-ins ({', '.join(named)}), and loading them runs code. "
            "If you trust its source, pass --trust (trust=True in Python)."
        )
    return StudyFile(document)


def find_plugins(folder: Folder) -> None:
    """Let a trusted folder's plug-ins be imported from beside the study file that named them."""
    if folder.trust and plugins.named_in(stored_document(folder)):
        for source in folder.manifest().sources:
            plugins.look_in(folder.locate(source).parent)


def first_storage(file: StudyFile, given: str | None) -> str | None:
    """Where a new study keeps its record: as given, else by the environment, else by its file."""
    if url := given or os.environ.get(STORAGE_VARIABLE):
        return anchored(url, Path.cwd())
    url = file.contents.search.storage
    return anchored(url, file.home) if url else None


def refitted(
    folder: Folder, model: Model, train: Place | None, events: Sequence[Any], test: Place | None
) -> StudyFile:
    """A study's file with new tables, and with its task and positive label kept."""
    file = stored_file(folder).without("search", "storage")
    data = file.contents.data
    if len(events) not in (0, wanted := len(file.contents.events)):
        raise InputError(
            f"{folder.path} has {wanted} event tables, and got {len(events)}. "
            "Pass one for each, in order, or none to keep the old ones."
        )
    if file.contents.snapshots is not None:
        if train is not None or test is not None:
            raise InputError(
                f"{folder.path} cuts its own snapshots, so it takes no --train or --test. "
                "Give it new events with --events."
            )
        return with_events(file, events)
    if train is None:
        raise InputError("Give the new training table, with --train.")
    if not is_path(train) or not (test is None or is_path(test)):
        raise InputError("A refit reads its tables from files. Save them, and pass their paths.")
    if data.test and not Path(data.test).exists():
        file = file.without("data", "test")
    if model.task == "binary" and data.positive is None:
        file = file.override("data", positive=str(model.labels[-1]))
    file = file.override(
        "data", train=absolute(train), test=absolute(test) if test else None, task=model.task
    )
    return with_events(file, events)


def _with_inferences(document: Document, layout: Layout, names: list[str]) -> Document:
    """Write down the keys, times and cutoffs that were inferred, and the `names` of frames."""
    document = deepcopy(document)
    for table, link in zip(document.get("events", []), layout.events, strict=True):
        if TABLES in Path(table["path"]).parts:
            table["name"] = link.name
        if "key" not in table:
            same = link.key == link.parent_key
            table["key"] = link.key if same else {"parent": link.parent_key, "child": link.key}
            table.update({"time": link.time} if link.time else {})
        if link.cutoff and link.parent is None:
            table.setdefault("cutoff", link.cutoff)
    lookups = document.get("lookups", [])
    for table, name in zip(lookups, names[len(layout.events) :], strict=True):
        if TABLES in Path(table["path"]).parts:
            table["name"] = name
    return document
