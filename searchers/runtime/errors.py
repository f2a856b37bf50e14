"""The errors for a database or a cluster that fails. The work that is stored stays intact."""


class StorageError(RuntimeError):
    """The storage cannot be reached, read or written."""


class ClusterError(RuntimeError):
    """A Dask cluster has no workers, was lost, or cannot run the study's plug-ins."""
