"""Says whose code failed, where it is not covey's."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError


@contextmanager
def naming_failures(culprit: str) -> Iterator[None]:
    """Turn an error in the block into an `InputError` that names `culprit` and the line."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise InputError(
            f"{culprit} failed at {place.filename}, line {place.lineno}, with "
            f"{type(error).__name__}: {str(error).rstrip('.')}. Fix it, or leave it out."
        ) from error
