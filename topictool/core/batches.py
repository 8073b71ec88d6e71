"""Grouping a stream into batches, without holding back what has come down a pipe."""

import queue
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from topictool.core.streams import STDIN

_PAUSE_SECONDS, _LONGEST_WAIT_SECONDS = 0.02, 0.5
_RUN = 64


def is_pipe(path: Path) -> bool:
    return str(path) == STDIN or path.is_fifo()


def in_batches[Item](
    items: Iterable[Item], size_of: Callable[[Item], int], full: int, *, live: bool = False
) -> Iterator[list[Item]]:
    """Cut the stream wherever the items' sizes add up to `full`.

    If `live`, it is also cut wherever it keeps us waiting, and an empty batch then marks the pause.
    """
    batch: list[Item] = []
    size = 0
    for item in _with_pauses(items) if live else items:
        if item is not None:
            batch.append(item)
            size += size_of(item)
        if batch and (item is None or size >= full):
            yield batch
            batch, size = [], 0
        if item is None:
            yield []
    if batch:
        yield batch


def _with_pauses[Item](items: Iterable[Item]) -> Iterator[Item | None]:
    """The items of a pipe, with a None wherever it has kept us waiting."""
    arrived: queue.SimpleQueue[Item | Exception] = queue.SimpleQueue()
    room = threading.Semaphore(4)  # for runs of items: a bounded Queue would lock for each one

    # Python aborts if it has to close stdin at exit while this thread reads it: so hold on to it.
    def read(_held: object) -> None:
        try:
            for number, item in enumerate(items):
                if number % _RUN == 0:
                    room.acquire()
                arrived.put(item)
            arrived.put(StopIteration())
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, args=[sys.stdin], daemon=True).start()
    item, waited, n_taken = arrived.get(), 0.0, 0
    while not isinstance(item, Exception):
        if (n_taken := n_taken + 1) % _RUN == 0:
            room.release()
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
