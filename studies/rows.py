"""Finds the rows that a study is asked to score, and the events that they see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..features.errors import InputError
from ..features.notices import Notice
from ..features.snapshots.scoring import require_fresh, require_whole, rows_at
from ..features.snapshots.spec import SnapshotSpec
from ..features.tables.history import History
from ..features.tables.layout import Layout, NewRows
from ..features.tables.reading import Raw
from .config.study_file import Document
from .folder.folder import HISTORY, Folder
from .folder.kept import appended, keep_events, kept_events, read_events
from .folder.starting import stored_document
from .listener import Listener


@dataclass
class RowReader:
    folder: Folder
    layout: Layout
    listener: Listener

    @cached_property
    def snapshots(self) -> SnapshotSpec | None:
        written = self._document.get("snapshots")
        return None if written is None else SnapshotSpec.model_validate(written)

    def read(self, table: Any, events: Sequence[Any], at: Any, append: bool) -> NewRows:
        """Read a table, or else the snapshot `at` a time. Events are kept only if all goes well."""
        if table is None and self.snapshots is None:
            raise InputError(
                f"{self.folder.path} has no [snapshots], so it cannot find the rows to score by "
                "itself. Give a table of them."
            )
        if table is not None and at is not None:
            raise InputError(
                "A table's rows have their own cutoffs. Give a table or --at, not both."
            )
        if append:
            with self.folder.locked():
                logs = self._with(events)
                rows = self._from_kept(table, logs, at)
                keep_events(self.folder, [log.frame for log in logs])
                self.folder.update(appended=True)
        elif len(events):
            rows = self._from_given(table, events, at)
        elif table is None or (manifest := self.folder.manifest()).appended:
            rows = self._from_kept(table, self._kept(), at)
        else:
            rows = self._history.load(self.layout, table)
            require_fresh(rows.data.events, manifest.lags)
        self.listener.notify(rows.notices)
        return rows

    def for_refit(self, events: Sequence[Any], append: bool) -> Sequence[Any]:
        """The event tables of a refit. None stands for the study's own files."""
        if append:
            return [log.frame for log in self._with(events)]
        if len(events):
            self._require_whole(events)
            return events
        paths = [Path(table["path"]) for table in self._document.get("events", [])]
        # The new study must not depend on a table that this folder keeps.
        is_lost = any(not p.exists() or p.is_relative_to(self.folder.path.resolve()) for p in paths)
        if self.folder.manifest().appended or (self.snapshots and is_lost):
            return [log.frame for log in self._kept()]
        return ()

    @cached_property
    def _document(self) -> Document:
        return stored_document(self.folder)

    @cached_property
    def _history(self) -> History:
        return self.folder.load(HISTORY, History)

    def _kept(self) -> list[Raw]:
        return kept_events(self.folder, self.layout, self._document)

    def _with(self, events: Sequence[Any]) -> list[Raw]:
        ahead = self._document.get("snapshots") or self._document.get("validation", {})
        notices: list[Notice] = []
        logs = appended(self.layout, self._kept(), events, ahead.get("horizon"), notices)
        self.listener.notify(notices)
        return logs

    def _from_kept(self, table: Any, logs: list[Raw], at: Any) -> NewRows:
        if table is None:
            return self.layout.load(self._snapshot(logs, at), logs)
        rows = self.layout.load(table, logs)
        require_fresh(rows.data.events, self.folder.manifest().lags)
        return rows

    def _from_given(self, table: Any, events: Sequence[Any], at: Any) -> NewRows:
        if table is None:
            if len(events) != len(self.layout.events):
                raise InputError(
                    f"Got {len(events)} event tables. Pass these, in order: "
                    f"{', '.join(self.layout.event_names)}. To add to them, pass --append."
                )
            events = list(map(read_events, self.layout.events, events))
            self._require_whole(events)
            table = self._snapshot(events, at)
        return self._history.load(self.layout, table, events)

    def _require_whole(self, events: Sequence[Any]) -> None:
        if self.snapshots is not None:
            for link, given, kept in zip(self.layout.events, events, self._kept(), strict=False):
                require_whole(link, read_events(link, given), kept)

    def _snapshot(self, logs: Sequence[Raw], at: Any) -> Raw:
        assert self.snapshots is not None
        notices: list[Notice] = []
        rows = rows_at(self.snapshots, self.layout, logs, at, notices)
        self.listener.notify(notices)
        return Raw(rows, "the snapshot")
