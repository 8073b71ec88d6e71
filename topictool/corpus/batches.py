"""Grouping documents into batches, and working on batches in other processes when that pays."""

import queue
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from topictool.core.machine import Result, available_cores
from topictool.corpus.analyzer import Analyzer
from topictool.corpus.documents import Document
from topictool.corpus.shard import Shard
from topictool.corpus.stored import PackedShards, unpacked_shard

Batch = list[Document]
PAUSE: Batch = []  # in a stream of batches: hand over everything so far, as more may be slow

BATCH_CHARACTERS = 1_000_000
_DOCUMENT_CHARACTERS = 50  # what a document weighs beside its text
BATCHES_WORTH_PROCESSES = 6
_SHARDS_WORTH_PROCESSES = 50
_MOST_PROCESSES = 8  # one reader cannot feed more
_PAUSE_SECONDS, _LONGEST_WAIT_SECONDS = 0.02, 0.5


def in_batches(documents: Iterable[Document | None]) -> Iterator[Batch]:
    """Cut the stream by size, and at each None, which becomes a PAUSE."""
    batch: Batch = []
    size = 0
    for document in documents:
        if document is not None:
            batch.append(document)
            size += len(document.text) + _DOCUMENT_CHARACTERS
        if batch and (document is None or size >= BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        if document is None:
            yield PAUSE
    if batch:
        yield batch


def with_pauses(documents: Iterable[Document]) -> Iterator[Document | None]:
    """The documents of a pipe, with a None wherever it has kept us waiting."""
    arrived: queue.Queue[Document | Exception] = queue.Queue(256)

    # Python aborts if it has to close stdin at exit while this thread reads it: so hold on to it.
    def read(_held: object) -> None:
        try:
            for document in documents:
                arrived.put(document)
            arrived.put(StopIteration())
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, args=[sys.stdin], daemon=True).start()
    item, waited = arrived.get(), 0.0
    while not isinstance(item, Exception):
        yield item
        start = time.monotonic()
        try:
            patient = waited < _LONGEST_WAIT_SECONDS
            item = arrived.get(block=patient, timeout=_PAUSE_SECONDS)
            waited += time.monotonic() - start
        except queue.Empty:
            yield None
            item, waited = arrived.get(), 0.0
    yield None
    if not isinstance(item, StopIteration):
        raise item


def labelled(shard: Shard, batch: Batch) -> Shard:
    """The shard with its documents' ids and kept columns, and whether they are passages."""
    names = dict.fromkeys(chain.from_iterable(document.columns for document in batch))
    columns = {name: [document.columns.get(name, "") for document in batch] for name in names}
    ids, passages = [document.id for document in batch], batch[0].source is not None
    return replace(shard, ids=ids, columns=columns, passages=passages)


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
            from topictool.corpus.processes import Pool

            del ahead
            pool = pool or stack.enter_context(closing(Pool(analyzer.analyse, n_processes)))
            yield from pool.threads.map(partial(_analysed, pool.run), burst)


def map_shards(
    work: Callable[[Shard], Result], shards: Sequence[Shard], n_processes: int
) -> Iterator[Result]:
    """Each shard's result in order, from other processes if there are many. `work` is pickled."""
    is_large = n_processes > 1 and len(shards) >= _SHARDS_WORTH_PROCESSES
    if not (is_large and isinstance(shards, PackedShards)):
        yield from map(work, shards)
        return
    from topictool.corpus.processes import Pool

    with closing(Pool(partial(_on_record, work), n_processes)) as pool:
        yield from pool.threads.map(pool.run, shards.records)


def _on_record(work: Callable[[Shard], Result], record: bytes) -> Result:
    return work(unpacked_shard(memoryview(record)))


def _analysed(analyse: Callable[[Sequence[str]], Shard], batch: Batch) -> Shard:
    return labelled(analyse([document.text for document in batch]), batch)
