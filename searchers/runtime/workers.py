"""Where work runs: on threads, since the kernels hold no GIL, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from ...features.errors import InputError

Result = TypeVar("Result")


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
        with self._connect() as client, parallel_config("dask", client=client, scatter=[shared]):
            yield from self._parallel(-1, None, "generator_unordered", "2*n_jobs")(calls)

    @staticmethod
    def _parallel(jobs: int, backend: str | None, mode: str, ahead: str = "n_jobs") -> Any:
        return Parallel(jobs, backend=backend, return_as=mode, batch_size=1, pre_dispatch=ahead)

    def _connect(self) -> Any:
        try:
            from distributed import Client

            return Client(self.scheduler, set_as_default=False, timeout=10)
        except ImportError as error:
            raise InputError("--scheduler needs Dask. Install covey's `dask` extra.") from error
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.scheduler} ({error}). Check the address."
            ) from error
