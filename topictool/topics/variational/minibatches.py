"""A corpus as shuffled minibatches, the same on every pass, with a bounded number in memory."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import starmap
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Longs, offsets_of
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags, Counts
from topictool.corpus.corpus import Corpus
from topictool.topics.variational.expectation import Expected, expect

_WINDOW_TOKENS = 1 << 22  # shuffled together; a corpus no larger is counted once and kept
_LEAST_TOKENS = 1000
_LEAST_DOCUMENTS = 30  # topics that follow one book at a time forget all the others
_MOST_TOKENS = 250_000
_TOKENS_PER_WORD = 5  # so that the M-step, which visits every word, does not dominate
_PER_PASS = 6


class Minibatch(NamedTuple):
    expect: Callable[..., Expected]  # the E-step, given all its arguments but the counts
    lengths: Longs  # no document is empty
    share: float  # of the corpus's tokens


class Minibatches:
    def __init__(self, corpus: Corpus, seed: int, workers: Workers) -> None:
        self._corpus, self._seed, self._workers = corpus, seed, workers
        self._n_tokens = corpus.n_tokens
        self._size = minibatch_tokens(corpus)
        self.kept = list(self._read()) if self._n_tokens <= _WINDOW_TOKENS else None
        # Only roughly so, unless they are kept.
        self.per_pass = len(self.kept) if self.kept else self._count_in(self._n_tokens)

    def __iter__(self) -> Iterator[Minibatch]:
        return iter(self.kept or self._read())

    def _count_in(self, n_tokens: int) -> int:
        return max(1, round(n_tokens / self._size))

    def _read(self) -> Iterator[Minibatch]:
        return starmap(self._minibatch, self._counted())

    def _counted(self) -> Iterator[tuple[Counts, Longs]]:
        """Each minibatch's counts, and the lengths of its documents."""
        rng = np.random.default_rng(self._seed)
        for window in self._windows(rng):
            yield from self._workers.map(self._count, self._dealt(window, rng))
            del window  # before the next is read

    def _windows(self, rng: np.random.Generator) -> Iterator[Bags]:
        """Shards in random order, since files often come sorted by subject."""
        shards, unread = self._corpus.shard_bags, self._n_tokens
        held: list[Bags] = []
        for index in rng.permutation(len(shards)).tolist():
            held.append(shards[index])
            n_tokens = sum(len(bags.words) for bags in held)
            if n_tokens >= _WINDOW_TOKENS and unread - n_tokens >= self._size:
                yield _drained(held)
                unread -= n_tokens
        yield _drained(held)

    def _dealt(self, window: Bags, rng: np.random.Generator) -> Iterator[tuple[Bags, Longs]]:
        """Deal the documents, longest first, so that the minibatches weigh about the same."""
        lengths = window.lengths
        docs = rng.permutation(np.flatnonzero(lengths))
        docs = docs[np.argsort(-lengths[docs], kind="stable")]
        hands = min(len(docs), self._count_in(len(window.words)))
        return ((window, docs[hand::hands]) for hand in range(hands))

    def _count(self, job: tuple[Bags, Longs]) -> tuple[Counts, Longs]:
        window, docs = job
        lengths = window.offsets[docs + 1] - window.offsets[docs]
        offsets = offsets_of(lengths)
        tokens = np.repeat(window.offsets[docs] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Bags(window.words[tokens], offsets).counts(), lengths

    def _minibatch(self, counts: Counts, lengths: Longs) -> Minibatch:
        return Minibatch(partial(expect, counts), lengths, self._share_of(lengths))

    def _share_of(self, lengths: Longs) -> float:
        return int(lengths.sum()) / self._n_tokens


def minibatch_tokens(corpus: Corpus) -> float:
    of_documents = _LEAST_DOCUMENTS * corpus.n_tokens / corpus.n_documents
    least = max(_LEAST_TOKENS, min(of_documents, _WINDOW_TOKENS))
    most = max(_MOST_TOKENS, _TOKENS_PER_WORD * len(corpus.vocabulary))
    return max(least, min(corpus.n_tokens / _PER_PASS, most))


def _drained(parts: list[Bags]) -> Bags:
    """Join the parts and let go of them."""
    joined = Bags.joined(parts)
    parts.clear()
    return joined
