"""Working on several cores, which takes processes where the work holds the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice

from topictool.core.machine import available_cores
from topictool.core.processes import ProcessPool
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
            pool = pool or stack.enter_context(ProcessPool(analyzer.analyse, n_processes))
            yield from _analysed_by(pool, burst)


def map_shards[Result](
    work: Callable[[Shard], Result], shards: Sequence[Shard], n_processes: int
) -> Iterator[Result]:
    """Each shard's result in order, from other processes if there are many. `work` is pickled."""
    is_large = n_processes > 1 and len(shards) >= _SHARDS_WORTH_PROCESSES
    if not (is_large and isinstance(shards, PackedShards)):
        yield from map(work, shards)
        return
    with ProcessPool(partial(_on_record, work), n_processes) as pool:
        yield from pool.map(shards.records)


def _on_record[Result](work: Callable[[Shard], Result], record: bytes) -> Result:
    return work(unpacked_shard(record))


def _analysed(analyse: Callable[[Sequence[str]], Shard], batch: Batch) -> Shard:
    return labelled(analyse([document.text for document in batch]), batch)


def _analysed_by(
    pool: ProcessPool[Sequence[str], Shard], batches: Iterable[Batch]
) -> Iterator[Shard]:
    """Only the texts go to the other processes."""
    sent: deque[Batch] = deque()

    def texts() -> Iterator[list[str]]:
        for batch in batches:
            sent.append(batch)
            yield [document.text for document in batch]

    return (labelled(shard, sent.popleft()) for shard in pool.map(texts()))
