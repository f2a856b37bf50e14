"""The study file: TOML in, checked settings out."""

import os
import tomllib
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import (
    AfterValidator,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from ...features._utils.options import Options
from ...features.errors import InputError
from ...features.settings import FeatureSettings
from ...features.snapshots.spec import CUTOFF, SnapshotSpec
from ...features.tables.specs import DataSpec, EventSpec, LookupSpec
from ...searchers.metrics.catalog import named_metric
from ...searchers.runtime.budget import parse_duration
from ...searchers.settings import (
    EnsembleSettings,
    SearchSettings,
    SelectSettings,
    Settings,
    ValidationSettings,
)
from . import plugins

Document: TypeAlias = dict[str, Any]
Place: TypeAlias = str | os.PathLike[str]


def _path_or_frame(table: Any) -> Any:
    if not isinstance(table, str | os.PathLike) and not hasattr(table, "columns"):
        raise ValueError("input should be a path")
    return os.fspath(table) if isinstance(table, os.PathLike) else table


#: A table's path or, from Python, a frame.
Source: TypeAlias = Annotated[Any, AfterValidator(_path_or_frame)]


class DataTable(DataSpec):
    train: Source = None
    test: Source = None


class EventTable(EventSpec):
    path: Source


class LookupTable(LookupSpec):
    path: Source


class SearchTable(SearchSettings):
    evaluations: PositiveInt | None = None
    time: float | None = None
    storage: str | None = None

    @field_validator("time", mode="before")
    @classmethod
    def _in_seconds(cls, time: Any) -> float:
        return parse_duration(str(time))


class Contents(Options):
    """A study file's tables, checked, with plug-ins in place of their names."""

    data: DataTable = Field(default_factory=DataTable)
    snapshots: SnapshotSpec | None = None
    events: list[EventTable] = Field(default_factory=list)
    lookups: list[LookupTable] = Field(default_factory=list)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    validation: ValidationSettings = Field(default_factory=ValidationSettings)
    search: SearchTable = Field(default_factory=SearchTable)
    ensemble: EnsembleSettings = Field(default_factory=EnsembleSettings)
    select: SelectSettings | None = None

    @model_validator(mode="after")
    def _require_one_source_of_rows(self) -> Self:
        if self.snapshots is None:
            for key in ("train", "target"):
                if getattr(self.data, key) is None:
                    raise ValueError(f"data.{key} is missing. Add it")
            return self
        if not self.events:
            raise ValueError("[snapshots] are cut from an event table. Add one under [[events]]")
        clashes = [f"data.{key}" for key in self.data.model_fields_set - {"task", "keep"}]
        clashes += [
            f"validation.{k}" for k in {"time", "horizon"} & self.validation.model_fields_set
        ]
        if clashes:
            raise ValueError(
                f"[snapshots] takes the place of {min(clashes)}. Remove one of the two"
            )
        return self

    def settings(self) -> Settings:
        validation = self.validation
        if self.snapshots is not None:
            forward = {"time": CUTOFF, "horizon": self.snapshots.horizon}
            validation = validation.model_copy(update=forward)
        search = {name: getattr(self.search, name) for name in SearchSettings.model_fields}
        return Settings(
            features=self.features,
            validation=validation,
            search=SearchSettings(**search),
            ensemble=self.ensemble,
            select=self.select,
        ).completed()

    def tables(self) -> list[str]:
        """The paths of the tables that the study learns from."""
        tables = [self.data.train, *(table.path for table in (*self.events, *self.lookups))]
        return [table for table in tables if isinstance(table, str)]


@dataclass(frozen=True)
class StudyFile:
    """A study file as it was written, but that its paths no longer depend on where it is.

    Attributes:
        path: Where it was read, if it was. Plug-ins are looked for beside it.
    """

    document: Document
    path: Path | None = None

    @classmethod
    def read(cls, path: Path) -> "StudyFile":
        home = path.absolute().parent
        return cls(with_paths(read_document(path), lambda file: home / file.expanduser()), path)

    @property
    def home(self) -> Path:
        return self.path.absolute().parent if self.path else Path.cwd()

    def override(self, table: str, **values: Any) -> "StudyFile":
        """Set keys of one table. None leaves a key as it is."""
        given = {key: value for key, value in values.items() if value is not None}
        present = self.document.get(table, {})
        if not given or not isinstance(present, dict):
            return self
        return replace(self, document={**self.document, table: {**present, **given}})

    def without(self, table: str, *keys: str) -> "StudyFile":
        if not isinstance(present := self.document.get(table), dict):
            return self
        kept = {key: value for key, value in present.items() if key not in keys}
        return replace(self, document={**self.document, table: kept})

    @cached_property
    def contents(self) -> Contents:
        try:
            contents = Contents.model_validate(plugins.imported(self.document, self.home))
        except ValidationError as error:
            raise InputError(f"{self.path or 'The study'}: {_explain(error)}") from None
        # Whole numbers may be amounts or classes, and a metric tells which.
        if contents.data.task is None and (metric := named_metric(str(contents.validation.metric))):
            task = "regression" if "regression" in metric.tasks else "classification"
            return self.override("data", task=task).contents
        return contents


def read_document(path: Path) -> Document:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path} is not a study file: {error}. Write it as TOML.") from None


def with_paths(document: Document, convert: Callable[[Path], str | Path]) -> Document:
    """Return a copy of the document with every path in it converted."""
    document = deepcopy(document)
    for table, key in _path_places(document):
        converted = convert(Path(table[key]))
        # An encoder is a folder or a hub's name, and only the disk can tell which.
        if key != "embeddings" or Path(converted).is_dir() or Path(table[key]).is_dir():
            table[key] = str(converted)
    return document


def _path_places(document: Document) -> Iterator[tuple[Document, str]]:
    places = {
        "data": ("train", "test"),
        "events": ("path",),
        "lookups": ("path",),
        "features": ("embeddings",),
        "text": ("vectors",),
    }
    for name, tables in document.items():
        for table in tables if isinstance(tables, list) else [tables]:
            if name in places and isinstance(table, dict):
                yield from (
                    (table, key)
                    for key in places[name]
                    if isinstance(table.get(key), str | os.PathLike)
                )
                yield from _path_places(table)


def _explain(error: ValidationError) -> str:
    """Word the first mistake. The value is left out, as it may hold a password."""
    mistake = error.errors()[0]
    # Pydantic adds the name of each type that a value failed to be.
    steps = [str(step + 1 if isinstance(step, int) else step) for step in mistake["loc"]]
    types = ("str", "int", "float", "constrained-int", "KeySpec")
    place = ".".join(step for step in steps if step not in types and "[" not in step)
    cause = mistake["msg"].removeprefix("Value error, ").rstrip(".")
    if mistake["type"] == "missing":
        return f"{place} is missing. Add it."
    if mistake["type"] == "list_type" and place in ("events", "lookups"):
        return f"write [[{place}]] with two brackets, once for each table."
    cause += "" if cause.endswith("?") else "."
    return f"in {place}, {cause[0].lower()}{cause[1:]}" if place else cause
