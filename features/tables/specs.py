"""What a user says about their tables."""

from typing import Annotated, Any, Literal

from pydantic import Field

from .._utils.options import Options
from ..dataset import Kind
from ..target import Task

Columns = str | Annotated[list[str], Field(min_length=1)]


class TableSpec(Options):
    """What every table takes."""

    drop: list[str] = Field(default_factory=list)
    keep: list[str] = Field(default_factory=list)
    types: dict[str, Kind] = Field(default_factory=dict)
    formats: dict[str, str] = Field(default_factory=dict)
    encoding: str | None = None


class DataSpec(TableSpec):
    """The `[data]` table of a study file. `train` and `test` are paths or frames."""

    train: Any
    test: Any = None
    target: str | None = None
    id: Columns | None = None
    test_id: Columns | None = None
    pairs: list[tuple[str, str]] = Field(default_factory=list)
    task: Task | Literal["classification"] | None = None
    positive: Any = None
    weight: str | None = None


class KeySpec(Options):
    """A key that the two tables name differently."""

    parent: Columns
    child: Columns


class LookupSpec(TableSpec):
    """A many-to-one table. `path` is a path or a frame; `name` defaults to the file's stem."""

    path: Any
    key: Columns | KeySpec | None = None
    parent: str | None = None
    name: str | None = None


class EventSpec(LookupSpec):
    """A one-to-many table. With no `key`, both the key and the time column are inferred.

    With no `cutoff`, a date of the main table may be taken as one. False counts every event.
    """

    time: str | None = None
    cutoff: str | Literal[False] | None = None
