"""The sparse sampler, for many topics: a token's work grows with the topics that its word is in.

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
    find_lane,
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
from topictool.topics.gibbs.dense import (
    Batch,
    Layout,
    Priors,
    Stage,
    Topics,
    add_at,
    aligned,
    choose_lane,
    choose_topic,
    copy_counts,
    copy_profiles,
    count_tile,
    fill_scales,
    keep_sums,
    log_total_weights,
    new_batch,
    span,
)

_COUNTED_AT_ONCE = 1 << 20  # tokens, since Ctrl-C waits for a kernel to return


class _Lists(NamedTuple):
    """Each word's topics and counts: row r has the entries starts[r]:stops[r], in whole vectors,
    with room to grow after them.

    No topic is twice in a list. An entry whose count is zero is free for another topic.
    """

    topics: Topics
    counts: Array
    starts: Longs
    stops: Longs
    no_topic: int  # stands in entries that were never used, and has no weight


class _Documents(NamedTuple):
    """A row for each document of the tile being visited."""

    counts: Ints
    factors: Singles  # c_k
    sums: Floats  # of each row of factors
    profiles: Ints
    stride: int


class _Joined(NamedTuple):
    """A batch's lists end to end. One loop over them all saves a mispredicted branch a token."""

    ends: Longs  # of each token's list
    shifts: Longs  # from a position here to its entry in the lists
    chosen: Longs  # the entry drawn
    is_last: Array  # at each vector's position: whether it ends a list


class SparseCounts:
    """A list of topics and counts per word. Documents' counts are rebuilt at each visit."""

    tile_documents = LANES

    def __init__(
        self, layout: Layout, topics: Topics, row_sizes: Longs, n_topics: int, kind: DTypeLike
    ) -> None:
        self._layout, self._topics = layout, topics
        starts = offsets_of(padded(np.minimum(row_sizes, n_topics)))
        self.values = aligned_zeros(starts[-1], kind)
        entries, no_topic = aligned_zeros(starts[-1], np.uint16), padded(n_topics)
        entries[:] = no_topic
        self._lists = _Lists(entries, self.values, starts[:-1], starts[:-1].copy(), no_topic)
        for first in range(0, len(topics), _COUNTED_AT_ONCE):
            part = slice(first, first + _COUNTED_AT_ONCE)
            _count_tokens(layout.rows[part], topics[part], self._lists)

    def sample(self, stage: Stage) -> None:
        _sample(self._layout, self._topics, self._lists, stage)

    def anchor(self, row: int, topic: int, count: int) -> None:
        lists = self._lists
        _count_tokens(np.full(1, row, self._layout.rows.dtype), np.full(1, topic, np.uint16), lists)
        entries = slice(lists.starts[row], lists.stops[row])
        entry = entries.start + (lists.topics[entries] == topic).argmax()
        lists.counts[entry] = int(lists.counts[entry]) + count - 1

    def saved_arrays(self) -> dict[str, Array]:
        """Draws depend on the order of the entries, which a recount would not restore."""
        return {"entries": self._lists.topics, "counts": self.values, "stops": self._lists.stops}

    def compact(self) -> None:
        _compact(self._lists)

    def add_to(self, sums: Singles, weight: float, row_words: Ints, first: int, stop: int) -> None:
        _add_rows(self._lists, sums, weight, row_words, first, stop)


