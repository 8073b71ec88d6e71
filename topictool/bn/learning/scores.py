"""The score of a family, by compiled counting: BDeu (Heckerman and others 1995), less its arrows.

Only the cells that some case reaches are held. An added parent divides them by bits, one for each
case, or else by the cases that are not in its commonest state, whichever is less work.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats, Ints, Longs
from topictool.native.jit import helper, kernel
from topictool.native.vectors import count_bits

type Bits = NDArray[np.uint64]
type Bytes = NDArray[np.uint8]
type Cells = NDArray[np.uint16]

MOST_CELLS = 1 << 15  # of a table

_IMAGINED_CASES = 1.0  # the equivalent sample size
_PER_COLUMN = 1e-5  # so that of two columns that tell the same, the earlier gets the arrows
_NOTHING = 1e-7  # what subtracting weights may leave of an empty cell
_MOST_WORDS = 1 << 22  # of all the masks of a table
_WORDS_PER_CASE = 4  # that can be counted in the time of one case
_MOST_REPEATS = 4  # whole weights up to this mean become repeated cases


class Sample(NamedTuple):
    """Complete cases. A last variable, of one state, stands for adding no parent."""

    states: Bytes  # variables x cases
    sizes: Longs
    weights: Floats  # empty if all are 1
    bits: Bits  # a row for each state of each variable
    first_bits: Longs
    rare: Ints  # for each variable, the cases that are not in its first state, the commonest
    first_rare: Longs
    arrow_cost: float  # a prior that expects about one parent for each variable


def sample_of(states: Ints, sizes: Sequence[int], weights: Floats) -> Sample:
    """`states` is (variables, cases)."""
    cells = np.vstack([states, np.zeros(len(weights))], dtype=np.uint8, casting="unsafe")
    if (weights % 1 == 0).all() and weights.mean() <= _MOST_REPEATS:
        cells, weights = cells.repeat(weights.astype(np.int64), axis=1), np.empty(0)
    all_sizes = np.array([*sizes, 1])
    first_bits = np.r_[0, all_sizes.cumsum()]
    rare = []
    bits = np.zeros((first_bits[-1], -(-cells.shape[1] // 64) * 8), np.uint8)
    for row, first, size in zip(cells, first_bits, all_sizes, strict=False):
        ranks = np.argsort(-np.bincount(row, minlength=size), stable=True).argsort()
        row[:] = ranks.astype(np.uint8)[row]
        rare.append(np.flatnonzero(row).astype(np.int32))
        packed = np.packbits(row == np.arange(size, dtype=np.uint8)[:, None], axis=1)
        bits[first : first + size, : packed.shape[1]] = packed
    cells, weights = np.ascontiguousarray(cells), np.array(weights, np.float64)
    by_bits = bits.view(np.uint64), first_bits
    by_cases = np.concatenate(rare), np.cumsum([0, *map(len, rare)])
    return Sample(cells, all_sizes, weights, *by_bits, *by_cases, math.log(len(sizes)))


@kernel
def family_scores(sample: Sample, child: int, parents: Longs, additions: Longs) -> Floats:
    """The log score of the child with these parents and each addition in turn."""
    sizes, n_cells, cost = sample.sizes, sample.sizes[child], 0.0
    for parent in parents:
        cost += sample.arrow_cost + _PER_COLUMN * (parent + child)
        n_cells *= sizes[parent]
    n_words = sample.bits.shape[1]
    has_masks = n_cells * n_words <= _MOST_WORDS and len(sample.weights) == 0
    masks, totals = _masks(sample, child, parents, n_cells if has_masks else 0)
    cells = np.empty(0, np.uint16)
    if not has_masks:
        cells, totals = _cells(sample, child, parents), np.zeros(n_cells)
        for case in range(len(cells)):
            totals[cells[case]] += sample.weights[case] if len(sample.weights) else 1.0
    filled, places, n_filled = np.empty(n_cells, np.int64), np.empty(n_cells, np.uint16), 0
    for cell in range(n_cells):
        filled[n_filled], places[cell] = cell, n_filled
        n_filled += totals[cell] > 0
    filled, scores, last = filled[:n_filled], np.empty(len(additions)), len(sizes) - 1
    for at, added in enumerate(additions):
        size, rare = (
            sizes[added],
            sample.rare[sample.first_rare[added] : sample.first_rare[added + 1]],
        )
        if n_cells * size > MOST_CELLS:
            scores[at] = -np.inf
            continue
        counts = np.zeros((n_filled, size))
        if has_masks and n_filled * (size - 1) * n_words <= _WORDS_PER_CASE * len(rare):
            _count_masks(counts, masks, filled, sample.bits[sample.first_bits[added] :])
        else:
            cells = cells if len(cells) else _cells(sample, child, parents)
            own, weights = sample.states[added], sample.weights
            for case in rare:
                counts[places[cells[case]], own[case]] += weights[case] if len(weights) else 1.0
        for place, cell in enumerate(filled):
            counts[place, 0] = totals[cell]
            for state in range(1, size):
                counts[place, 0] -= counts[place, state]
        own_cost = sample.arrow_cost + _PER_COLUMN * (added + child) if added < last else 0.0
        scores[at] = _bdeu(counts, filled, sizes[child], n_cells * size) - cost - own_cost
    return scores


@helper
def _masks(sample: Sample, child: int, parents: Longs, n_cells: int) -> tuple[Bits, Floats]:
    """The cases of each cell, and how many they are. The child's state changes quickest."""
    bits, first_bits, filled = sample.bits, sample.first_bits, sample.sizes[child]
    masks, totals = np.empty((n_cells, bits.shape[1]), np.uint64), np.zeros(n_cells)
    if n_cells:
        for cell in range(filled):
            own = bits[first_bits[child] + cell]
            totals[cell] = _intersect(masks[cell], own, own)
        for parent in parents:
            for state in range(sample.sizes[parent] - 1, -1, -1):
                own = bits[first_bits[parent] + state]
                for cell in range(filled):
                    if totals[cell] > 0:
                        new = state * filled + cell
                        totals[new] = _intersect(masks[new], masks[cell], own)
            filled *= sample.sizes[parent]
    return masks, totals


