"""The state of a Gibbs chain, and a sweep of it on many threads.

Runs of documents form tiles. Tiles and words are each divided into the same number of groups, so
the tokens fall into a square of blocks. The blocks on one diagonal share no document and no word,
so they are sampled at once, as a stage. A tile's tokens of one word group are a visit, which
kernels sample a batch at a time.
"""

import heapq
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Ints, Longs, Singles, aligned_zeros, offsets_of
from topictool.core.machine import Workers
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.native.jit import kernel
from topictool.native.vectors import Array, padded
from topictool.topics.covariates.prior import Covariates
from topictool.topics.gibbs.dense import DenseCounts, Layout, Priors, Stage, Topics
from topictool.topics.gibbs.sparse import SparseCounts
from topictool.topics.merging import merge_plan
from topictool.topics.priors import exposures_of, fit_doc_prior, fit_word_prior
from topictool.topics.seeds import NO_ANCHORS, Anchors
from topictool.topics.settings import Pulls, State

Counts = type[DenseCounts] | type[SparseCounts]

_ANCHOR_WEIGHT = 1000  # with less, a seeded topic can lose its words and die out
_HISTOGRAM_BINS = 64  # of the documents' counts that alpha is learned from
_TOKENS_SORTED_AT_ONCE = 1 << 15


class Schedule(NamedTuple):
    groups: int  # blocks along a side, which is also the most threads that can work
    width: int  # tokens taken out of the counts and redrawn together
    tile_documents: int  # at most 256


EXACT = Schedule(groups=1, width=1, tile_documents=1)


