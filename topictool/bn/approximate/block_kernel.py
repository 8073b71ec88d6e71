"""Drawing a block exactly in many chains at once: eliminate forwards, then draw backwards.

Every number is a row of `work` with a lane for each chain, so the inner loops are vector code.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Ints
from topictool.native.jit import helper, kernel

LANES = 32
_OPERANDS_BETWEEN_RESCALES = 4

type Scope = tuple[int, ...]


class Program(NamedTuple):
    """Rows of `work` hold the factors' slices first, then each bucket's product and message."""

    sources: Ints  # for each row of a slice: its factor, and its place among the tables
    shifts: Ints  # how fixed variables move a slice: factor, variable, stride
    buckets: Ints  # variable, states, first row, cells, range of operands, range of contexts
    operands: Ints  # for each operand of each bucket, the row that each cell multiplies in
    contexts: Ints  # how drawn variables pick a bucket's cells: variable, stride
    rows: int


def compile_block(order: Sequence[int], scopes: Sequence[Scope], counts: Sequence[int]) -> Program:
    """Lay out the elimination of `order`, for tables over `scopes` that are stored end to end."""
    rank = {variable: place for place, variable in enumerate(order)}
    inputs: dict[int, list[tuple[Scope, int]]] = {variable: [] for variable in order}
    sources, shifts, row, place = [], [], 0, 0
    for factor, scope in enumerate(scopes):
        if inside := tuple(variable for variable in scope if variable in rank):
            inputs[min(inside, key=rank.__getitem__)].append((inside, row))
            places = place + _cell_map(scope, inside, counts)
            sources += [(factor, source) for source in places.tolist()]
            shifts += [(factor, v, step) for v, step in _strides(scope, counts) if v not in rank]
            row += len(places)
        place += math.prod(counts[variable] for variable in scope)

    buckets, operands, operand_end = [], [], 0
    contexts: list[tuple[int, int]] = []
    for variable in order:
        context = tuple(sorted({v for scope, _ in inputs[variable] for v in scope} - {variable}))
        whole = (*context, variable)
        operands += [first + _cell_map(scope, whole, counts) for scope, first in inputs[variable]]
        cells = len(operands[-1])
        operand_range = operand_end, (operand_end := operand_end + cells * len(inputs[variable]))
        context_range = len(contexts), len(contexts) + len(context)
        contexts += _strides(whole, counts)[:-1]
        buckets.append((variable, counts[variable], row, cells, *operand_range, *context_range))
        if context:
            inputs[min(context, key=rank.__getitem__)].append((context, row + cells))
        row += cells + cells // counts[variable]
    return Program(
        _array(sources, 2),
        _array(shifts, 3),
        _array(buckets, 8),
        np.concatenate(operands, dtype=np.int32),
        _array(contexts, 2),
        row,
    )


def _array(rows: Sequence[tuple[int, ...]], width: int) -> Ints:
    return np.array(rows, np.int32).reshape(-1, width)


def _strides(scope: Scope, counts: Sequence[int]) -> list[tuple[int, int]]:
    shape = [counts[variable] for variable in scope]
    return [(variable, math.prod(shape[axis + 1 :])) for axis, variable in enumerate(scope)]


def _cell_map(source: Scope, destination: Scope, counts: Sequence[int]) -> Ints:
    """For each cell of a table over `destination`, the first cell over `source` that agrees."""
    strides = dict(_strides(source, counts))
    return _grid(tuple((counts[variable], strides.get(variable, 0)) for variable in destination))


@lru_cache(maxsize=4096)
def _grid(axes: tuple[tuple[int, int], ...]) -> Ints:
    cells = np.zeros(1, np.int32)
    for length, stride in axes:
        cells = np.add.outer(cells, stride * np.arange(length, dtype=np.int32)).ravel()
    return cells


@kernel
def draw_block(
    program: Program, tables: Floats, uniforms: Floats, states: Ints, work: Floats
) -> None:
    """Redraw the block's rows of `states` (variables, lanes), given a row of uniforms for each."""
    _load_slices(program, tables, states, work)
    scratch = np.empty(LANES)
    for bucket in program.buckets:
        _eliminate(bucket, program.operands, work, scratch)
    rows = np.empty(LANES, np.int32)
    for number in range(len(program.buckets) - 1, -1, -1):
        _draw(program.buckets[number], program.contexts, uniforms[number], states, work, rows)


@helper
def _load_slices(program: Program, tables: Floats, states: Ints, work: Floats) -> None:
    sources, shifts = program.sources, program.shifts
    offsets = np.empty(LANES, np.uint32)
    shift = 0
    for row in range(len(sources)):
        factor, place = sources[row, 0], np.uint32(sources[row, 1])
        if row == 0 or factor != sources[row - 1, 0]:
            offsets.fill(0)
            while shift < len(shifts) and shifts[shift, 0] == factor:
                variable, stride = shifts[shift, 1], shifts[shift, 2]
                for lane in range(LANES):
                    offsets[lane] += stride * states[variable, lane]
                shift += 1
        for lane in range(LANES):
            work[row, lane] = tables[place + offsets[lane]]


@helper
def _eliminate(bucket: Ints, operands: Ints, work: Floats, scratch: Floats) -> None:
    """Multiply a bucket's operands, and sum its variable out into the rows that follow."""
    state_count, first, cells, start, end = bucket[1], bucket[2], bucket[3], bucket[4], bucket[5]
    for cell in range(cells):
        source = operands[start + cell]
        for lane in range(LANES):
            work[first + cell, lane] = work[source, lane]
    for operand in range(1, (end - start) // cells):
        if operand % _OPERANDS_BETWEEN_RESCALES == 0:
            _rescale(work, first, cells, scratch)
        for cell in range(cells):
            source = operands[start + operand * cells + cell]
            for lane in range(LANES):
                work[first + cell, lane] *= work[source, lane]
    # Running sums over the states: the last is the message, and the draw searches the others.
    for context in range(cells // state_count):
        row = first + context * state_count
        for state in range(1, state_count):
            for lane in range(LANES):
                work[row + state, lane] += work[row + state - 1, lane]
        for lane in range(LANES):
            work[first + cells + context, lane] = work[row + state_count - 1, lane]
    _rescale(work, first + cells, cells // state_count, scratch)


@helper
def _rescale(work: Floats, first: int, rows: int, totals: Floats) -> None:
    totals.fill(1e-300)
    for row in range(first, first + rows):
        for lane in range(LANES):
            totals[lane] += work[row, lane]
    for lane in range(LANES):
        totals[lane] = 1 / totals[lane]
    for row in range(first, first + rows):
        for lane in range(LANES):
            work[row, lane] *= totals[lane]


@helper
def _draw(
    bucket: Ints, contexts: Ints, uniforms: Floats, states: Ints, work: Floats, rows: Ints
) -> None:
    variable, state_count = bucket[0], bucket[1]
    rows.fill(bucket[2])
    for number in range(bucket[6], bucket[7]):
        other, stride = contexts[number, 0], contexts[number, 1]
        for lane in range(LANES):
            rows[lane] += stride * states[other, lane]
    for lane in range(LANES):
        threshold = uniforms[lane] * work[rows[lane] + state_count - 1, lane]
        passed = 0
        for row in range(rows[lane], rows[lane] + state_count - 1):
            passed += int(work[row, lane] <= threshold)
        states[variable, lane] = passed
