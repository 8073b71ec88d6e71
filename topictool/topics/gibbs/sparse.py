"""The sampler for many topics: work follows the topics that a word is in.

With c_k = (n_dk + alpha_k) / (n_k + V beta), a topic's weight is n_wk c_k + beta c_k, much as in
SparseLDA (Yao, Mimno and McCallum 2009). The first part runs over the word's list of topics. The
second is known in total, and searched only when a draw falls in it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from topictool.core.arrays import Floats, Ints, Longs, Singles, aligned_zeros, offsets_of
from topictool.native.jit import helper, kernel
from topictool.native.vectors import (
    LANES,
    Array,
    decrement_at_key,
    gather,
    last_lane,
    load,
    padded,
    prefetch,
    running_sums,
    splat,
    store,
    uniforms,
)
from topictool.topics.gibbs.draws import (
    Batch,
    Priors,
    Stage,
    Topics,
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
from topictool.topics.gibbs.lists import Lists, add_lists, close_gaps, count_tokens, insert

_COUNTED_AT_ONCE = 1 << 20  # tokens, since Ctrl-C waits for a kernel to return


class _Documents(NamedTuple):
    """A row for each document of the tile being visited."""

    counts: Ints
    factors: Singles  # c_k
    sums: Floats  # of each row of factors
    stride: int


class _Chained(NamedTuple):
    """A batch's lists end to end, since one loop over them all has no exits to mispredict."""

    ends: Longs  # of each token's list in the chain
    shifts: Longs  # from a position in the chain to the entry
    chosen: Longs  # the entry drawn
    is_last: Array  # at each vector's position: whether it ends a list