def count_type(word_sizes: Longs, longest_document: int) -> np.dtype[np.integer]:
    largest = max(int(word_sizes.max()), longest_document)
    return np.dtype(np.uint16 if largest < 1 << 16 else np.int32)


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
        pulls: Pulls | None = None,
        covariates: Covariates | None = None,
    ) -> None:
        self.doc_prior, self.word_prior, self.sweeps = doc_prior, word_prior, 0
        self.layout, self.row_words, lengths = arrange(corpus, schedule, pulls, covariates)
        self._covariates, self.slopes = (
            covariates,
            covariates and covariates.no_slopes(len(doc_prior)),
        )
        self._lengths = lengths.astype(np.min_scalar_type(lengths.max()))
        self._pulled = self.layout.pulls.tokens.sum(axis=1, dtype=np.uint16)
        del lengths  # with very short documents, 64-bit lengths take more memory than the tokens
        self._stages_done, self._scores = 0, np.zeros(schedule.groups)  # of the sweep under way
        self._seed, self._new_counts = seed, counts
        # Anchors stay out of the topics' totals, so that they do not crowd out the other words.
        rows = np.argsort(self.row_words)[anchors.words]
        weights = np.minimum(anchors.counts * _ANCHOR_WEIGHT, 1 << 24)
        self._anchors = np.column_stack([rows, anchors.topics, weights]).tolist()
        self._row_sizes = corpus.vocabulary.term_counts[self.row_words]
        np.add.at(self._row_sizes, rows, weights)
        rng = np.random.default_rng(seed)
        self.topics = rng.integers(len(doc_prior), size=corpus.n_tokens, dtype=np.uint16)
        self._recount()

    def state(self) -> State:
        """Valid between sweeps and between their stages."""
        values = {"sweeps": self.sweeps, "stages": self._stages_done, "beta": self.word_prior}
        order = self._counts.saved_arrays()
        arrays = dict(order, topics=self.topics, alpha=self.doc_prior, scores=self._scores)
        return State(values, arrays if self.slopes is None else arrays | {"slopes": self.slopes})

    def restore(self, state: State) -> None:
        values, arrays = state
        self.sweeps, self._stages_done = values["sweeps"], values["stages"]
        self.doc_prior, self.word_prior = arrays["alpha"].copy(), values["beta"]
        self.slopes = arrays.get("slopes")
        self.topics[:], self._scores[:] = arrays["topics"], arrays["scores"]
        del self._counts
        self._recount()
        for name, array in self._counts.saved_arrays().items():
            array[:] = arrays[name]

    def _recount(self) -> None:
        n_topics = len(self.doc_prior)
        kind = count_type(self._row_sizes, int(self._lengths.max()) + int(self._pulled.max()))
        self._counts = self._new_counts(self.layout, self.topics, self._row_sizes, n_topics, kind)
        self.totals = np.zeros(padded(n_topics), np.int32)
        _histogram(self.topics, self.totals)
        self._add_anchors(1)

    def _add_anchors(self, sign: int) -> None:
        for row, topic, count in self._anchors:
            self._counts.anchor(row, topic, sign * count)

    @contextmanager
    def _without_anchors(self) -> Iterator[None]:
        self._add_anchors(-1)
        yield
        self._add_anchors(1)

    def merge_topics(self, n_topics: int) -> None:
        merged_into = merge_plan(self._count_blocks(), n_topics).astype(np.uint16)
        del self._counts
        for part in np.array_split(self.topics, len(self.topics) // 65_536 + 1):
            part[:] = merged_into[part]
        self.doc_prior = np.array([self.doc_prior[merged_into == k].max() for k in range(n_topics)])
        self.slopes = self._covariates and self._covariates.no_slopes(n_topics)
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
        beta_factor: float = 1.0,
    ) -> float:
        """Redraw every token's topic, or the rest of them if the chain was restored in mid-sweep.

        `beta_factor` multiplies beta for this sweep alone, to anneal.
        If `scored`, returns the mean log probability of a token given all the others' topics.
        """
        seeds = np.random.SeedSequence([self._seed, self.sweeps + 1])
        key = int(seeds.generate_state(1, np.uint64)[0] >> 1)
        n_topics, groups = len(self.doc_prior), self.layout.groups
        doc_prior = aligned_zeros(
            (len(rows := self._profile_priors()), padded(n_topics)), np.float32
        )
        doc_prior[:, :n_topics] = rows
        word_prior = beta_factor * self.word_prior
        priors = Priors(doc_prior, word_prior, word_prior * len(self.row_words), n_topics)
        scores, threads = self._scores, min(workers.threads, groups)
        stage = partial(Stage, step=threads, key=key, priors=priors, scored=scored, scores=scores)
        if threads > 1:  # an empty stage, so that compiling is on the thread that Ctrl-C reaches
            self._counts.sample(stage(0, groups, self.totals[None]))
        # In bit-reversed order, a thread keeps the same words in its cache for as long as it can.
        diagonals = sorted(range(groups), key=lambda number: f"{number:08b}"[::-1])
        for diagonal in diagonals[self._stages_done :]:
            totals = np.tile(self.totals, (groups, 1))
            stages = [stage(diagonal, first, totals) for first in range(threads)]
            workers.run(self._counts.sample, stages)
            self.totals += (totals - self.totals).sum(axis=0, dtype=np.int32)
            self._stages_done += 1
            if self._stages_done < groups:
                between_stages()
        self._counts.compact()
        self.sweeps, self._stages_done, self._scores = self.sweeps + 1, 0, np.zeros(groups)
        return self._per_token(scores.sum()) if scored else 0.0

    def _profile_priors(self) -> Floats:
        if self._covariates and self.slopes is not None:
            return self._covariates.priors(self.doc_prior, self.slopes)
        return self.doc_prior[None]

    def _per_token(self, score: float) -> float:
        """Kernels leave out the divisor n_d - 1 + sum(alpha), which is the same for every topic."""
        masses = self._profile_priors().sum(axis=1)[self.layout.profiles if self._covariates else 0]
        doc_masses = self._lengths @ np.log(masses - 1 + self._lengths + self._pulled)
        return float(score - doc_masses) / len(self.topics)

    def add_counts_to(self, sums: Singles, weight: float, workers: Workers) -> None:
        """Add the weighted counts to a table with a row per word and a column per topic."""
        threads = min(workers.threads, self.layout.groups)
        parts = pairwise(len(sums) * part // threads for part in range(threads + 1))
        with self._without_anchors():
            workers.run(lambda at: self._counts.add_to(sums, weight, self.row_words, *at), parts)

    def learn_priors(self) -> None:
        """Beside pulls, alpha stays: learning it would turn some topics into a background."""
        n_topics = len(self.doc_prior)
        if not self._pulled.any():
            exceeding = np.zeros((n_topics, _HISTOGRAM_BINS))
            _count_documents_exceeding(self.layout, self.topics, self.doc_prior, exceeding)
            self.doc_prior = fit_doc_prior(self.doc_prior, exceeding, self._lengths)
        if self._covariates and self.slopes is not None:
            draws = np.zeros_like(priors := self._profile_priors())
            _count_draws(self.layout, self.topics, priors, draws)
            exposures = exposures_of(priors, self.layout.profiles, self._lengths)
            self.slopes = self._covariates.refitted(self.slopes, draws, exposures)
        with self._without_anchors():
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


@kernel
def _count_draws(layout: Layout, topics: Topics, priors: Floats, draws: Floats) -> None:
    """Add up, by profile and topic, each token's chance of having been drawn from its prior."""
    counts = np.zeros((256, priors.shape[1]), np.uint32)
    for tile in range(len(layout.tiles)):
        first, stop = layout.visits[tile * layout.groups], layout.visits[(tile + 1) * layout.groups]
        for token in range(np.uintp(first), np.uintp(stop)):
            slot, topic = layout.slots[token], topics[token]
            profile = layout.profiles[layout.first_documents[tile] + slot]
            draws[profile, topic] += priors[profile, topic] / (
                priors[profile, topic] + counts[slot, topic]
            )
            counts[slot, topic] += 1
        for token in range(np.uintp(first), np.uintp(stop)):
            counts[layout.slots[token], topics[token]] = 0


def arrange(
    corpus: Corpus,
    schedule: Schedule,
    pulls: Pulls | None = None,
    covariates: Covariates | None = None,
) -> tuple[Layout, Ints, Longs]:
    """Returns the layout, the word of each row, and the lengths of the non-empty documents."""
    word_groups = _balanced_groups(corpus.vocabulary.term_counts, schedule.groups)
    row_words = np.argsort(word_groups, kind="stable").astype(np.int32)
    word_rows = np.argsort(row_words)
    first_rows = offsets_of(np.bincount(word_groups, minlength=schedule.groups))[:-1]
    # Tiles are also limited in tokens, or long documents would make the groups uneven.
    tile_tokens = corpus.n_tokens // (16 * schedule.groups) + 1

    rows = np.empty(corpus.n_tokens, np.uint16 if len(row_words) <= 1 << 16 else np.uint32)
    slots = np.empty(corpus.n_tokens, np.uint8)
    lengths, visit_sizes, tile_sizes, filled = [], [], [], 0
    for bags in _pieces(corpus):
        tiles, places = _tiles_and_slots(bags, schedule.tile_documents, tile_tokens)
        # One sort by (tile, row, slot), packed into 24, 32 and 8 bits
        keys = np.repeat(tiles << 40 | places, bags.lengths) | word_rows[bags.words] << 8
        keys.sort()
        visit_keys = np.arange(tiles[-1] + 1)[:, None] << 40 | first_rows << 8
        sizes = np.diff(np.searchsorted(keys, visit_keys.ravel()), append=len(keys))
        positions = filled + _spread_over_batches(sizes, schedule.width)
        rows[positions], slots[positions] = keys >> 8 & 0xFFFFFFFF, keys & 0xFF
        filled += len(keys)
        lengths.append(bags.lengths)
        visit_sizes.append(sizes)
        tile_sizes.append(np.bincount(tiles))

    visits = offsets_of(np.concatenate(visit_sizes))
    tile_groups = _balanced_groups(np.diff(visits[:: schedule.groups]), schedule.groups)
    is_used = np.concatenate([bags.lengths > 0 for bags in corpus.bags()])
    pulls = pulls or Pulls(*(np.zeros((len(is_used), 0), kind) for kind in (np.uint16, np.uint8)))
    layout = Layout(
        rows,
        slots,
        visits,
        first_documents=offsets_of(np.concatenate(tile_sizes)),
        tiles=np.argsort(tile_groups, kind="stable"),
        group_starts=offsets_of(np.bincount(tile_groups, minlength=schedule.groups)),
        groups=schedule.groups,
        width=schedule.width,
        pulls=pulls.of(is_used),
        profiles=covariates.profiles[is_used] if covariates else np.empty(0, np.int32),
    )
    return layout, row_words, np.concatenate(lengths)


def _pieces(corpus: Corpus) -> Iterator[Bags]:
    for bags in corpus.bags():
        for piece in bags.pieces(_TOKENS_SORTED_AT_ONCE):
            if len(piece.words):
                yield Bags(piece.words, np.unique(piece.offsets))  # no empty documents


def _tiles_and_slots(bags: Bags, most_documents: int, most_tokens: int) -> tuple[Longs, Longs]:
    documents = np.arange(len(bags))
    marks = documents // most_documents + bags.offsets[:-1] // most_tokens
    _, firsts, tiles = np.unique(marks, return_index=True, return_inverse=True)
    return tiles, documents - firsts[tiles]


def _balanced_groups(masses: Longs, groups: int) -> Longs:
    """A group for each item. The heaviest go first, each into the lightest group so far."""
    chosen = np.zeros(len(masses), np.int64)
    if groups > 1:
        loads = [(0, group) for group in range(groups)]
        order = np.argsort(-masses, kind="stable")
        for item, mass in zip(order.tolist(), masses[order].tolist(), strict=True):
            load, group = loads[0]
            chosen[item] = group
            heapq.heapreplace(loads, (load + mass, group))
    return chosen


def _spread_over_batches(visit_sizes: Longs, width: int) -> Longs:
    """New positions for tokens sorted by word, dealt like cards into each visit's batches.

    Copies of a word then land in successive batches: each sees the others' topics, which matters
    most for rare words, and finds the word's counts still in the cache.
    """
    starts = np.repeat(offsets_of(visit_sizes)[:-1], visit_sizes)
    sizes = np.repeat(visit_sizes, visit_sizes)
    batches = -(-sizes // width)
    place, batch = np.divmod(np.arange(len(starts)) - starts, batches)
    least, with_one_more = np.divmod(sizes, batches)
    positions: Longs = starts + batch * least + np.minimum(batch, with_one_more) + place
    return positions
