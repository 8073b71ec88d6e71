"""The cores and memory that this process may use, and a pool of threads over those cores."""

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from topictool.core.errors import InputError, in_bytes, whole

_GROUPS, _OUR_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_VERSION_1_FILES = {
    "cpu": ["cpu.cfs_quota_us", "cpu.cfs_period_us"],
    "memory": ["memory.limit_in_bytes"],
}


def available_cores() -> int:
    """Those that this process may run on, or fewer under a container's quota of processor time."""
    quotas = [quota / period for quota, period in _group_limits("cpu")]
    return math.ceil(min([os.process_cpu_count() or 1, *quotas]))


def memory_limit() -> float:
    """Bytes of memory: the least of the machine's, the container's and the process's limits."""
    if sys.platform == "win32":
        return float("inf")
    import resource

    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    limits += [limit for (limit,) in _group_limits("memory")]
    return min(limit for limit in limits if limit > 0)


def check_memory(job: str, needed: float, cure: str = "ask for fewer topics or words") -> None:
    if needed > (limit := memory_limit()):
        raise InputError(f"{job} needs {in_bytes(needed)} and there is {in_bytes(limit)}; {cure}.")


def one_blas_thread(module: str = "numpy") -> AbstractContextManager[object]:
    """Our own threads spread the work, so the BLAS that `module` loads must add none."""
    if os.environ.get("OPENBLAS_NUM_THREADS") == os.environ.get("OMP_NUM_THREADS") == "1":
        return nullcontext()  # as the command line sets them
    limit: AbstractContextManager[object] = _blas_of(module).limit(limits=1)
    return limit


@cache
def _blas_of(module: str) -> Any:
    from threadpoolctl import ThreadpoolController

    import_module(module)
    return ThreadpoolController()


def _group_limits(controller: str) -> Iterator[list[int]]:
    """The caps of this process's control groups and of all above them, as Docker and Slurm set."""
    for line in _OUR_GROUPS.read_text().splitlines() if _OUR_GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        names = _VERSION_1_FILES[controller] if controllers else [f"{controller}.max"]
        place = Path(group.lstrip("/"))
        for folder in (place, *place.parents):
            with suppress(OSError, ValueError):  # hidden from us, or "max"
                files = (_GROUPS / controllers / folder / name for name in names)
                numbers = [int(word) for file in files for word in file.read_text().split()]
                if min(numbers) > 0:
                    yield numbers


class Workers:
    """Threads for code that releases the GIL.

    Results come in the order of the jobs, so merging them gives the same answer at any thread
    count, provided that the jobs were cut from the data and not from the number of threads.
    """

    def __init__(self, threads: int | None = None) -> None:
        self.threads = available_cores() if threads is None else whole("threads", threads)
        self._pool = ThreadPoolExecutor(self.threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map[Job, Result](
        self, work: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[Result]:
        """Yield each job's result, running only a few jobs ahead so that memory stays bounded."""
        if self.threads == 1:
            yield from map(work, jobs)
        else:
            yield from self._pool.map(work, jobs, buffersize=4 * self.threads)

    def run[Job](self, work: Callable[[Job], object], jobs: Iterable[Job]) -> None:
        """Do jobs that write their own outputs, and wait for all of them.

        The calling thread works too, which saves two hand-overs when the jobs are short.
        """
        waiting = deque(jobs)

        def take_jobs() -> None:
            while True:
                try:
                    job = waiting.popleft()
                except IndexError:
                    return
                work(job)

        others = [self._pool.submit(take_jobs) for _ in range(min(self.threads, len(waiting)) - 1)]
        try:
            take_jobs()
        finally:
            waiting.clear()
        for other in others:
            other.result()
