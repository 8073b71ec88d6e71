"""The sampler for few topics: every topic's weight is computed, sixteen at a time."""

from collections.abc import Sized

import numpy as np
from numpy.typing import DTypeLike

from topictool.core.arrays import Floats, Ints, Longs, Singles, aligned_zeros
from topictool.native.jit import helper, kernel
from topictool.native.vectors import (
    LANES,
    Array,
    load,
    padded,
    prefetch,
    splat,
    store,
    uniforms,
)
from topictool.topics.gibbs.draws import (
    Priors,
    Stage,
    Topics,
    add_at,
    aligned,
    choose_lane,
    choose_topic,
    copy_counts,
    count_tile,
    fill_scales,
    keep_sums,
    log_masses,
    new_batch,
    span,
)
from topictool.topics.gibbs.layout import Layout

_SMALL_TABLE = 1 << 22  # counts


def keeps_documents(n_counts: int, n_tokens: int) -> bool:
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
        # A tuple's length is known when compiling, which makes the kernel half as fast again.
        # That repays a compilation for each length only on a corpus large enough to be batched.
        n_vectors = self._stride // LANES
        self._vectors = (0,) * n_vectors if layout.width > 1 else np.zeros(n_vectors)
        _count(layout, topics, self.values, self._doc_counts, self._stride)

    def sample(self, stage: Stage, priors: Priors, totals: Ints, scores: Floats) -> None:
        counts = (self.values, self._doc_counts, totals)
        _sample(self._layout, self._topics, *counts, priors, stage, scores, self._vectors)

    def anchor(self, row: int, topic: int, count: int) -> None:
        cell = row * self._stride + topic
        self.values[cell] = int(self.values[cell]) + count

    def history(self) -> dict[str, Array]:
        return {}

    def tidy(self) -> None:
        pass

    def add_to(self, sums: Singles, weight: float, row_words: Ints, first: int, stop: int) -> None:
        _add_rows(self.values, self._stride, sums, weight, row_words, first, stop)


@kernel
def _sample(
    layout: Layout,
    topics: Topics,
    word_counts: Array,
    kept_doc_counts: Array,
    block_totals: Ints,
    priors: Priors,
    stage: Stage,
    scores: Floats,
    vectors: Sized,
) -> None:
    """Redraw the topics of a stage's tokens, updating the counts and each block's score.

    The chance of topic k is in proportion to (n_wk + beta) (n_dk + alpha_k) / (n_k + V beta).
    Each step runs over a whole batch before the next starts, so that no token waits for another.
    """
    stride, width, rows, slots = len(vectors) * LANES, layout.width, layout.rows, layout.slots
    kept = len(kept_doc_counts) > 0
    doc_counts = kept_doc_counts if kept else aligned(256 * stride, word_counts.dtype)
    totals, scales = aligned(stride, np.int32), aligned(stride, np.float32)
    batch, word_prior = new_batch(stride), splat(priors.word)

    for block in range(stage.first, layout.groups, stage.step):
        copy_counts(block_totals[block], totals)
        score, batches_to_rescaling = 0.0, 0
        for index in range(layout.group_starts[block], layout.group_starts[block + 1]):
            tile = layout.tiles[index]
            docs = layout.first_documents[tile] * stride if kept else 0
            if not kept:
                count_tile(layout, topics, tile, doc_counts, docs, stride)
            visit = tile * layout.groups + (block + stage.diagonal) % layout.groups
            stop = layout.visits[visit + 1]
            for first in range(layout.visits[visit], stop, width):
                count = min(width, stop - first)
                for token in span(first, first + count):
                    word, doc = rows[token] * stride, docs + slots[token] * stride
                    _tally(word_counts, word, doc_counts, doc, totals, topics[token], -1)
                if not batches_to_rescaling:
                    fill_scales(scales, totals, priors)
                    batches_to_rescaling = width
                batches_to_rescaling -= 1
                store(batch.fractions, 0, uniforms(stage.key, first))

                for place in span(0, count):
                    token, sums = np.uintp(first) + place, splat(0.0)
                    word, doc = rows[token] * stride, docs + slots[token] * stride
                    for topic in range(0, stride, LANES):
                        word_part = load(word_counts, word + topic) + word_prior
                        doc_part = load(doc_counts, doc + topic) + load(priors.doc, topic)
                        sums += word_part * load(scales, topic) * doc_part
                        keep_sums(batch, place, topic, sums)
                for place in span(0, count):
                    last = np.intp(place) * stride + stride - LANES
                    choose_lane(batch, place, load(batch.partial_sums, last), np.float32(0))
                    coming = rows[np.uintp(min(first + count + np.intp(place), stop - 1))] * stride
                    for topic in range(0, stride, 2 * LANES):
                        prefetch(word_counts, coming + topic)
                if stage.scored:
                    score += log_masses(batch, count)

                for place in span(0, count):
                    topics[np.uintp(first) + place] = choose_topic(batch, place, stride, priors)
                for token in span(first, first + count):
                    word, doc = rows[token] * stride, docs + slots[token] * stride
                    _tally(word_counts, word, doc_counts, doc, totals, topics[token], 1)
        scores[block] += score
        copy_counts(totals, block_totals[block])


@helper
def _tally(
    word_counts: Array,
    word: int,
    doc_counts: Array,
    doc: int,
    totals: Ints,
    topic: int,
    change: int,
) -> None:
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
