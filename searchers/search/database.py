"""Opens Optuna's storage in a database, and words its failures."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from ...features.errors import InputError
from ..runtime.errors import StorageError
from ..runtime.urls import parse_url
from . import trial_tables
from .trial_tables import SCHEMA

#: Tries at creating the tables while other processes create them too, and the seconds between.
TRIES, PAUSE = 30, 0.2
#: Seconds that a write waits for another process to finish with a SQLite file.
SQLITE_PATIENCE = 30


class Database:
    """Optuna's storage at a URL, with its tables created if they are missing.

    With `holding`, a database that lacks the study of that name is refused and left untouched.
    """

    def __init__(self, url: str, holding: str | None = None) -> None:
        self.url, self.storage = url, _connect(url, holding)

    def explaining_failures(self) -> AbstractContextManager[None]:
        return _explaining_failures(self.url)

    def append(self, by_study: Mapping[int, Sequence[FrozenTrial]]) -> None:
        with self.explaining_failures():
            trial_tables.append_trials(self.storage.engine, by_study)

    def system_attributes(self, study: int, key: str, most: int | None) -> list[Any]:
        with self.explaining_failures():
            return trial_tables.system_attributes(self.storage.engine, study, key, most)

    def count_waiting(self, names: Sequence[str]) -> int:
        with self.explaining_failures():
            return trial_tables.count_waiting(self.storage.engine, names)

    def close(self) -> None:
        self.storage.engine.dispose()


def _connect(url: str, holding: str | None) -> RDBStorage:
    try:
        parts = parse_url(url)
    except InputError as error:
        raise StorageError(str(error)) from None
    in_file = parts.get_backend_name() == "sqlite"
    # Servers drop a connection that was idle through a long stage.
    options: dict[str, Any] = (
        {"connect_args": {"timeout": SQLITE_PATIENCE}} if in_file else {"pool_pre_ping": True}
    )
    spelled = parts.render_as_string(hide_password=False)
    with _explaining_failures(url):
        absent = in_file and not Path(parts.database or "").is_file()
        if holding is not None and (absent or not _holds(spelled, holding)):
            raise StorageError(
                f"{_where(url)} holds no study named {holding!r}. "
                "Give the storage that the study was run with."
            )
        if absent:
            trial_tables.create_sqlite_tables(create_engine(spelled, poolclass=NullPool, **options))
        storage = _create_tables(spelled, options)
        if (found := storage.get_current_version()) != SCHEMA:
            storage.engine.dispose()
            raise StorageError(
                f"{_where(url)} has Optuna's schema {found}, and covey writes {SCHEMA}. Upgrade an "
                "older one with `optuna storage upgrade`. For a newer one, upgrade covey or use "
                f"another database with an Optuna that writes {SCHEMA} (this is "
                f"{optuna.__version__})."
            )
    return storage


@contextmanager
def _explaining_failures(url: str) -> Iterator[None]:
    """Turn a database's errors into a `StorageError` that shows no password."""
    try:
        yield
    except ImportError as error:
        raise StorageError(
            f"{_where(url)} needs a driver. For PostgreSQL, install covey's `postgres` extra."
        ) from error
    except (SQLAlchemyError, StorageInternalError) as error:
        cause = getattr(error.__cause__, "orig", None) or getattr(error, "orig", error)
        raise StorageError(
            f"{_where(url)} failed: {_hide_passwords(str(cause)).splitlines()[0]}. "
            "Check the database and the free space; the stored work is kept."
        ) from None


def _holds(url: str, name: str) -> bool:
    engine = create_engine(url)
    try:
        return trial_tables.has_study(engine, name)
    finally:
        engine.dispose()


def _create_tables(url: str, options: dict[str, Any]) -> RDBStorage:
    """Optuna looks for each table and then creates it, and another process may come between."""
    for _ in range(TRIES):
        try:
            return RDBStorage(url, options, skip_compatibility_check=True)
        except SQLAlchemyError as error:
            if not isinstance(error, IntegrityError) and "already exists" not in str(error):
                raise
        time.sleep(PAUSE)
    return RDBStorage(url, options, skip_compatibility_check=True)


def _where(url: str) -> str:
    return f"The storage {_hide_passwords(url)}"


def _hide_passwords(text: str) -> str:
    return re.sub(r"(://[^:/\s]*:|^\w+:(?!//)).*(?=@)|(password=)[^&\s]*", r"\1\2***", text)
