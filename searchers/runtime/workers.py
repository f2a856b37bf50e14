"""Where work runs: on threads, since the kernels hold no GIL, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from ...features._utils.processes import keeping_start_method
from ...features.errors import InputError
from .errors import ClusterError

Result = TypeVar("Result")

#: Seconds to wait for a scheduler to answer, and then for its first worker.
PATIENCE = 10


@dataclass(frozen=True)
class Workers:
    """`jobs` counts local cores as joblib does, None being all. `scheduler` is a Dask address."""

    jobs: int | None = None
    scheduler: str | None = None

    @property
    def cores(self) -> int:
        jobs = self.jobs or -1
        return jobs if jobs > 0 else max(1, int(cpu_count()) + 1 + jobs)

    def map(self, function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
        """Yield results in order, from this machine. Items are drawn as cores come free."""
        if self.jobs == 1:
            yield from map(function, items)
            return
        with keeping_start_method():
            parallel = self._parallel(self.cores, "threading", "generator")
            yield from parallel(delayed(function)(item) for item in items)

    def spread(
        self, function: Callable[[Any, Any], Result], shared: Any, items: Iterable[Any]
    ) -> Iterator[Result]:
        """Yield results as they finish. Each worker of a cluster is sent `shared` once."""
        calls = (delayed(function)(shared, item) for item in items)
        if self.scheduler is None:
            yield from self._parallel(self.cores, "threading", "generator_unordered")(calls)
            return
        with self._connect() as client:
            try:
                client.wait_for_workers(1, timeout=PATIENCE)
                with parallel_config("dask", client=client, scatter=[shared]):
                    yield from self._parallel(-1, None, "generator_unordered", "2*n_jobs")(calls)
            except TimeoutError as error:
                raise ClusterError(
                    f"The Dask scheduler at {self.scheduler} has no workers. "
                    f"Start one with `dask worker {self.scheduler}`."
                ) from error
            except (OSError, CancelledError) as error:
                raise ClusterError(
                    f"The Dask cluster at {self.scheduler} failed ({error}). Check its scheduler."
                ) from error

    @staticmethod
    def _parallel(jobs: int, backend: str | None, mode: str, ahead: str = "n_jobs") -> Any:
        return Parallel(jobs, backend=backend, return_as=mode, batch_size=1, pre_dispatch=ahead)

    def _connect(self) -> Any:
        try:
            from distributed import Client

            return Client(self.scheduler, set_as_default=False, timeout=PATIENCE)
        except ImportError as error:
            raise InputError("--scheduler needs Dask. Install covey's `dask` extra.") from error
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.scheduler} ({error}). Check the address."
            ) from error
