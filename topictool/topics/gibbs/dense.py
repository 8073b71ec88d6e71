"""The dense sampler, for few topics, and the arguments and draws that the sparse one shares.

A draw has two levels. The weights are added up sixteen lanes at a time, keeping each partial sum.
A lane is chosen by its total, and then one of that lane's weights.
"""

from collections.abc import Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from topictool.core.arrays import Floats, Ints, Longs, Singles, aligned_zeros
from topictool.native.jit import helper, kernel
from topictool.native.vectors import (
    LANES,
    Array,
    Vector,
    count_below,
    last_lane,
    load,
    padded,
    prefetch,
    running_sums,
    splat,
    store,
    uniforms,
)
from topictool.topics.settings import Pulls

type Topics = NDArray[np.uint16]

_SMALL_TABLE = 1 << 22  # counts


class Layout(NamedTuple):
    """The tokens, in the order of their tiles and visits. See chain.py."""

    rows: Array  # per token: its word's row of counts, in 16 bits if they are enough
    slots: NDArray[np.uint8]  # per token: its document's place in the tile
    visits: Longs  # tile t has the tokens visits[t * groups + g : ...] of word group g
    first_documents: Longs  # per tile, and one more
    tiles: Longs  # all the tiles, group by group
    group_starts: Longs  # where each group starts in `tiles`, and one more
    groups: int
    width: int  # of a batch
    pulls: Pulls  # they are counted with the documents' tokens, and never move
    profiles: Ints  # per document: its row of the priors; empty if all have the first


class Priors(NamedTuple):
    doc: Singles  # alpha, with a row for each profile, padded with zeros
    word: float  # beta
    all_words: float  # beta times the size of the vocabulary
    n_topics: int


class Stage(NamedTuple):
    """One thread's part of a diagonal: the blocks first, first + step, and so on."""

    diagonal: int
    first: int
    totals: Ints  # n_k, a row for each block
    step: int
    key: int  # with a token's position, gives its random number
    priors: Priors
    scored: bool
    scores: Floats  # per block, if scored: the sum of the log of each token's total weight


class Batch(NamedTuple):
    """Working space for up to sixteen draws, each known by its place."""

    uniforms: Singles
    partial_sums: Singles  # a row of `stride` for each draw
    total_weights: Singles
    lanes: Ints  # those chosen
    remainders: Singles  # for each draw and lane: the threshold less the lanes before
    stride: int


def keeps_documents(n_counts: int, n_tokens: int) -> bool:
    """Whether the documents' counts are small enough to keep, and not rebuilt at each visit."""
    return n_counts <= max(_SMALL_TABLE, n_tokens)


class DenseCounts:
    """A row of topic counts per word, and per document if those rows take little room."""

    tile_documents = 128

    def __init__(
        self, layout: Layout, topics: Topics, row_sizes: Longs, n_topics: int, kind: DTypeLike
    ) -> None:
        self._layout, self._topics, self._stride = layout, topics, padded(n_topics)
        self.values = aligned_zeros(len(row_sizes) * self._stride, kind)
        doc_size = int(layout.first_documents[-1]) * self._stride
        kept = keeps_documents(doc_size, len(topics))
        self._doc_counts = aligned_zeros(doc_size if kept else 0, kind)
        # A tuple's length is known when compiling, which makes the kernel 1.5 times as fast.
        # That repays a compilation for each length only on a corpus large enough to be batched.
        n_vectors = self._stride // LANES
        self._vectors = (0,) * n_vectors if layout.width > 1 else np.zeros(n_vectors)
        _count(layout, topics, self.values, self._doc_counts, self._stride)

    def sample(self, stage: Stage) -> None:
        _sample(self._layout, self._topics, self.values, self._doc_counts, stage, self._vectors)

    def anchor(self, row: int, topic: int, count: int) -> None:
        cell = row * self._stride + topic
        self.values[cell] = int(self.values[cell]) + count

    def saved_arrays(self) -> dict[str, Array]:
        return {}  # a recount restores everything

    def compact(self) -> None:
        pass  # rows have no gaps

    def add_to(self, sums: Singles, weight: float, row_words: Ints, first: int, stop: int) -> None:
        _add_rows(self.values, self._stride, sums, weight, row_words, first, stop)


