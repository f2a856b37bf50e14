"""Where work runs: on threads, since the kernels hold no GIL, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

from joblib import Parallel, cpu_count, delayed

from ...features._utils.processes import keeping_start_method
from ...features.errors import InputError

if TYPE_CHECKING:
    from .cluster import Cluster

Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """`jobs` counts local cores as joblib does, None being all. `scheduler` is a Dask address.

    The cluster is connected to on first use, and stays so until the `with` block ends.
    """

    jobs: int | None = None
    scheduler: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if cluster := vars(self).pop("cluster", None):
            cluster.client.close()

    @property
    def cores(self) -> int:
        """This machine's."""
        jobs = self.jobs or -1
        return jobs if jobs > 0 else max(1, int(cpu_count()) + 1 + jobs)

    @cached_property
    def cluster(self) -> "Cluster | None":
        if self.scheduler is None:
            return None
        try:
            from .cluster import Cluster
        except ImportError as error:
            raise InputError("--scheduler needs Dask. Install covey's `dask` extra.") from error
        return Cluster(self.scheduler)

    def map(self, function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        """Yield results in order, from this machine. Items are drawn as cores come free."""
        return self._on_threads(function, items, "generator")

    def spread(self, function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        """Yield results as they finish, from the cluster if there is one.

        A worker is sent `function`, with all the data that it holds, once.
        """
        if self.cluster:
            return self.cluster.spread(function, items)
        return self._on_threads(function, items, "generator_unordered")

    def gather(self, function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        """As `spread`, but return all the results, in order."""
        found = dict(self.spread(lambda entry: (entry[0], function(entry[1])), enumerate(items)))
        return [found[place] for place in range(len(found))]

    def _on_threads(
        self, function: Callable[[Any], Result], items: Iterable[Any], mode: str
    ) -> Iterator[Result]:
        if self.jobs == 1:
            yield from map(function, items)
            return
        with keeping_start_method():
            parallel = Parallel(
                self.cores, "threading", return_as=mode, batch_size=1, pre_dispatch="n_jobs"
            )
            yield from parallel(delayed(function)(item) for item in items)
