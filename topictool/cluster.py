"""Spreading work over a Dask cluster. Importing this module does not load Dask."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from topictool.core.errors import InputError

type Future = Any

_CONNECT_SECONDS = 3
_WORKER_SECONDS = 10  # for a worker to come, when there is none
_CHECK_SECONDS = 2
_JOBS_PER_THREAD = 3


class LostError(Exception):
    """A worker has died with something that it was keeping."""


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self.threads = self._await_workers()

    def map[Job, Shared, Result](
        self, work: Callable[[Job, Shared], Result], jobs: Iterable[Job], shared: Shared
    ) -> Iterator[Result]:
        """Like Workers.map. `shared` goes once to each worker, and a dead one's jobs are redone."""
        everywhere = self.submit(partial(_unchanged, shared))
        running: deque[Future] = deque()
        for job in jobs:
            running.append(self.submit(partial(work, job), everywhere))
            if len(running) > _JOBS_PER_THREAD * self.threads:
                yield self.result(running.popleft())
        while running:
            yield self.result(running.popleft())

    def keep(self, values: list[Any]) -> list[Future]:
        """Deal values out to the workers. The scheduler has no copy, so they can be lost."""
        self._await_workers()
        try:
            return list(self._client.scatter(values, hash=False))
        except OSError as error:
            raise LostError from error

    def submit(self, work: Callable[..., Any], *kept: Future) -> Future:
        """Other arguments belong in a partial, as Dask would search them for tasks."""
        try:
            return self._client.submit(work, *kept, pure=False)
        except CancelledError as error:
            raise LostError from error

    def result(self, future: Future) -> Any:
        while True:
            try:
                return future.result(_CHECK_SECONDS)
            except TimeoutError:
                self._await_workers()
            except CancelledError as error:
                raise LostError from error

    def _await_workers(self) -> int:
        """The number of their threads."""
        try:
            self._client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The cluster has no workers; start some with: dask worker {self._address}"
            ) from error
        return max(1, sum(self._client.nthreads().values()))


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """Whatever goes wrong with the cluster ends as an InputError."""
    try:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError
    except ImportError as error:
        cure = "install it with: pip install 'topictool[cluster]'"
        raise InputError(f"`cluster` needs Dask Distributed; {cure}") from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)  # it logs tracebacks
    warnings.filterwarnings("ignore", module="distributed")
    with _client_of(address) as client:
        try:
            cluster = Cluster(client, address)
            _check_versions(client, address)
            yield cluster
        except Exception as error:
            broken = isinstance(error, LostError | KilledWorker | CommClosedError)
            if not broken and client.status == "running":
                raise
            raise InputError(
                f"The cluster at {address} failed, as its scheduler stopped or its workers kept"
                " dying; see their logs, and run again."
            ) from error


def _client_of(address: str) -> Any:
    from distributed import Client
    from distributed.comm import get_address_host_port

    try:
        get_address_host_port(address)  # a Client that fails at once races with its own thread
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}; start one with `dask scheduler`, and give"
            " the address that it prints, such as tcp://HOST:8786."
        ) from error


def _check_versions(client: Any, address: str) -> None:
    """The scheduler too must load each task that it passes on."""
    from importlib import metadata

    ours = metadata.version("topictool")
    found = client.run(metadata.version, "topictool", on_error="return")
    try:
        found[address] = client.run_on_scheduler(metadata.version, "topictool")
    except ImportError:
        found[address] = None
    for place, theirs in found.items():
        if theirs != ours and not isinstance(theirs, OSError):  # which is from a dead worker
            raise InputError(
                f"The Dask process at {place} lacks topictool {ours}; install it there."
            )


def _unchanged[Shared](value: Shared) -> Shared:
    return value
