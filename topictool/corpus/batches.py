"""Grouping documents into batches, without holding back those that have come down a pipe."""

import queue
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from topictool.sources.document import Document
from topictool.text.shard import Shard

type Batch = list[Document]
PAUSE: Batch = []  # in a stream of batches: hand over everything so far, as more may be slow

BATCH_CHARACTERS = 1_000_000
_DOCUMENT_CHARACTERS = 50  # what a document weighs beside its text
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