@kernel
def _sample(layout: Layout, topics: Topics, lists: _Lists, stage: Stage) -> None:
    """Redraw the topics of a stage's tokens, updating the lists and each block's score."""
    priors, width, rows, slots = stage.priors, layout.width, layout.rows, layout.slots
    size = priors.doc.shape[1]
    stride = size + LANES  # room for no_topic, which also keeps rows off each other's cache sets
    counts, factors = aligned(LANES * stride, np.int32), aligned(LANES * stride, np.float32)
    documents = _Documents(
        counts, factors, np.empty(LANES, np.float64), np.zeros(LANES, np.int32), stride
    )
    totals, scales = aligned(size, np.int32), aligned(size, np.float32)
    batch, spare = new_batch(stride), np.zeros((3, LANES), np.int64)
    joined = _Joined(spare[0], spare[1], spare[2], np.zeros(LANES * stride, np.uint8))

    for block in range(stage.first, layout.groups, stage.step):
        copy_counts(stage.totals[block], totals)
        score = 0.0
        for index in range(layout.group_starts[block], layout.group_starts[block + 1]):
            tile = layout.tiles[index]
            count_tile(layout, topics, tile, documents.counts, 0, stride)
            copy_profiles(layout, tile, documents.profiles)
            fill_scales(scales, totals, priors)
            for slot in range(layout.first_documents[tile + 1] - layout.first_documents[tile]):
                _fill_factors(documents, slot, priors.doc, scales)
            visit = tile * layout.groups + (block + stage.diagonal) % layout.groups
            stop = layout.visits[visit + 1]
            for first in range(layout.visits[visit], stop, width):
                count = min(width, stop - first)
                for token in span(first, first + count):
                    _add_token(documents, totals, priors, slots[token], topics[token], -1)
                for token in span(first + count, min(first + 2 * count, stop)):
                    prefetch(lists.topics, lists.starts[rows[token]])
                    prefetch(lists.counts, lists.starts[rows[token]])
                store(batch.uniforms, 0, uniforms(stage.key, first))

                _weigh_lists(batch, joined, layout, topics, first, count, lists, documents)
                for place in span(0, count):
                    sums = load(batch.partial_sums, joined.ends[place] - LANES)
                    smoothing = priors.word * documents.sums[slots[np.uintp(first) + place]]
                    choose_lane(batch, place, sums, np.float32(smoothing))
                _choose_entries(batch, joined, count)
                if stage.scored:
                    score += log_total_weights(batch, count)

                for place in span(0, count):
                    token, topic = np.uintp(first) + place, lists.no_topic
                    chosen = np.uintp(joined.chosen[place])
                    if batch.lanes[place] < LANES:
                        topic = lists.topics[chosen]
                    if topic == lists.no_topic:
                        topic = _draw_smoothed(batch, place, documents, slots[token], priors)
                        _insert(lists, rows[token], topic)
                    else:
                        lists.counts[chosen] += 1
                    topics[token] = topic
                for token in span(first, first + count):
                    _add_token(documents, totals, priors, slots[token], topics[token], 1)
        stage.scores[block] += score
        copy_counts(totals, stage.totals[block])


@helper
def _weigh_lists(
    batch: Batch,
    joined: _Joined,
    layout: Layout,
    topics: Topics,
    first: int,
    count: int,
    lists: _Lists,
    documents: _Documents,
) -> None:
    """Take each token out of its word's list, and keep the partial sums of n_wk c_k."""
    length = 0
    for place in span(0, count):
        row = layout.rows[np.uintp(first) + place]
        joined.shifts[place] = lists.starts[row] - length
        length += lists.stops[row] - lists.starts[row]
        joined.ends[place] = length
        joined.is_last[np.uintp(length - LANES)] = 1
    place, sums = np.uintp(0), splat(0)
    for position in range(0, length, LANES):
        token, entry = np.uintp(first) + place, position + joined.shifts[place]
        doc = layout.slots[token] * documents.stride
        counts = decrement_at_key(lists.counts, lists.topics, entry, topics[token])
        sums += counts * gather(documents.factors, doc, lists.topics, entry)
        store(batch.partial_sums, position, sums)
        is_last = joined.is_last[np.uintp(position)]
        sums = sums * (1 - is_last)
        place += is_last


@helper
def _choose_entries(batch: Batch, joined: _Joined, count: int) -> None:
    """In each chosen lane, find the entry at which the partial sums pass the threshold."""
    start = 0
    for place in span(0, count):
        joined.chosen[place] = joined.shifts[place] + start + batch.lanes[place]
        start = joined.ends[place]
    place = np.uintp(0)
    for position in range(0, start, LANES):
        lane = batch.lanes[place] & (LANES - 1)
        remainder = batch.remainders[np.uintp(np.intp(place) * LANES + lane)]
        is_last, joined.is_last[np.uintp(position)] = joined.is_last[np.uintp(position)], 0
        passed = batch.partial_sums[np.uintp(position + lane)] < remainder
        joined.chosen[place] += LANES * (passed > is_last)  # rounding must not pass the last
        place += is_last