@kernel
def _sample(
    layout: Layout,
    topics: Topics,
    word_counts: Array,
    kept_doc_counts: Array,
    stage: Stage,
    vectors: Sized,
) -> None:
    """Redraw the topics of a stage's tokens, updating the counts and each block's score.

    By Griffiths and Steyvers's equation 5, with the token itself left out of the counts,
        P(topic k) is in proportion to (n_wk + beta) (n_dk + alpha_k) / (n_k + V beta).
    A batch is taken out of the counts, weighed, drawn and put back. Each of those steps runs over
    all of it before the next starts, so that no token waits for another's stores.
    """
    stride, width, rows, slots = len(vectors) * LANES, layout.width, layout.rows, layout.slots
    kept = len(kept_doc_counts) > 0
    doc_counts = kept_doc_counts if kept else aligned(256 * stride, word_counts.dtype)
    totals, scales = aligned(stride, np.int32), aligned(stride, np.float32)
    counts = word_counts, doc_counts, totals
    batch, priors, profiles = new_batch(stride), stage.priors, np.zeros(256, np.int32)

    for block in range(stage.first, layout.groups, stage.step):
        copy_counts(stage.totals[block], totals)
        score, batches_to_rescaling = 0.0, 0
        for index in range(layout.group_starts[block], layout.group_starts[block + 1]):
            tile = layout.tiles[index]
            docs = layout.first_documents[tile] * stride if kept else 0
            if not kept:
                count_tile(layout, topics, tile, doc_counts, docs, stride)
            copy_profiles(layout, tile, profiles)
            visit = tile * layout.groups + (block + stage.diagonal) % layout.groups
            stop = layout.visits[visit + 1]
            for first in range(layout.visits[visit], stop, width):
                count = min(width, stop - first)
                for token in span(first, first + count):
                    word, doc = rows[token] * stride, docs + slots[token] * stride
                    _add_token(counts, word, doc, topics[token], -1)
                if not batches_to_rescaling:
                    fill_scales(scales, totals, priors)
                    batches_to_rescaling = width
                batches_to_rescaling -= 1
                store(batch.uniforms, 0, uniforms(stage.key, first))

                for place in span(0, count):
                    token, sums = np.uintp(first) + place, splat(0)
                    word, doc = rows[token] * stride, docs + slots[token] * stride
                    prior = profiles[slots[token]] * stride
                    for topic in range(0, stride, LANES):
                        word_part = load(word_counts, word + topic) + priors.word
                        doc_part = load(doc_counts, doc + topic) + load(priors.doc, prior + topic)
                        sums += word_part * load(scales, topic) * doc_part
                        keep_sums(batch, place, topic, sums)
                for place in span(0, count):
                    last = np.intp(place) * stride + stride - LANES
                    choose_lane(batch, place, load(batch.partial_sums, last), np.float32(0))
                    coming = rows[np.uintp(min(first + count + np.intp(place), stop - 1))] * stride
                    for topic in range(0, stride, 2 * LANES):
                        prefetch(word_counts, coming + topic)
                if stage.scored:
                    score += log_total_weights(batch, count)

                for place in span(0, count):
                    topics[np.uintp(first) + place] = choose_topic(batch, place, stride, priors)
                for token in span(first, first + count):
                    word, doc = rows[token] * stride, docs + slots[token] * stride
                    _add_token(counts, word, doc, topics[token], 1)
        stage.scores[block] += score
        copy_counts(totals, stage.totals[block])


@helper
def _add_token(counts: tuple[Array, ...], word: int, doc: int, topic: int, change: int) -> None:
    word_counts, doc_counts, totals = counts
    add_at(word_counts, word + topic, change)
    add_at(doc_counts, doc + topic, change)
    add_at(totals, topic, change)


@kernel
def _count(
    layout: Layout, topics: Topics, word_counts: Array, doc_counts: Array, stride: int
) -> None:
    for token in range(len(topics)):
        add_at(word_counts, layout.rows[token] * stride + topics[token], 1)
    if len(doc_counts):
        for tile in layout.tiles:
            start = layout.first_documents[tile] * stride
            count_tile(layout, topics, tile, doc_counts, start, stride)


@kernel
def _add_rows(
    counts: Array, stride: int, sums: Singles, weight: float, row_words: Ints, first: int, stop: int
) -> None:
    for row in range(first, stop):
        word_sums, row_counts = sums[row_words[row]], counts[row * stride :]
        for topic in range(len(word_sums)):
            word_sums[topic] += np.float32(weight) * np.float32(row_counts[topic])