class SparseCounts:
    """A list of topics and counts per word. Documents' counts are rebuilt at each visit."""

    tile_documents = LANES

    def __init__(
        self, layout: Layout, topics: Topics, row_sizes: Longs, n_topics: int, kind: DTypeLike
    ) -> None:
        self._layout, self._topics = layout, topics
        room = offsets_of(-(-np.minimum(row_sizes, n_topics) // LANES) * LANES)
        self.values = aligned_zeros(room[-1], kind)
        entries, no_topic = aligned_zeros(room[-1], np.uint16), padded(n_topics)
        entries[:] = no_topic
        self._lists = Lists(entries, self.values, room[:-1], room[:-1].copy(), no_topic)
        for first in range(0, len(topics), _COUNTED_AT_ONCE):
            part = slice(first, first + _COUNTED_AT_ONCE)
            count_tokens(layout.rows[part], topics[part], self._lists)

    def sample(self, stage: Stage, priors: Priors, totals: Ints, scores: Floats) -> None:
        _sample(self._layout, self._topics, self._lists, totals, priors, stage, scores)

    def anchor(self, row: int, topic: int, count: int) -> None:
        lists = self._lists
        count_tokens(np.full(1, row, self._layout.rows.dtype), np.full(1, topic, np.uint16), lists)
        entries = slice(lists.starts[row], lists.stops[row])
        entry = entries.start + (lists.topics[entries] == topic).argmax()
        lists.counts[entry] = int(lists.counts[entry]) + count - 1

    def history(self) -> dict[str, Array]:
        """What counting again would not give back: the order of the entries, which draws follow."""
        return {"entries": self._lists.topics, "counts": self.values, "stops": self._lists.stops}

    def tidy(self) -> None:
        close_gaps(self._lists)

    def add_to(self, sums: Singles, weight: float, row_words: Ints, first: int, stop: int) -> None:
        add_lists(self._lists, sums, weight, row_words, first, stop)


@kernel
def _sample(
    layout: Layout,
    topics: Topics,
    lists: Lists,
    block_totals: Ints,
    priors: Priors,
    stage: Stage,
    scores: Floats,
) -> None:
    """Redraw the topics of a stage's tokens, updating the lists and each block's score."""
    size, width, rows, slots = len(priors.doc), layout.width, layout.rows, layout.slots
    stride = size + LANES  # room for no_topic, which also keeps rows off each other's cache sets
    documents = _Documents(
        aligned(LANES * stride, np.int32),
        aligned(LANES * stride, np.float32),
        np.empty(LANES, np.float64),
        stride,
    )
    totals, scales = aligned(size, np.int32), aligned(size, np.float32)
    batch, spare = new_batch(stride), np.zeros((3, LANES), np.int64)
    chain = _Chained(spare[0], spare[1], spare[2], np.zeros(LANES * stride, np.uint8))

    for block in range(stage.first, layout.groups, stage.step):
        copy_counts(block_totals[block], totals)
        score = 0.0
        for index in range(layout.group_starts[block], layout.group_starts[block + 1]):
            tile = layout.tiles[index]
            count_tile(layout, topics, tile, documents.counts, 0, stride)
            fill_scales(scales, totals, priors)
            for slot in range(layout.first_documents[tile + 1] - layout.first_documents[tile]):
                _fill_factors(documents, slot, priors.doc, scales)
            visit = tile * layout.groups + (block + stage.diagonal) % layout.groups
            stop = layout.visits[visit + 1]
            for first in range(layout.visits[visit], stop, width):
                count = min(width, stop - first)
                for token in span(first, first + count):
                    _tally(documents, totals, priors, slots[token], topics[token], -1)
                for token in span(first + count, min(first + 2 * count, stop)):
                    prefetch(lists.topics, lists.starts[rows[token]])
                    prefetch(lists.counts, lists.starts[rows[token]])
                store(batch.fractions, 0, uniforms(stage.key, first))

                _weigh_lists(batch, chain, layout, topics, first, count, lists, documents)
                for place in span(0, count):
                    sums = load(batch.partial_sums, chain.ends[place] - LANES)
                    smoothing = priors.word * documents.sums[slots[np.uintp(first) + place]]
                    choose_lane(batch, place, sums, np.float32(smoothing))
                _choose_entries(batch, chain, count)
                if stage.scored:
                    score += log_masses(batch, count)

                for place in span(0, count):
                    token, topic = np.uintp(first) + place, lists.no_topic
                    chosen = np.uintp(chain.chosen[place])
                    if batch.lanes[place] < LANES:
                        topic = lists.topics[chosen]
                    if topic == lists.no_topic:
                        topic = _draw_smoothed(batch, place, documents, slots[token], priors)
                        insert(lists, rows[token], topic)
                    else:
                        lists.counts[chosen] += 1
                    topics[token] = topic
                for token in span(first, first + count):
                    _tally(documents, totals, priors, slots[token], topics[token], 1)
        scores[block] += score
        copy_counts(totals, block_totals[block])


@helper
def _weigh_lists(
    batch: Batch,
    chain: _Chained,
    layout: Layout,
    topics: Topics,
    first: int,
    count: int,
    lists: Lists,
    documents: _Documents,
) -> None:
    """Take each token out of its word's list, and keep the partial sums of n_wk c_k."""
    length = 0
    for place in span(0, count):
        row = layout.rows[np.uintp(first) + place]
        chain.shifts[place] = lists.starts[row] - length
        length += lists.stops[row] - lists.starts[row]
        chain.ends[place] = length
        chain.is_last[np.uintp(length - LANES)] = 1
    owner, sums = np.uintp(0), splat(0.0)
    for position in range(0, length, LANES):
        token, entry = np.uintp(first) + owner, position + chain.shifts[owner]
        doc = layout.slots[token] * documents.stride
        counts = decrement_at_key(lists.counts, lists.topics, entry, topics[token])
        sums += counts * gather(documents.factors, doc, lists.topics, entry)
        store(batch.partial_sums, position, sums)
        is_last = chain.is_last[np.uintp(position)]
        sums = sums * splat(1 - is_last)
        owner += is_last


@helper
def _choose_entries(batch: Batch, chain: _Chained, count: int) -> None:
    """In each chosen lane, find the entry at which the partial sums pass the threshold."""
    start = 0
    for place in span(0, count):
        chain.chosen[place] = chain.shifts[place] + start + batch.lanes[place]
        start = chain.ends[place]
    owner = np.uintp(0)
    for position in range(0, start, LANES):
        lane = batch.lanes[owner] & (LANES - 1)
        reach = batch.reaches[np.uintp(np.intp(owner) * LANES + lane)]
        is_last, chain.is_last[np.uintp(position)] = chain.is_last[np.uintp(position)], 0
        passed = batch.partial_sums[np.uintp(position + lane)] < reach
        chain.chosen[owner] += LANES * (passed > is_last)  # rounding must not pass the last
        owner += is_last


@helper
def _fill_factors(documents: _Documents, slot: int, doc_prior: Singles, scales: Singles) -> None:
    doc, sums = slot * documents.stride, splat(0.0)
    for topic in range(0, len(scales), LANES):
        factor = (load(documents.counts, doc + topic) + load(doc_prior, topic)) * load(
            scales, topic
        )
        store(documents.factors, doc + topic, factor)
        sums += factor
    store(documents.factors, doc + len(scales), splat(0.0))
    documents.sums[slot] = last_lane(running_sums(sums))


@helper
def _tally(
    documents: _Documents, totals: Ints, priors: Priors, slot: int, topic: int, change: int
) -> None:
    position = np.uintp(slot * documents.stride + topic)
    count, total = np.int32(documents.counts[position] + change), np.int32(totals[topic] + change)
    documents.counts[position], totals[topic] = count, total
    factor = (np.float32(count) + priors.doc[topic]) / (
        np.float32(total) + np.float32(priors.all_words)
    )
    documents.sums[slot] += np.float64(factor) - np.float64(documents.factors[position])
    documents.factors[position] = factor


@helper
def _draw_smoothed(
    batch: Batch, place: Any, documents: _Documents, slot: int, priors: Priors
) -> int:
    """Draw in proportion to c_k, using what is left of a random number that passed the list."""
    beyond_list = (1 - batch.fractions[place]) * batch.masses[place]
    batch.fractions[place] = beyond_list / (priors.word * documents.sums[slot])
    sums = splat(0.0)
    for topic in range(0, len(priors.doc), LANES):
        sums += load(documents.factors, slot * documents.stride + topic)
        keep_sums(batch, place, topic, sums)
    choose_lane(batch, place, sums, np.float32(0))
    return choose_topic(batch, place, len(priors.doc), priors)