@helper
def _fill_factors(documents: _Documents, slot: int, doc_prior: Singles, scales: Singles) -> None:
    doc, prior, sums = slot * documents.stride, documents.profiles[slot] * len(scales), splat(0)
    for topic in range(0, len(scales), LANES):
        doc_part = load(documents.counts, doc + topic) + load(doc_prior, prior + topic)
        factor = doc_part * load(scales, topic)
        store(documents.factors, doc + topic, factor)
        sums += factor
    store(documents.factors, doc + len(scales), 0)
    documents.sums[slot] = last_lane(running_sums(sums))


@helper
def _add_token(
    documents: _Documents, totals: Ints, priors: Priors, slot: int, topic: int, change: int
) -> None:
    position = np.uintp(slot * documents.stride + topic)
    count, total = np.int32(documents.counts[position] + change), np.int32(totals[topic] + change)
    documents.counts[position], totals[topic] = count, total
    doc_part = np.float32(count) + priors.doc[np.uintp(documents.profiles[slot]), topic]
    factor = doc_part / (np.float32(total) + np.float32(priors.all_words))
    documents.sums[slot] += np.float64(factor) - np.float64(documents.factors[position])
    documents.factors[position] = factor


@helper
def _draw_smoothed(
    batch: Batch, place: Any, documents: _Documents, slot: int, priors: Priors
) -> int:
    """Draw in proportion to c_k, using what is left of a random number that passed the list."""
    beyond_list = (1 - batch.uniforms[place]) * batch.total_weights[place]
    batch.uniforms[place] = beyond_list / (priors.word * documents.sums[slot])
    sums = splat(0)
    for topic in range(0, priors.doc.shape[1], LANES):
        sums += load(documents.factors, slot * documents.stride + topic)
        keep_sums(batch, place, topic, sums)
    choose_lane(batch, place, sums, np.float32(0))
    return choose_topic(batch, place, priors.doc.shape[1], priors)


@helper
def _insert(lists: _Lists, row: int, topic: int) -> None:
    """Count a token in its topic's entry, else in a free one, else in a new vector of entries."""
    start, stop = lists.starts[row], lists.stops[row]
    entry = _find(lists.topics, start, stop, topic)
    if entry == stop:
        entry = _find(lists.counts, start, stop, 0)
        lists.topics[np.uintp(entry)] = topic
        if entry == stop:
            lists.stops[row] += LANES
    add_at(lists.counts, entry, 1)


@helper
def _find(array: Array, start: int, stop: int, sought: int) -> int:
    for position in range(start, stop, LANES):
        lane = find_lane(array, position, sought)
        if lane < LANES:
            return position + lane
    return stop


@kernel
def _count_tokens(rows: Array, topics: Topics, lists: _Lists) -> None:
    for token in range(len(topics)):
        _insert(lists, rows[token], topics[token])


@kernel
def _compact(lists: _Lists) -> None:
    """Shorten each list that has a vector's worth of free entries."""
    for row in range(len(lists.starts)):
        start, stop = np.uintp(lists.starts[row]), np.uintp(lists.stops[row])
        if stop - start == LANES:
            continue
        kept = start
        for entry in range(start, stop):
            topic, count = lists.topics[entry], lists.counts[entry]
            lists.topics[kept], lists.counts[kept] = topic, count
            kept += np.uintp(count > 0)
        for entry in range(kept, stop):
            lists.topics[entry], lists.counts[entry] = lists.no_topic, 0
        lists.stops[row] = -(-np.intp(kept) // LANES) * LANES


@kernel
def _add_rows(
    lists: _Lists, sums: Singles, weight: float, row_words: Ints, first: int, stop: int
) -> None:
    for row in range(first, stop):
        for entry in range(lists.starts[row], lists.stops[row]):
            if lists.counts[entry]:
                sums[row_words[row], lists.topics[entry]] += weight * lists.counts[entry]
