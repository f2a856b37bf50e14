"""The study folder: its files, its manifest and its lock. Light to import, for `covey status`."""

import json
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from ...features.errors import InputError
from ...searchers.runtime.errors import StorageError
from ...searchers.runtime.urls import sqlite_url
from .status import Status
from .urls import anchored, may_look_in

if TYPE_CHECKING:
    from ...searchers.search.storage import SearchStorage

Stored = TypeVar("Stored")

FORMAT = 2
STORAGE_VARIABLE = "COVEY_STORAGE"
MANIFEST, STUDY_FILE, LOCK = "manifest.json", "study.toml", ".lock"
LAYOUT, EXCERPTS, PROBLEM = "layout.npz", "excerpts.npz", "problem.npz"
HISTORY, MODEL, REPORT_DATA = "history.npz", "model.npz", "dossier.npz"
DATABASE, CHECKPOINTS, REPORT = "optuna.db", "checkpoints", "report.html"
TABLES = "kept-tables"
#: Everything that a study writes.
FILES = (
    *(MANIFEST, STUDY_FILE, LAYOUT, HISTORY, EXCERPTS, PROBLEM),
    *(MODEL, REPORT_DATA, DATABASE, CHECKPOINTS, TABLES, REPORT, LOCK),
)

#: Seconds that a run waits for the lock, which `status` holds for an instant to test it.
PATIENCE = 1.0
SQLITE_SIDE_FILES = ("-journal", "-wal", "-shm")
SQLITE_DAMAGE = ("malformed", "not a database", "holds no study")


class Allowance(BaseModel):
    """The budget of the latest run: the study's total of evaluations, seconds, or neither."""

    evaluations: int | None = None
    seconds: float | None = None
    spent: float = 0.0


class Manifest(BaseModel):
    """`manifest.json`. Every path in it but `origin` is relative to the folder.

    Attributes:
        origin: Where the folder was made.
        study: The study file that ran, as TOML.
        sources: The settings, as TOML, that each of the user's study files held at the start.
        digests: The SHA-256 of each table that was trained on.
        storage: The URL of the search's record, less its password; None for `optuna.db`.
        from_estimator: The study was fitted in Python, and has no tables to go back to.
        lags: By event table, how long after its last event a new row's cutoff may come.
        appended: Events were added to the kept ones.
    """

    format: int = FORMAT
    origin: str
    study: str
    sources: dict[str, str]
    digests: dict[str, str]
    storage: str | None
    budget: Allowance
    status: Status
    from_estimator: bool = False
    lags: dict[str, float] = {}
    appended: bool = False


