"""What the dense and the sparse kernel share: their arguments, random numbers and the draw.

A draw from many weights has two levels. The weights are added up sixteen lanes at a time, keeping
each partial sum; one lane is chosen by its total; then one of that lane's weights.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Ints, Singles
from topictool.native.jit import helper
from topictool.native.vectors import (
    LANES,
    Array,
    Vector,
    count_below,
    last_lane,
    load,
    running_sums,
    splat,
    store,
)
from topictool.topics.gibbs.layout import Layout

type Topics = NDArray[np.uint16]


class Priors(NamedTuple):
    doc: Singles  # alpha, padded with zeros
    word: float  # beta
    all_words: float  # beta times the size of the vocabulary
    n_topics: int


class Stage(NamedTuple):
    """One thread's part of a diagonal: the blocks first, first + step, and so on."""

    diagonal: int
    first: int
    step: int
    key: int  # with a token's position, gives its random number
    scored: bool  # whether to add up the logarithm of each token's total weight


class Batch(NamedTuple):
    """Working space for up to sixteen draws, each known by its place."""

    fractions: Singles  # the random numbers
    partial_sums: Singles  # a row of `stride` for each draw
    masses: Singles  # the total weights
    lanes: Ints
    reaches: Singles  # for each draw, how far its threshold goes into each lane
    stride: int


@helper
def new_batch(stride: int) -> Batch:
    fractions, masses = aligned(LANES, np.float32), aligned(LANES, np.float32)
    sums, reaches = aligned(LANES * stride, np.float32), aligned(LANES * LANES, np.float32)
    return Batch(fractions, sums, masses, aligned(LANES, np.int32), reaches, stride)


@helper
def aligned(size: int, kind: Any) -> Any:
    """Working space that starts on a cache line."""
    memory = np.empty(size + 64, kind)
    start = -np.intp(memory.ctypes.data) % 64 // memory.itemsize
    return memory[start : start + size]


@helper
def span(start: int, stop: int) -> Any:
    """A range of unsigned numbers, which spare each use as an index a check of its sign."""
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
    documents = layout.first_documents[tile + 1] - layout.first_documents[tile]
    for position in span(start, start + documents * stride):
        doc_counts[position] = 0
    first, stop = layout.visits[tile * layout.groups], layout.visits[(tile + 1) * layout.groups]
    for token in span(first, stop):
        add_at(doc_counts, start + layout.slots[token] * stride + topics[token], 1)


@helper
def fill_scales(scales: Singles, totals: Ints, priors: Priors) -> None:
    """1 / (n_k + V beta) for each topic, and 0 for the padding."""
    for topic in range(0, len(priors.doc), LANES):
        store(scales, topic, splat(1.0) / (load(totals, topic) + splat(priors.all_words)))
    for topic in span(priors.n_topics, len(priors.doc)):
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
    threshold = splat(batch.fractions[place] * mass)
    store(batch.reaches, np.intp(place) * LANES, threshold - running + lane_totals)
    batch.lanes[place], batch.masses[place] = count_below(running, threshold), mass


@helper
def choose_topic(batch: Batch, place: Any, size: int, priors: Priors) -> int:
    """Finish a draw over `size` padded topics. Rounding can land on padding, so that is cut off."""
    lane: int = min(batch.lanes[place], LANES - 1)
    reach = batch.reaches[np.uintp(np.intp(place) * LANES + lane)]
    start, passed = np.intp(place) * batch.stride + lane, 0
    for below in range(0, size - LANES, LANES):
        passed += batch.partial_sums[np.uintp(start + below)] < reach
    return min(passed * LANES + lane, priors.n_topics - 1)


@helper
def log_masses(batch: Batch, count: int) -> Any:
    product = 1.0
    for place in span(0, count):
        product *= batch.masses[place]
    return np.log(product)
