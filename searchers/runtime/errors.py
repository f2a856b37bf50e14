"""The error for a storage that fails."""


class StorageError(RuntimeError):
    """The storage cannot be reached, read or written. What it holds is intact."""
