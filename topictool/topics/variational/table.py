"""The topics during training, and the M-step."""

from collections.abc import Callable

import numpy as np

from topictool.core.arrays import Floats, Singles, aligned_zeros
from topictool.core.machine import Workers
from topictool.native.jit import kernel
from topictool.native.vectors import LANES, load, padded, splat, store
from topictool.topics.merging import merge_plan
from topictool.topics.seeds import Anchors
from topictool.topics.variational.lanes import exp_digamma, larger

_CELLS_PER_JOB = 1 << 17
_LEAST_COUNT = 1e-20  # a count left to decay would become subnormal, and slow


class TopicTable:
    """Tables have a row per word, padded to whole vectors.

    `counts` and `totals` are the estimate, anchors included. `rows` is what the E-step reads,
    `latest` what it writes, and `sums` gathers that over a pass.
    """

    def __init__(self, weights: Singles, anchors: Anchors) -> None:
        n_words, self.n_topics = weights.shape
        shape = (n_words, padded(self.n_topics))
        self.counts, self.rows, self.latest, self.sums = (
            aligned_zeros(shape, np.float32) for _ in range(4)
        )
        self.anchors = anchors
        self.counts[:, : self.n_topics] = weights
        self.counts[anchors.words, anchors.topics] += anchors.counts
        self.totals: Floats = self.counts[:, : self.n_topics].sum(axis=0, dtype=np.float64)

    def gather(self, workers: Workers, *, kept: float, weight: float = 1.0) -> None:
        """Add `latest` to what is kept of `sums`."""
        _mix_tables(self.sums, kept, self.latest, weight, workers)

    def move_toward(
        self, counts: Singles, totals: Floats, workers: Workers, *, share: float, rate: float
    ) -> None:
        """Move the estimate by `rate` toward the counts of a `share` of the corpus."""
        _mix_tables(self.counts, 1 - rate, counts, rate / share, workers)
        self.counts[self.anchors.words, self.anchors.topics] += rate * self.anchors.counts
        anchored = np.bincount(self.anchors.topics, self.anchors.counts, self.n_topics)
        self.totals += rate * (totals / share + anchored - self.totals)

    def refresh_rows(self, word_prior: float, workers: Workers, *, bayes: bool = False) -> None:
        """Set `rows` to P(word | topic), or with `bayes` to the exponential of its mean log."""
        sizes = np.full(self.counts.shape[1], np.inf, np.float32)
        sizes[: self.n_topics] = self.totals + len(self.counts) * word_prior
        workers.run(
            lambda at: _normalise(self.counts[at], word_prior, sizes, bayes, self.rows[at]),
            _blocks(self.rows),
        )

    def merge_topics(self, n_topics: int) -> None:
        """Merge the topics that are most alike in `sums`, until `n_topics` are left."""
        homes = merge_plan((self.sums[at, : self.n_topics] for at in _blocks(self.sums)), n_topics)
        moves = np.zeros((self.counts.shape[1], padded(n_topics)), np.float32)
        moves[np.arange(self.n_topics), homes] = 1
        shape = (len(self.counts), padded(n_topics))
        self.rows, self.latest = (aligned_zeros(shape, np.float32) for _ in range(2))
        self.counts = np.matmul(self.counts, moves, out=aligned_zeros(shape, np.float32))
        self.sums = np.matmul(self.sums, moves, out=aligned_zeros(shape, np.float32))
        self.totals = self.totals @ moves[: self.n_topics, :n_topics]
        self.n_topics = n_topics


def sum_by_rows(table: Singles, work: Callable[[slice], float], workers: Workers) -> float:
    """Add up, in a fixed order, the results of some work on each block of a table's rows."""
    return float(sum(workers.map(work, _blocks(table))))


def _blocks(table: Singles) -> list[slice]:
    step = 1 + _CELLS_PER_JOB // table.shape[1]
    return [slice(first, first + step) for first in range(0, len(table), step)]


def _mix_tables(
    table: Singles, kept: float, other: Singles, weight: float, workers: Workers
) -> None:
    workers.run(lambda at: _mix(table[at], kept, other[at], weight), _blocks(table))


@kernel
def _mix(table: Singles, kept: float, other: Singles, weight: float) -> None:
    for cell in range(0, table.size, LANES):
        mixed = load(table, cell) * splat(kept) + load(other, cell) * splat(weight)
        store(table, cell, larger(mixed, splat(_LEAST_COUNT)))


@kernel
def _normalise(counts: Singles, prior: float, sizes: Singles, bayes: bool, rows: Singles) -> None:
    """Fill in `rows`. An infinite size makes a padding topic's weights zero."""
    width = len(sizes)
    scales = np.empty(width, np.float32)
    for topic in range(0, width, LANES):
        size = load(sizes, topic)
        store(scales, topic, splat(1) / (exp_digamma(size) if bayes else size))
    for row in range(0, counts.size, width):
        for topic in range(0, width, LANES):
            weights = load(counts, row + topic) + splat(prior)
            if bayes:
                weights = exp_digamma(weights)
            store(rows, row + topic, weights * load(scales, topic))
