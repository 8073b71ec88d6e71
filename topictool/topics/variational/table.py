"""The topics during training, and the M-step."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from topictool.core.arrays import Floats, Singles, aligned_zeros
from topictool.core.jit import kernel
from topictool.core.machine import Workers
from topictool.core.vectors import LANES, load, padded, splat, store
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
        self._anchor_totals = np.bincount(anchors.topics, anchors.counts, self.n_topics)
        self.counts[:, : self.n_topics] = weights
        self.counts[anchors.words, anchors.topics] += anchors.counts
        self.totals: Floats = self._anchor_totals + weights.sum(axis=0, dtype=np.float64)

    def by_rows(self, work: Callable[[slice], float | None], workers: Workers) -> float:
        """Do some work on each block of rows, and add up its results in a fixed order."""
        n_words, width = self.counts.shape
        cuts = [*range(0, n_words, 1 + _CELLS_PER_JOB // width), n_words]
        blocks = [slice(*ends) for ends in pairwise(cuts)]
        results = np.zeros(len(blocks))
        workers.run(lambda job: results.put(job, work(blocks[job]) or 0), range(len(blocks)))
        return float(results.sum())

    def gather(self, workers: Workers, *, kept: float, weight: float = 1.0) -> None:
        """Add `latest` to what is kept of `sums`."""
        self.by_rows(lambda at: _mix(self.sums[at], kept, self.latest[at], weight), workers)

    def move_toward(
        self, counts: Singles, totals: Floats, workers: Workers, *, share: float, rate: float
    ) -> None:
        """Move the estimate by `rate` toward the counts of a `share` of the corpus."""
        self.by_rows(lambda at: _mix(self.counts[at], 1 - rate, counts[at], rate / share), workers)
        self.counts[self.anchors.words, self.anchors.topics] += rate * self.anchors.counts
        self.totals += rate * (totals / share + self._anchor_totals - self.totals)

    def refresh_rows(self, word_prior: float, workers: Workers, *, bayes: bool = False) -> None:
        """Set `rows` to P(word | topic), or with `bayes` to the exponential of its mean log."""
        sizes = np.full(self.counts.shape[1], np.inf, np.float32)
        sizes[: self.n_topics] = self.totals + len(self.counts) * word_prior
        self.by_rows(
            lambda at: _normalise(self.counts[at], word_prior, sizes, bayes, self.rows[at]), workers
        )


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
