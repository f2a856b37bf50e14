"""The URLs of databases."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...features.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import URL


def sqlite_url(file: Path) -> str:
    """Spell a file as a URL, whatever characters its path holds."""
    return parse_url("sqlite://").set(database=str(file.absolute())).render_as_string()


def parse_url(url: str) -> "URL":
    """Read a URL. `postgres://`, which many hosts hand out, stands for `postgresql://`."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    # The message leaves the URL out: the password in a malformed one cannot be found and hidden.
    refusal = InputError(
        "The storage is not a database URL. Write it as postgresql://user:password@host/database, "
        "with any @ in the password as %40."
    )
    try:
        parts = make_url(url)
    except (ArgumentError, ValueError):
        raise refusal from None
    if parts.host and "@" in f"{parts.host}{parts.database}":
        raise refusal
    backend, plus, driver = parts.drivername.partition("+")
    if backend == "sqlite" and "?" in url and not parts.query:
        raise InputError("The storage's URL would end at its `?`. Write that character as %3F.")
    return parts.set(drivername=f"postgresql{plus}{driver}") if backend == "postgres" else parts
