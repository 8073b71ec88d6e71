"""Finding the terms that only one document has. Names and addresses are among them."""

from collections.abc import Iterable, Sequence

import numpy as np

from topictool.core.arrays import Bools, Ints, Longs
from topictool.text.shard import Shard, with_sources

_LEAST_GUARDED = 10  # documents; in fewer, most words have only one


def leaves_out_lone_terms(n_sources: int, min_documents: int | None) -> bool:
    return n_sources >= _LEAST_GUARDED and min_documents != 1


class SourceRange:
    """The first and last source document of each of some numbered items."""

    def __init__(self, n_items: int) -> None:
        self._first = np.full(n_items, np.iinfo(np.int64).max)
        self._last = np.full(n_items, np.iinfo(np.int64).min)

    def add(self, items: Ints | Longs, sources: Longs) -> None:
        np.minimum.at(self._first, items, sources)
        np.maximum.at(self._last, items, sources)

    def is_shared(self) -> Bools:
        return self._first < self._last


def in_several_sources(words: Sequence[str], shards: Iterable[Shard]) -> Bools:
    """Which words two source documents have. Two passages of one document are not enough."""
    numbers, found = {word: number for number, word in enumerate(words)}, SourceRange(len(words))
    for shard, sources in with_sources(shards):
        tokens = shard.numbered(numbers)
        found.add(tokens[tokens >= 0], np.repeat(sources, np.diff(shard.offsets))[tokens >= 0])
    return found.is_shared()
