"""The order in which tokens are stored and sampled.

Runs of documents form tiles. Tiles and words are each dealt into the same number of groups, so the
tokens fall into a square of blocks, and the blocks on one diagonal share no document and no word.
A tile's tokens of one word group form a visit, which kernels sample a batch at a time.
"""

import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Ints, Longs, offsets_of
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus

_TOKENS_SORTED_AT_ONCE = 1 << 15


class Schedule(NamedTuple):
    groups: int  # blocks along a side, which is also the most threads that can work
    width: int  # tokens taken out of the counts and redrawn together
    tile_documents: int  # at most 256


EXACT = Schedule(groups=1, width=1, tile_documents=1)


class Layout(NamedTuple):
    rows: NDArray[Any]  # per token: its word's row of counts, in 16 bits if they are enough
    slots: NDArray[np.uint8]  # per token: its document's place in the tile
    visits: Longs  # tile t has the tokens visits[t * groups + g : ...] of word group g
    first_documents: Longs  # per tile, and one more
    tiles: Longs  # all the tiles, group by group
    group_starts: Longs  # where each group starts in `tiles`, and one more
    groups: int
    width: int


def arrange(corpus: Corpus, schedule: Schedule) -> tuple[Layout, Ints, Longs]:
    """Returns the layout, the word of each row, and the lengths of the non-empty documents."""
    word_groups = _deal(corpus.vocabulary.term_counts, schedule.groups)
    row_words = np.argsort(word_groups, kind="stable").astype(np.int32)
    word_rows = np.argsort(row_words)
    first_rows = offsets_of(np.bincount(word_groups, minlength=schedule.groups))[:-1]
    # Groups can only be even if long documents make small tiles.
    tile_tokens = corpus.n_tokens // (16 * schedule.groups) + 1

    rows = np.empty(corpus.n_tokens, np.uint16 if len(row_words) <= 1 << 16 else np.uint32)
    slots = np.empty(corpus.n_tokens, np.uint8)
    lengths, visit_sizes, tile_sizes, filled = [], [], [], 0
    for bags in _pieces(corpus):
        tiles, places = _tiles_and_slots(bags, schedule.tile_documents, tile_tokens)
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
    tile_groups = _deal(np.diff(visits[:: schedule.groups]), schedule.groups)
    layout = Layout(
        rows,
        slots,
        visits,
        first_documents=offsets_of(np.concatenate(tile_sizes)),
        tiles=np.argsort(tile_groups, kind="stable"),
        group_starts=offsets_of(np.bincount(tile_groups, minlength=schedule.groups)),
        groups=schedule.groups,
        width=schedule.width,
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


def _deal(masses: Longs, groups: int) -> Longs:
    """A group for each item, heaviest first into the lightest group, so that they weigh alike."""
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
