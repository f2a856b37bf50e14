"""Turns a study file into a study folder, and a folder back into its study file."""

import os
import tomllib
import uuid
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import tomli_w

from ...features.errors import InputError
from ...features.tables.layout import Layout, NewRows
from ...features.tables.loading import Training, load_training
from ...features.tables.reading import parquet_parts
from ...searchers.model.model import Model
from ..config import plugins
from ..config.overrides import absolute, with_events
from ..config.study_file import Contents, Document, Place, StudyFile, read_document, with_paths
from .changes import binding_settings, digest
from .folder import MANIFEST, STORAGE_VARIABLE, Allowance, Folder, Manifest
from .status import Status
from .urls import anchored, without_password


def load_tables(contents: Contents) -> tuple[Training, NewRows | None]:
    """Read the training tables, and the test table in the same way."""
    training = load_training(
        contents.data,
        contents.events,
        contents.lookups,
        reserved=contents.validation.columns(),
        clock=contents.validation.time,
    )
    test = contents.data.test
    return training, None if test is None else training.layout.load(test)


def new_manifest(folder: Folder, file: StudyFile, layout: Layout) -> Manifest:
    """Describe a study that is about to begin. The folder's `storage` is the study's."""
    storage = without_password(folder.storage) if folder.storage else None
    document = with_paths(_with_inferences(file.document, layout), folder.relative)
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
    )


def stored_document(folder: Folder) -> Document:
    """The study file that ran, with its paths where the files are now. This imports nothing."""
    try:
        document = tomllib.loads(folder.manifest().study)
    except tomllib.TOMLDecodeError as error:
        raise folder.damaged(MANIFEST) from error
    return with_paths(document, folder.locate)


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
    if data.test and not Path(data.test).exists():
        file = file.without("data", "test")
    if model.task == "binary" and data.positive is None:
        file = file.override("data", positive=str(model.labels[-1]))
    file = file.override(
        "data", train=absolute(train), test=absolute(test) if test else None, task=model.task
    )
    return with_events(file, events)


def _with_inferences(document: Document, layout: Layout) -> Document:
    """Write down the keys, times and cutoffs that were inferred."""
    document = deepcopy(document)
    for table, link in zip(document.get("events", []), layout.events, strict=True):
        if "key" not in table:
            same = link.key == link.parent_key
            table["key"] = link.key if same else {"parent": link.parent_key, "child": link.key}
            table.update({"time": link.time} if link.time else {})
        if link.cutoff and link.parent is None:
            table.setdefault("cutoff", link.cutoff)
    return document
