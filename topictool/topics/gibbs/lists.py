"""Each word's topics and counts, as short lists that are searched sixteen entries at a time."""

from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Ints, Longs, Singles
from topictool.native.jit import helper, kernel
from topictool.native.vectors import LANES, Array, find_lane
from topictool.topics.gibbs.draws import Topics, add_at


class Lists(NamedTuple):
    """Row r has the entries starts[r]:stops[r], in whole vectors, with room to grow after them.

    No topic is twice in a list. An entry whose count is zero is free for another topic.
    """

    topics: Topics
    counts: Array
    starts: Longs
    stops: Longs
    no_topic: int  # stands in entries that were never used, and has no weight


@helper
def insert(lists: Lists, row: int, topic: int) -> None:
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
def count_tokens(rows: Array, topics: Topics, lists: Lists) -> None:
    for token in range(len(topics)):
        insert(lists, rows[token], topics[token])


@kernel
def close_gaps(lists: Lists) -> None:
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
def add_lists(
    lists: Lists, sums: Singles, weight: float, row_words: Ints, first: int, stop: int
) -> None:
    for row in range(first, stop):
        for entry in range(lists.starts[row], lists.stops[row]):
            if lists.counts[entry]:
                sums[row_words[row], lists.topics[entry]] += weight * lists.counts[entry]
