"""Storage URLs: what a study connects to, and what it may write down."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...features.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import URL

SECRETS = ("passw", "pwd", "secret", "token")


def sqlite_url(file: Path) -> str:
    """Spell a file as a URL, whatever characters its path holds."""
    return _parse("sqlite://").set(database=str(file.absolute())).render_as_string()


def anchored(url: str, base: Path) -> str:
    """Make the path of a SQLite file absolute, so that the study finds it from anywhere."""
    parts = _parse(url)
    if parts.get_backend_name() != "sqlite":
        return url
    if parts.database in (None, "", ":memory:"):
        raise InputError("The storage is in memory, so nothing could resume. Name a file in it.")
    return sqlite_url(base / str(parts.database))


def without_password(url: str) -> str:
    parts = _parse(url)
    secret = [key for key in parts.query if any(word in key.lower() for word in SECRETS)]
    return parts._replace(password=None).difference_update_query(secret).render_as_string()


def _parse(url: str) -> "URL":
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
    return parts
