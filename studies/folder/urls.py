"""Storage URLs: what a study connects to, and what it may write down."""

from pathlib import Path

from ...features.errors import InputError
from ...searchers.runtime.urls import parse_url, sqlite_url

SECRETS = ("passw", "pwd", "secret", "token")
#: Options of a server's URL that make its driver read or write no file of the URL's choosing.
HARMLESS_OPTIONS = {"host", "port", "sslmode", "connect_timeout", "application_name"}


def anchored(url: str, base: Path) -> str:
    """Make the path of a SQLite file absolute, so that the study finds it from anywhere."""
    parts = parse_url(url)
    if parts.get_backend_name() != "sqlite":
        return url
    if parts.database in (None, "", ":memory:"):
        raise InputError("The storage is in memory, so nothing could resume. Name a file in it.")
    return sqlite_url(base / str(parts.database))


def without_password(url: str) -> str:
    parts = parse_url(url)
    secret = [key for key in parts.query if any(word in key.lower() for word in SECRETS)]
    return parts._replace(password=None).difference_update_query(secret).render_as_string()


def may_look_in(url: str, made_here: bool) -> bool:
    """Whether a database that only a manifest names may be searched for the manifest's study.

    A server is sent the user's credentials, so a folder from elsewhere cannot choose one.
    """
    parts = parse_url(url)
    return parts.get_backend_name() == "sqlite" or (
        made_here and HARMLESS_OPTIONS.issuperset(parts.query)
    )
