"""A pool of processes, for work that holds the GIL.

Unlike those of multiprocessing, these children neither fork our threads nor run the user's script
again. They ignore Ctrl-C, and each ends when its pipe to us closes, even if we were killed.
"""

import gc
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Self

from topictool.core.errors import InputError
from topictool.core.machine import Workers


class ProcessPool[Job, Result]:
    """Child processes that each hold a copy of `work`. It, the jobs and the results are pickled."""

    def __init__(self, work: Callable[[Job], Result], size: int) -> None:
        import subprocess

        paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
        program = f"import sys; sys.path = {paths!r}; from {__name__} import serve; serve()"
        pickled_work = pickle.dumps(work)
        self._threads = Workers(size)  # one to wait on each child
        self._children = [
            subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            for _ in range(size)
        ]
        # The work is sent with a child's first job, so that we need not wait for it to start.
        self._idle: SimpleQueue[tuple[subprocess.Popen[bytes], bytes]] = SimpleQueue()
        for child in self._children:
            self._idle.put((child, pickled_work))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._threads:
            for child in self._children:
                with suppress(OSError), child:
                    child.kill()

    def map(self, jobs: Iterable[Job]) -> Iterator[Result]:
        """Yield each job's result in order, taking only a few jobs ahead."""
        return self._threads.map(self._run, jobs)

    def _run(self, job: Job) -> Result:
        child, unsent = self._idle.get()
        assert child.stdin and child.stdout
        try:
            child.stdin.write(unsent + pickle.dumps(job))
            child.stdin.flush()
            result: Result = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            cause = "A process that was analysing text stopped, perhaps out of memory"
            raise InputError(f"{cause}; try `threads=1`.") from error
        finally:
            self._idle.put((child, b""))
        return result


def serve() -> None:
    """The child's side."""
    gc.set_threshold(100_000)  # or much time goes on searching the analyzer's cache for cycles
    work = pickle.load(sys.stdin.buffer)
    while True:
        sys.stdout.buffer.write(pickle.dumps(work(pickle.load(sys.stdin.buffer))))
        sys.stdout.buffer.flush()
