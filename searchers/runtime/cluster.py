"""Runs tasks on a Dask cluster. Its workers share no disk and no clock with the coordinator."""

import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import Empty, SimpleQueue
from threading import Lock
from typing import Any

import cloudpickle
import dask
import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded before it can be limited.
from distributed import Client, Future, get_worker

from ...features._utils.threads import one_thread_predicting
from ...features.errors import InputError
from .errors import ClusterError

#: Seconds to wait for a scheduler to answer, and for it to have a worker.
PATIENCE = 10
#: Seconds between looks at which workers there are, while no task ends.
POLL = 1.0
NO_SIZE_WARNING = {"distributed.admin.large-graph-warning-threshold": "1PB"}


class Cluster:
    """One connection to the scheduler at `address`."""

    def __init__(self, address: str) -> None:
        self.address = address
        try:
            self.client = Client(address, set_as_default=False, timeout=PATIENCE)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Check the address."
            ) from error

    def cores(self) -> Counter[str]:
        """Each worker's threads, by its address. With no worker, this waits for one."""
        with self._naming_failures():
            while not (threads := self.client.nthreads()):
                try:
                    self.client.wait_for_workers(1, timeout=PATIENCE)
                except TimeoutError as error:
                    raise ClusterError(
                        f"The Dask scheduler at {self.address} has no workers. "
                        f"Start one with `dask worker {self.address}`."
                    ) from error
        return Counter(threads)

    def now(self) -> float:
        """The time on the scheduler's clock, which a task can give to `seconds_since`."""
        with self._naming_failures():
            return float(self.client.run_on_scheduler(_wall_clock))

    def spread(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """Yield results as they finish. An item is drawn only when a core is free for it."""
        running: dict[Future[bytes], str] = {}
        ended: SimpleQueue[Future[bytes]] = SimpleQueue()
        # The scheduler keeps a task's arguments, so unlike scattered data, these outlive a worker.
        parcel = self._submit(_Parcel, _pickled(function))
        waiting = map(_pickled, items)
        while True:
            cores, busy = self.cores(), Counter(running.values())
            # Every worker gets a first task before any gets a second.
            free = sorted(
                (n, worker) for worker in cores for n in range(busy[worker], cores[worker])
            )
            for (_, worker), item in zip(free, waiting, strict=False):
                # Left to choose, Dask would queue every task where the parcel already is.
                task = self._submit(_run, parcel, item, workers=[worker], allow_other_workers=True)
                task.add_done_callback(ended.put)
                running[task] = worker
            if not running:
                return
            try:
                del running[task := ended.get(timeout=POLL)]
            except Empty:
                continue
            with self._naming_failures():
                result = pickle.loads(task.result())
            yield result

    def _submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with self._naming_failures(), dask.config.set(NO_SIZE_WARNING):
            return self.client.submit(function, *arguments, pure=False, **options)

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except (InputError, ClusterError):
            raise
        except Exception as error:
            raise ClusterError(
                f"The Dask cluster at {self.address} failed ({type(error).__name__}: {error}). "
                "Check its scheduler and its workers."
            ) from error


def seconds_since(moment: float) -> float:
    """In a task, the time that has passed since a moment on the scheduler's clock."""
    return max(0.0, float(_wall_clock() + get_worker().scheduler_delay - moment))


def _wall_clock() -> float:
    return time.time()


class _Parcel:
    """A pickled function with its data. A worker unpickles it once, for all its tasks."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled, self.lock = pickled, Lock()
        self.function: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self.pickled,)

    def opened(self) -> Any:
        with self.lock:
            self.function = self.function or _unpickled(self.pickled)
        return self.function


def _run(parcel: _Parcel, item: bytes) -> bytes:
    function = parcel.opened()
    # Several tasks may share a worker, and this limit lasts until the last of them ends.
    with one_thread_predicting():
        return _pickled(function(_unpickled(item)))


def _pickled(value: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (TypeError, ValueError, pickle.PicklingError) as error:
        raise ClusterError(
            f"A plug-in cannot be sent between machines ({error}). Make it and what it fits "
            "picklable, or leave out --scheduler."
        ) from error


def _unpickled(pickled: bytes) -> Any:
    try:
        return pickle.loads(pickled)
    except (ImportError, AttributeError) as error:
        raise ClusterError(
            f"A Dask worker cannot load the study ({error}). Give every worker this version of "
            "covey, and the study's plug-ins on its PYTHONPATH."
        ) from error
