"""The state of a Gibbs chain, and one sweep of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from topictool.core.arrays import Floats, Ints, Singles, aligned_zeros
from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.native.jit import kernel
from topictool.native.vectors import Array, padded
from topictool.topics.gibbs.dense import DenseCounts
from topictool.topics.gibbs.draws import Priors, Stage, Topics
from topictool.topics.gibbs.layout import Layout, Schedule, arrange
from topictool.topics.gibbs.sparse import SparseCounts
from topictool.topics.merging import merge_plan
from topictool.topics.priors import fit_doc_prior, fit_word_prior
from topictool.topics.seeds import NO_ANCHORS, Anchors
from topictool.topics.settings import State

Counts = type[DenseCounts] | type[SparseCounts]

_HOLD = 1000  # on an anchor's count; with less, a seeded topic can lose its words and die out
_COUNTS_TOLD_APART = 64  # in the histograms that priors are learned from


class Chain:
    """A topic for every token, the counts that follow from them, and the priors.

    Random numbers derive from the seed, the sweep and the token alone.
    """

    def __init__(
        self,
        corpus: Corpus,
        doc_prior: Floats,
        word_prior: float,
        *,
        schedule: Schedule,
        counts: Counts,
        seed: int,
        anchors: Anchors = NO_ANCHORS,
    ) -> None:
        self.doc_prior, self.word_prior, self.sweeps = doc_prior, word_prior, 0
        self.layout, self.row_words, lengths = arrange(corpus, schedule)
        self._lengths = lengths.astype(np.min_scalar_type(lengths.max()))
        del lengths  # of very short documents, they outweigh the tokens
        self._stages_done, self._scores = 0, np.zeros(schedule.groups)  # of the sweep under way
        self._seed, self._new_counts = seed, counts
        # Left out of the totals, a heavy anchor holds its word without crowding out the others.
        self._anchors = anchors = anchors._replace(
            counts=np.minimum(anchors.counts * _HOLD, 1 << 24)
        )
        self._anchor_rows = np.argsort(self.row_words)[anchors.words]
        self._row_sizes = corpus.vocabulary.term_counts[self.row_words]
        np.add.at(self._row_sizes, self._anchor_rows, anchors.counts)
        rng = np.random.default_rng(seed)
        self.topics = rng.integers(len(doc_prior), size=corpus.n_tokens, dtype=np.uint16)
        self._recount()

    def state(self) -> State:
        """Valid between sweeps and between their stages."""
        values = {"sweeps": self.sweeps, "stages": self._stages_done, "beta": self.word_prior}
        history = self._counts.history()
        arrays = dict(history, topics=self.topics, alpha=self.doc_prior, scores=self._scores)
        return State(values, arrays)

    def restore(self, state: State) -> None:
        values, arrays = state
        self.sweeps, self._stages_done = values["sweeps"], values["stages"]
        self.doc_prior, self.word_prior = arrays["alpha"].copy(), values["beta"]
        self.topics[:], self._scores[:] = arrays["topics"], arrays["scores"]
        del self._counts
        self._recount()
        for name, array in self._counts.history().items():
            array[:] = arrays[name]

    def _recount(self) -> None:
        n_topics = len(self.doc_prior)
        kind = np.uint16 if max(self._row_sizes.max(), self._lengths.max()) < 1 << 16 else np.int32
        self._counts = self._new_counts(self.layout, self.topics, self._row_sizes, n_topics, kind)
        self.totals = np.zeros(padded(n_topics), np.int32)
        _histogram(self.topics, self.totals)
        self._add_anchors(1)

    def _add_anchors(self, sign: int) -> None:
        for row, topic, count in np.column_stack([self._anchor_rows, *self._anchors[1:]]).tolist():
            self._counts.anchor(row, topic, sign * count)

    @contextmanager
    def _anchors_lifted(self) -> Iterator[None]:
        self._add_anchors(-1)
        yield
        self._add_anchors(1)

    def merge_topics(self, n_topics: int) -> None:
        homes = merge_plan(self._count_blocks(), n_topics).astype(np.uint16)
        del self._counts
        for part in np.array_split(self.topics, len(self.topics) // 65_536 + 1):
            part[:] = homes[part]
        self.doc_prior = np.array([self.doc_prior[homes == home].max() for home in range(n_topics)])
        self._recount()

    def _count_blocks(self, size: int = 1024) -> Iterator[Singles]:
        places = np.arange(len(self.row_words), dtype=np.int32) % size
        for first in range(0, len(places), size):
            block = np.zeros((size, len(self.doc_prior)), np.float32)
            self._counts.add_to(block, 1.0, places, first, min(first + size, len(places)))
            yield block

    def sweep(
        self,
        workers: Workers,
        scored: bool = False,
        between_stages: Callable[[], object] = lambda: None,
        heat: float = 1.0,
    ) -> float:
        """Redraw every token's topic, or the rest of them if the chain was restored in mid-sweep.

        `heat` multiplies beta, for this sweep alone.
        If `scored`, returns the mean log probability of a token given all the others' topics.
        """
        seeds = np.random.SeedSequence([self._seed, self.sweeps + 1])
        key = int(seeds.generate_state(1, np.uint64)[0] >> 1)
        n_topics, groups = len(self.doc_prior), self.layout.groups
        doc_prior = aligned_zeros(padded(n_topics), np.float32)
        doc_prior[:n_topics] = self.doc_prior
        word_prior = heat * self.word_prior
        priors = Priors(doc_prior, word_prior, word_prior * len(self.row_words), n_topics)
        scores, threads = self._scores, min(workers.threads, groups)
        sample = partial(self._counts.sample, priors=priors, scores=scores)
        if threads > 1:  # an empty stage, so that compiling is on the thread that Ctrl-C reaches
            sample(Stage(0, groups, threads, key, scored), totals=self.totals[None])
        # In this order a thread keeps the same words in its cache for as long as it can.
        diagonals = sorted(range(groups), key=lambda number: f"{number:08b}"[::-1])
        for diagonal in diagonals[self._stages_done :]:
            totals = np.tile(self.totals, (groups, 1))
            stages = [Stage(diagonal, first, threads, key, scored) for first in range(threads)]
            workers.run(partial(sample, totals=totals), stages)
            self.totals += (totals - self.totals).sum(axis=0, dtype=np.int32)
            self._stages_done += 1
            if self._stages_done < groups:
                between_stages()
        self._counts.tidy()
        self.sweeps, self._stages_done, self._scores = self.sweeps + 1, 0, np.zeros(groups)
        return self._per_token(scores.sum()) if scored else 0.0

    def _per_token(self, score: float) -> float:
        lengths, documents = np.unique(self._lengths, return_counts=True)
        doc_masses = (documents * lengths) @ np.log(lengths - 1 + self.doc_prior.sum())
        return float(score - doc_masses) / len(self.topics)

    def add_counts_to(self, sums: Singles, weight: float, workers: Workers) -> None:
        """Add the weighted counts to a table with a row per word and a column per topic."""
        threads = min(workers.threads, self.layout.groups)
        with self._anchors_lifted():
            cuts = [len(sums) * part // threads for part in range(threads + 1)]
            workers.run(
                lambda part: self._counts.add_to(
                    sums, weight, self.row_words, *cuts[part : part + 2]
                ),
                range(threads),
            )

    def learn_priors(self) -> None:
        n_topics = len(self.doc_prior)
        exceeding = np.zeros((n_topics, _COUNTS_TOLD_APART))
        _count_documents_exceeding(self.layout, self.topics, self.doc_prior, exceeding)
        self.doc_prior = fit_doc_prior(self.doc_prior, exceeding, self._lengths)
        with self._anchors_lifted():
            histogram = np.zeros(int(self._counts.values.max()) + 1, np.int32)
            _histogram(self._counts.values, histogram)
        self.word_prior = fit_word_prior(
            self.word_prior, histogram, self.totals[:n_topics], len(self.row_words)
        )


@kernel
def _histogram(values: Array, frequencies: Ints) -> None:
    for value in values:
        frequencies[value] += 1


@kernel
def _count_documents_exceeding(
    layout: Layout, topics: Topics, doc_prior: Floats, exceeding: Floats
) -> None:
    """Fill exceeding[k, n] with the number of documents that have more than n tokens of topic k.

    Larger n share the last column, scaled to keep the sum of exceeding[k, n] / (alpha_k + n).
    """
    n_topics, last = len(doc_prior), exceeding.shape[1] - 1
    counts = np.zeros((256, n_topics), np.uint32)
    for tile in range(len(layout.tiles)):
        first, stop = layout.visits[tile * layout.groups], layout.visits[(tile + 1) * layout.groups]
        for token in range(np.uintp(first), np.uintp(stop)):
            topic = topics[token]
            count = counts[layout.slots[token], topic]
            counts[layout.slots[token], topic] = count + 1
            column = min(count, np.uint32(last))
            exceeding[topic, column] += (doc_prior[topic] + column) / (doc_prior[topic] + count)
        for token in range(np.uintp(first), np.uintp(stop)):
            counts[layout.slots[token], topics[token]] = 0