@helper
def new_batch(stride: int) -> Batch:
    uniforms, total_weights = aligned(LANES, np.float32), aligned(LANES, np.float32)
    sums, remainders = aligned(LANES * stride, np.float32), aligned(LANES * LANES, np.float32)
    return Batch(uniforms, sums, total_weights, aligned(LANES, np.int32), remainders, stride)


@helper
def aligned(size: int, kind: Any) -> Any:
    """Working space that starts on a cache line."""
    memory = np.empty(size + 64, kind)
    start = -np.intp(memory.ctypes.data) % 64 // memory.itemsize
    return memory[start : start + size]


@helper
def span(start: int, stop: int) -> Any:
    """A range of unsigned numbers, with which Numba indexes without checking for negatives."""
    return range(np.uintp(start), np.uintp(stop))


@helper
def copy_counts(source: Ints, target: Ints) -> None:
    for position in span(0, len(target)):  # a slice assignment takes seconds to compile
        target[position] = source[position]


@helper
def add_at(array: Array, position: int, change: Any) -> None:
    array[np.uintp(position)] += change


@helper
def count_tile(
    layout: Layout, topics: Topics, tile: int, doc_counts: Array, start: int, stride: int
) -> None:
    """Rebuild the topic counts of a tile's documents, in rows from `start` onwards."""
    first_document, (pulled, pulls) = layout.first_documents[tile], layout.pulls
    documents = layout.first_documents[tile + 1] - first_document
    for position in span(start, start + documents * stride):
        doc_counts[position] = 0
    for pull in span(0, pulls.shape[1]):
        for slot in range(documents):
            cell = np.uintp(first_document + slot), pull
            add_at(doc_counts, start + slot * stride + pulled[cell], pulls[cell])
    first, stop = layout.visits[tile * layout.groups], layout.visits[(tile + 1) * layout.groups]
    for token in span(first, stop):
        add_at(doc_counts, start + layout.slots[token] * stride + topics[token], 1)


@helper
def copy_profiles(layout: Layout, tile: int, profiles: Ints) -> None:
    """Those of a tile's documents, by slot."""
    if len(layout.profiles):
        first = layout.first_documents[tile]
        for slot in range(layout.first_documents[tile + 1] - first):
            profiles[slot] = layout.profiles[first + slot]


@helper
def fill_scales(scales: Singles, totals: Ints, priors: Priors) -> None:
    """1 / (n_k + V beta) for each topic, and 0 for the padding."""
    for topic in range(0, len(scales), LANES):
        store(scales, topic, 1 / (load(totals, topic) + priors.all_words))
    for topic in span(priors.n_topics, len(scales)):
        scales[topic] = 0.0


@helper
def keep_sums(batch: Batch, place: Any, position: int, sums: Vector) -> None:
    """Note the lanes' sums of a token's weights up to and including those at `position`."""
    store(batch.partial_sums, np.intp(place) * batch.stride + position, sums)


@helper
def choose_lane(batch: Batch, place: Any, lane_totals: Vector, extra: Any) -> None:
    """Choose a lane by its total, or LANES with the weight `extra`."""
    running = running_sums(lane_totals)
    mass = last_lane(running) + extra
    threshold = batch.uniforms[place] * mass
    store(batch.remainders, np.intp(place) * LANES, threshold - running + lane_totals)
    batch.lanes[place], batch.total_weights[place] = count_below(running, threshold), mass


@helper
def choose_topic(batch: Batch, place: Any, size: int, priors: Priors) -> int:
    """Finish a draw over `size` padded topics. Rounding can land on padding, so that is cut off."""
    lane: int = min(batch.lanes[place], LANES - 1)
    remainder = batch.remainders[np.uintp(np.intp(place) * LANES + lane)]
    start, passed = np.intp(place) * batch.stride + lane, 0
    for below in range(0, size - LANES, LANES):
        passed += batch.partial_sums[np.uintp(start + below)] < remainder
    return min(passed * LANES + lane, priors.n_topics - 1)


@helper
def log_total_weights(batch: Batch, count: int) -> Any:
    product = 1.0
    for place in span(0, count):
        product *= batch.total_weights[place]
    return np.log(product)
