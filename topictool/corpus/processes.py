"""Working on several cores, which takes processes where the work holds the GIL.

Unlike those of multiprocessing, these children neither fork our threads nor run the user's script
again. They are deaf to Ctrl-C, and each ends when its pipe to us closes, however we came to end.
"""

import gc
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Generic

from topictool.core.errors import InputError
from topictool.core.machine import Job, Result, Workers


class Pool(Generic[Job, Result]):
    """Child processes that each have a copy of `work`, and as many `threads` to call `run` from."""

    def __init__(self, work: Callable[[Job], Result], size: int) -> None:
        paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
        program = f"import sys; sys.path = {paths!r}; from {__name__} import serve; serve()"
        self.threads = Workers(size)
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
        self._idle: SimpleQueue[tuple[subprocess.Popen[bytes], bytes]] = SimpleQueue()
        briefing = pickle.dumps(work)  # goes with a child's first job, so that none is waited for
        for child in self._children:
            self._idle.put((child, briefing))

    def run(self, job: Job) -> Result:
        child, briefing = self._idle.get()
        assert child.stdin and child.stdout
        try:
            child.stdin.write(briefing + pickle.dumps(job))
            child.stdin.flush()
            result: Result = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            cause = "A process that was analysing text stopped, perhaps out of memory"
            raise InputError(f"{cause}; try --threads 1.") from error
        finally:
            self._idle.put((child, b""))
        return result

    def close(self) -> None:
        with self.threads:
            for child in self._children:
                with suppress(OSError), child:
                    child.kill()


def serve() -> None:
    """The child's side."""
    gc.set_threshold(100_000)  # or much time goes on searching the analyzer's cache for cycles
    work = pickle.load(sys.stdin.buffer)
    while True:
        sys.stdout.buffer.write(pickle.dumps(work(pickle.load(sys.stdin.buffer))))
        sys.stdout.buffer.flush()
