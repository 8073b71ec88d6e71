"""Working on several cores, which takes processes where the work holds the GIL.

Unlike those of multiprocessing, these children neither fork our threads nor run the user's script
again. They are deaf to Ctrl-C, and each ends when its pipe to us closes, however we came to end.
"""

import gc
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue

from topictool.core.errors import InputError
from topictool.core.machine import Workers, available_cores
from topictool.corpus.batches import PAUSE, Batch, labelled
from topictool.corpus.stored import PackedShards, unpacked_shard
from topictool.text.analyzer import Analyzer
from topictool.text.shard import Shard

BATCHES_WORTH_PROCESSES = 6
_SHARDS_WORTH_PROCESSES = 50
_MOST_PROCESSES = 8  # one reader cannot feed more


def processes_for(threads: int | None) -> int:
    return min(threads or available_cores(), _MOST_PROCESSES)


def analyse_batches(
    batches: Iterator[Batch], analyzer: Analyzer, threads: int | None
) -> Iterator[Shard]:
    """A shard for each batch, in order, before phrases are joined."""
    n_processes = processes_for(threads)
    with ExitStack() as stack:
        pool = None
        for first in filter(None, batches):
            until_pause = chain([first], iter(lambda: next(batches, PAUSE), PAUSE))
            ahead = list(islice(until_pause, BATCHES_WORTH_PROCESSES if n_processes > 1 else 0))
            burst = chain(iter(ahead), until_pause)
            if len(ahead) < BATCHES_WORTH_PROCESSES:
                yield from map(partial(_analysed, analyzer.analyse), burst)
                continue
            del ahead
            pool = pool or stack.enter_context(closing(_Pool(analyzer.analyse, n_processes)))
            yield from pool.threads.map(partial(_analysed, pool.run), burst)


def map_shards[Result](
    work: Callable[[Shard], Result], shards: Sequence[Shard], n_processes: int
) -> Iterator[Result]:
    """Each shard's result in order, from other processes if there are many. `work` is pickled."""
    is_large = n_processes > 1 and len(shards) >= _SHARDS_WORTH_PROCESSES
    if not (is_large and isinstance(shards, PackedShards)):
        yield from map(work, shards)
        return
    with closing(_Pool(partial(_on_record, work), n_processes)) as pool:
        yield from pool.threads.map(pool.run, shards.records)


def _on_record[Result](work: Callable[[Shard], Result], record: bytes) -> Result:
    return work(unpacked_shard(record))


def _analysed(analyse: Callable[[Sequence[str]], Shard], batch: Batch) -> Shard:
    return labelled(analyse([document.text for document in batch]), batch)


class _Pool[Job, Result]:
    """Child processes that each have a copy of `work`, and as many `threads` to call `run` from."""

    def __init__(self, work: Callable[[Job], Result], size: int) -> None:
        import subprocess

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
