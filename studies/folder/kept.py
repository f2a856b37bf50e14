"""The tables that a folder keeps whole: frames it was given, and events that can be added to."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import polars as pl

from ...features.errors import InputError
from ...features.notices import Notice
from ...features.persist.archive import replacing
from ...features.snapshots.scoring import gap_notices
from ...features.tables.appending import append_events
from ...features.tables.frames import to_frame
from ...features.tables.history import History
from ...features.tables.layout import Layout
from ...features.tables.links import Link
from ...features.tables.reading import Raw, is_path, parquet_parts, read_raw
from ..config.study_file import Document
from .changes import digest
from .folder import HISTORY, TABLES, Folder


def without_frames(folder: Folder, document: Document) -> tuple[Document, dict[str, Any]]:
    """Put in each frame's place the file that will keep it. Also return the frames, by file."""
    document, frames = deepcopy(document), {}
    places = [(document.get("data", {}), key, key) for key in ("train", "test")]
    for kind in ("events", "lookups"):
        places += [(t, "path", f"{kind}-{n}") for n, t in enumerate(document.get(kind, []), 1)]
    for table, key, name in places:
        if key in table and not is_path(table[key]):
            frames[name], table[key] = table[key], str(_file(folder, name).absolute())
    return document, frames


def keep(folder: Folder, name: str, table: Any) -> None:
    folder.writable(TABLES).mkdir(exist_ok=True)
    with replacing(_file(folder, name)) as partial:
        to_frame(table).write_parquet(partial, compression="lz4")


def keep_events(folder: Folder, tables: Sequence[pl.DataFrame]) -> None:
    for number, table in enumerate(tables, 1):
        keep(folder, f"events-{number}", table)


def read_events(link: Link, source: Any) -> Raw:
    return read_raw(source, link.name, encoding=link.schema.encoding).without_empty_rows()


def kept_events(folder: Folder, layout: Layout, document: Document) -> list[Raw]:
    """Each event table as the folder keeps it, or else as it was trained on."""
    tables, digests = [], folder.manifest().digests
    trained = {folder.locate(relative): before for relative, before in digests.items()}
    for place, link in enumerate(layout.events):
        own, written = _file(folder, f"events-{place + 1}"), document.get("events")
        source = Path(written[place]["path"]) if written else own
        parts = parquet_parts(source) or [source]
        if own.is_file():
            tables.append(Raw(read_raw(own).frame, link.name))
        elif all(part.is_file() and trained.get(part) == digest(part) for part in parts):
            tables.append(read_events(link, source))
        else:
            tables.append(_from_history(folder, layout, place))
    return tables


def appended(
    layout: Layout,
    kept: Sequence[Raw],
    sources: Sequence[Any],
    horizon: str | float | None,
    notices: list[Notice],
) -> list[Raw]:
    """Add the `sources` to the kept tables, which take them in turn."""
    if not kept or not sources or len(sources) % len(kept):
        raise InputError(
            f"--append needs new events for each of the study's event tables, and got "
            f"{len(sources)}. Pass --events for these, in order: "
            f"{', '.join(layout.event_names) or 'none, as it has none'}."
        )
    tables = list(kept)
    for number, source in enumerate(sources):
        place = number % len(tables)
        link = layout.events[place]
        new = read_events(link, source)
        notices += gap_notices(link, new, tables[place], horizon)
        tables[place] = append_events(layout, link, tables[place], new, notices)
    return tables


def _from_history(folder: Folder, layout: Layout, place: int) -> Raw:
    """The columns that the model reads. They are all there is once the training file is gone."""
    link = layout.events[place]
    is_joined = link.parent or any(other.parent == link.name for other in layout.links)
    if is_joined or not isinstance(link.key, str):
        raise InputError(
            f"The file of {link.name} that {folder.path} was trained on has changed or is gone, so "
            "nothing can be appended to it. Restore it, or pass the whole log without --append."
        )
    frame, keys, times = folder.load(HISTORY, History).tables[place]
    own = [keys.alias(link.key), *([] if times is None else [times.alias(str(link.time))])]
    return Raw(pl.DataFrame([*own, *frame]), link.name)


def _file(folder: Folder, name: str) -> Path:
    return folder.path / TABLES / f"{name}.parquet"