class Folder:
    """A study folder. `storage` is the URL of its database with the password, if it needs one."""

    def __init__(self, path: Path, storage: str | None = None, trust: bool = False) -> None:
        self.path = path
        self.storage = storage
        self.trust = trust

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def writable(self, name: str) -> Path:
        """The path of something that is written in place, and so must not lead elsewhere.

        Other files are replaced by renaming, which replaces a link and leaves its target alone.
        """
        path = self.path / name
        if path.is_symlink():
            raise InputError(
                f"{path} is a link, and covey writes only inside a study folder. "
                "Remove it, or put a copy of what it points to in its place."
            )
        return path

    def manifest(self) -> Manifest:
        """Read the manifest afresh, as another process may be running the study."""
        file = self.path / MANIFEST
        if not file.is_file():
            raise InputError(
                f"{self.path} is not a study folder: it has no {MANIFEST}. "
                "Give the folder that `covey run` wrote."
            )
        try:
            fields = json.loads(file.read_bytes())
            if fields["format"] <= FORMAT:
                return Manifest.model_validate(fields)
        except (KeyError, TypeError, ValueError) as error:
            raise self.damaged(MANIFEST) from error
        raise InputError(
            f"{self.path} has format {fields['format']}, which is newer than the format {FORMAT} "
            "that this version reads. Upgrade covey."
        )

    def update(self, **fields: Any) -> None:
        """Change fields of the manifest, for a caller that holds the lock."""
        changed = self.manifest().model_copy(update={**fields, "format": FORMAT})
        self.write(MANIFEST, changed.model_dump_json(indent=1))

    def write(self, name: str, text: str) -> None:
        from ...features.persist.archive import replacing

        with replacing(self.path / name) as partial:
            partial.write_text(text, encoding="utf-8")

    def save(self, name: str, value: Any) -> None:
        from ...features.persist import archive

        archive.save(value, self.path / name)

    def load(self, name: str, kind: type[Stored]) -> Stored:
        from ...features.persist import archive

        value = archive.load(self.path / name, self.trust)
        if not isinstance(value, kind):
            raise self.damaged(name)
        return value

    def damaged(self, name: str) -> InputError:
        return InputError(
            f"{self.path / name} is damaged or missing. Restore it, or run the study again."
        )

    def locate(self, relative: str | Path) -> Path:
        """Find a user's file where it was at the start, or else where it moved with the folder."""
        places = [Path(self.manifest().origin), self.path.resolve()]
        old, new = (Path(os.path.normpath(place / relative)) for place in places)
        return new if new.exists() and not old.exists() else old

    def relative(self, file: str | Path) -> str:
        """Spell a user's file for `locate`."""
        here, file = self.path.resolve(), Path(file).absolute()
        file = file.parent.resolve() / file.name
        return Path(os.path.relpath(file, here) if file.drive == here.drive else file).as_posix()

    @contextmanager
    def search_storage(self, create: bool = False) -> Iterator["SearchStorage"]:
        """Open the search's record."""
        from ...searchers.search.storage import SearchStorage

        manifest = self.manifest()
        if manifest.storage is not None:
            given = self.storage or os.environ.get(STORAGE_VARIABLE)
            if not given and not self.trust:
                # The manifest may be a stranger's, so its word alone creates nothing.
                create = False
                if not may_look_in(manifest.storage, manifest.origin == str(self.path.resolve())):
                    raise StorageError(
                        f"{self.path} keeps its search in {manifest.storage}. To connect to that "
                        f"database, give its URL in --storage or {STORAGE_VARIABLE}."
                    )
            url = anchored(given or manifest.storage, Path.cwd())
        elif create or self.has(DATABASE):
            for suffix in SQLITE_SIDE_FILES:
                self.writable(DATABASE + suffix)
            url = sqlite_url(self.writable(DATABASE))
        else:
            raise self.damaged(DATABASE)
        try:
            search_storage = SearchStorage(url, manifest.status.name, create=create)
        except StorageError as error:
            if manifest.storage is None and any(sign in str(error) for sign in SQLITE_DAMAGE):
                raise self.damaged(DATABASE) from error
            if url == manifest.storage:
                cure = f"Passwords are not saved: give any in --storage or {STORAGE_VARIABLE}."
                raise StorageError(f"{error} {cure}") from error
            raise
        with closing(search_storage):
            yield search_storage

    def status(self) -> Status:
        """Read the study's state. A finished study needs no database for it."""
        running = self.manifest().status.state != "finished" and self._in_use()
        # This is read after the lock, since a run may have ended just before.
        status = self.manifest().status
        for name in (LAYOUT, MODEL) if status.members else ():
            if not zipfile.is_zipfile(self.path / name):
                raise self.damaged(name)
        if status.members and status.columns is None:
            status = status.changed(columns=self._every_column())
        if status.state == "finished":
            return status
        # A run makes its record before its bank, and until then a reader could get in its way.
        if self.has(PROBLEM):
            with self.search_storage() as search_storage:
                status = status.counting(search_storage.totals())
        return status.changed(state="running") if running else status

    def _every_column(self) -> list[str]:
        """What a model of format 1 needs, since its features do not name their inputs."""
        from ...features.tables.layout import Layout

        return self.load(LAYOUT, Layout).required_columns([None])

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for one run. The system frees the lock when the process dies."""
        lock = FileLock(self.writable(LOCK))
        try:
            lock.acquire(timeout=PATIENCE)
        except Timeout:
            raise self._busy() from None
        try:
            yield
        finally:
            lock.release()

    def _in_use(self) -> bool:
        try:
            # The wait outlasts another `status`, but not a run.
            with FileLock(self.writable(LOCK), timeout=0.03, poll_interval=0.01):
                return False
        except Timeout:
            return True
        except OSError:
            # A folder that cannot be written, such as another user's, still shows its status.
            return False

    def _busy(self) -> InputError:
        return InputError(
            f"{self.path} is in use by another run. Wait for it, or stop it and then resume; "
            "`covey status` shows how far it is."
        )

    def require_vacant(self) -> None:
        """Refuse a place where a new study would overwrite anything."""
        if self.has(MANIFEST):
            running = ", and is in use" if self._in_use() else ""
            raise InputError(
                f"{self.path} already holds a study{running}. "
                "Continue it with `covey resume`, or choose another --out."
            )
        for taken in (self.path, *(self.path / name for name in FILES if name != LOCK)):
            if os.path.lexists(taken) and not (taken == self.path and taken.is_dir()):
                raise InputError(f"A study would overwrite {taken}. Choose another --out.")

    def create(self, manifest: Manifest, archives: dict[str, Any]) -> None:
        """Make the study. A new folder appears whole or not at all."""
        self.require_vacant()
        if self.path.exists():
            with self.locked():
                if self.has(MANIFEST):
                    raise self._busy()
                self._fill(manifest, archives)
            return
        staging = Folder(self.path.with_name(f".partial-{self.path.name}-{uuid.uuid4().hex[:8]}"))
        try:
            staging.path.mkdir(parents=True)
            staging._fill(manifest, archives)
            staging.path.rename(self.path)
        except OSError:
            self.require_vacant()
            raise
        finally:
            shutil.rmtree(staging.path, ignore_errors=True)

    def _fill(self, manifest: Manifest, archives: dict[str, Any]) -> None:
        for name, value in archives.items():
            self.save(name, value)
        (self.path / LOCK).touch()
        self.write(MANIFEST, manifest.model_dump_json(indent=1))
        self.write(STUDY_FILE, manifest.study)

    def discard(self) -> None:
        """Remove the study's own files, and the folder if it holds no others."""
        for name in (CHECKPOINTS, TABLES):
            shutil.rmtree(self.path / name, ignore_errors=True)
        for name in FILES:
            (self.path / name).unlink(missing_ok=True)
        if not any(self.path.iterdir()) and not self.path.samefile(Path.cwd()):
            self.path.rmdir()
