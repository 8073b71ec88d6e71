"""Grouping documents into batches, and analysing batches in other processes when that pays."""

import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from topictool.core.errors import InputError
from topictool.core.machine import Workers, available_cores
from topictool.corpus.analyzer import Analyzer
from topictool.corpus.documents import Document
from topictool.corpus.shard import Shard

Batch = list[Document]
PAUSE: Batch = []  # in a stream of batches: hand over everything so far, as more may be slow

BATCH_CHARACTERS = 2_000_000
_DOCUMENT_CHARACTERS = 50  # what a document weighs beside its text
_BATCHES_WORTH_PROCESSES = 4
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
    """The shard with its documents' ids and kept columns."""
    names = dict.fromkeys(chain.from_iterable(document.columns for document in batch))
    columns = {name: [document.columns.get(name, "") for document in batch] for name in names}
    return replace(shard, ids=[document.id for document in batch], columns=columns)


def analyse_batches(
    batches: Iterator[Batch], analyzer: Analyzer, threads: int | None
) -> Iterator[Shard]:
    """A shard for each batch, in order, before phrases are joined."""
    n_processes = min(threads or available_cores(), _MOST_PROCESSES)
    with ExitStack() as stack:
        workers, idle = stack.enter_context(Workers(n_processes)), queue.SimpleQueue[_Process]()

        def analyse_elsewhere(batch: Batch) -> Shard:
            process = idle.get()
            try:
                return labelled(process.analyse([document.text for document in batch]), batch)
            finally:
                idle.put(process)

        for first in filter(None, batches):
            burst = chain([first], iter(lambda: next(batches, PAUSE), PAUSE))
            ahead = list(islice(burst, _BATCHES_WORTH_PROCESSES if n_processes > 1 else 0))
            if len(ahead) < _BATCHES_WORTH_PROCESSES:
                for batch in chain(ahead, burst):
                    yield labelled(analyzer.analyse([document.text for document in batch]), batch)
                continue
            for _ in range(n_processes - idle.qsize()):
                idle.put(process := _Process(analyzer))
                stack.callback(process.stop)
            yield from workers.map(analyse_elsewhere, chain(ahead, burst))


class _Process:
    """A child that analyses texts. It is deaf to Ctrl-C, and ends when its pipe to us closes.

    Unlike those of multiprocessing, it neither forks our threads nor runs the user's script again.
    """

    def __init__(self, analyzer: Analyzer) -> None:
        self._greeting = [analyzer]
        paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
        program = f"import sys; sys.path = {paths!r}; from {__name__} import serve; serve()"
        self._child = subprocess.Popen(
            [sys.executable, "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def analyse(self, texts: Sequence[str]) -> Shard:
        assert self._child.stdin and self._child.stdout
        try:
            pickle.dump([*self._greeting, texts], self._child.stdin)
            self._child.stdin.flush()
            self._greeting = []
            shard: Shard = pickle.load(self._child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            cause = "A process that was analysing text stopped, perhaps out of memory"
            raise InputError(f"{cause}; try --threads 1.") from error
        return replace(shard, terms=list(map(sys.intern, shard.terms)))

    def stop(self) -> None:
        with suppress(OSError), self._child:
            self._child.kill()


def serve() -> None:
    """The child's side of a _Process."""
    analyzer, texts = pickle.load(sys.stdin.buffer)
    while True:
        pickle.dump(analyzer.analyse(texts), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        (texts,) = pickle.load(sys.stdin.buffer)