@helper
def _intersect(both: Bits, ours: Bits, theirs: Bits) -> int:
    total = 0
    for word in range(len(both)):
        both[word] = ours[word] & theirs[word]
    for word in range(len(both)):
        total += count_bits(both[word])
    return total


@helper
def _count_masks(counts: Floats, masks: Bits, filled: Longs, bits: Bits) -> None:
    for place, cell in enumerate(filled):
        for state in range(1, counts.shape[1]):
            total = 0
            for word in range(bits.shape[1]):
                total += count_bits(masks[cell, word] & bits[state, word])
            counts[place, state] = total


@helper
def _cells(sample: Sample, child: int, parents: Longs) -> Cells:
    cells, stride = np.zeros(sample.states.shape[1], np.uint16), 1
    for at in range(-1, len(parents)):
        variable = parents[at] if at >= 0 else child
        own = sample.states[variable]
        for case in range(len(cells)):
            cells[case] += np.uint16(stride) * own[case]
        stride *= sample.sizes[variable]
    return cells


@helper
def _bdeu(counts: Floats, filled: Longs, width: int, n_cells: int) -> float:
    """`counts` has a row for each filled cell, and a column for each state of the added parent."""
    per_cell, score = _IMAGINED_CASES / n_cells, 0.0
    of_cell, of_row = math.lgamma(per_cell), math.lgamma(per_cell * width)
    for state in range(counts.shape[1]):
        total, row_end = 0.0, 0
        for place in range(len(filled)):
            if counts[place, state] > _NOTHING:
                if filled[place] >= row_end:
                    score -= _log_rising(per_cell * width, total, of_row)
                    total, row_end = 0.0, (filled[place] // width + 1) * width
                score += _log_rising(per_cell, counts[place, state], of_cell)
                total += counts[place, state]
        score -= _log_rising(per_cell * width, total, of_row)
    return score


@helper
def _log_rising(start: float, count: float, of_start: float) -> float:
    return math.lgamma(start + count) - of_start if count > 0 else 0.0
