"""Independent Markov chains over the core variables, each moving a block at a time.

A block is drawn exactly in many chains at once: eliminate forwards, then draw backwards. Every
number is a row of `work` with a lane for each chain, so the inner loops are vector code.
"""

import math
from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from topictool.bn.approximate.problem import Problem, scaled
from topictool.bn.approximate.sampling import STREAMS, log_products
from topictool.bn.exact.contraction import Scope
from topictool.bn.exact.ordering import EliminationGraph
from topictool.bn.graph import neighbourhoods
from topictool.core.arrays import Floats, Ints
from topictool.core.machine import Workers
from topictool.native.jit import helper, kernel

# Annealing adds these to every table in turn, to let a chain walk through forbidden states.
_ANNEALING = (0.3, 0.1, 0.03, 1e-2, 3e-3, 1e-3, 1e-4, 1e-6, 1e-9, 1e-14)
_SEARCH_ROUNDS = 12
_ROUNDS_BETWEEN_FOCUSING = 3

MOST_CELLS = 64  # in a table of a block that spans the whole core
MOST_FOCUSED_CELLS = 2**14  # likewise for a block around variables that are slow to mix
_FOCUSED_CELLS_IN_ALL = 2**18

LANES = 32
_OPERANDS_BETWEEN_RESCALES = 4


class Chains:
    """Chains run in teams of LANES. Each team has its own random stream, whatever the threads."""

    def __init__(self, problem: Problem, rng: np.random.Generator, workers: Workers) -> None:
        self._problem, self._rng, self._workers = problem, rng, workers
        self._tables = np.concatenate([scaled(t)[0].ravel() for _, t in problem.log_factors])
        self._rngs = rng.spawn(STREAMS // LANES)
        counts = np.array(problem.state_counts)[:, None]
        self._states = [
            rng.integers(counts, size=(len(counts), LANES), dtype=np.int32) for _ in self._rngs
        ]
        self._programs: list[Program] = []
        self._add_blocks(problem.core, MOST_CELLS)

    @property
    def sweep_steps(self) -> int:
        """The draws that each chain gives in a sweep."""
        return len(self._programs)

    @property
    def sweep_cost(self) -> int:
        """Roughly, the multiplications that a chain makes in a sweep."""
        return sum(len(program.operands) + 2 * program.rows for program in self._programs)

    def focus(self, slow: Collection[int]) -> None:
        """Add blocks around the slow variables: the fewer they are, the wider the blocks can be."""
        around = neighbourhoods(scope for scope, _ in self._problem.log_factors)
        region = set[int]().union(*(around[variable] for variable in slow))
        most_cells = min(MOST_FOCUSED_CELLS, max(MOST_CELLS, _FOCUSED_CELLS_IN_ALL // len(region)))
        self._add_blocks(region, most_cells)

    def start(self, wanted: int = STREAMS) -> Ints:
        """Anneal until `wanted` chains are in states of positive probability, or the search ends.

        Returns those states (variables, chains found).
        """
        found = np.zeros(STREAMS, bool)
        for attempt in range(_SEARCH_ROUNDS):
            # A chain that has arrived keeps its state, and the others search again.
            settled = np.hstack(self._states)
            for softening in _ANNEALING[min(attempt, 3) :]:
                self._run(self._tables + softening, 1)
            states = np.where(found, settled, np.hstack(self._states))
            self._states = [team.copy() for team in np.hsplit(states, len(self._states))]
            found = np.isfinite(log_products(self._problem.log_factors, states))
            if found.sum() >= wanted:
                break
            if attempt % _ROUNDS_BETWEEN_FOCUSING == 0:
                self.focus(self._in_conflict(states))
        return states[:, found]

    def advance(self, sweeps: int) -> Ints:
        """The states (variables, steps x chains) after each block of each sweep."""
        history = np.concatenate(self._run(self._tables, sweeps), axis=2)
        return history.reshape(len(history), -1)

    def _add_blocks(self, region: Collection[int], most_cells: int) -> None:
        """Add overlapping blocks until they hold every variable of `region`."""
        scopes, unplaced = [factor.scope for factor in self._problem.log_factors], set(region)
        while unplaced:
            block = self._block(region, most_cells, unplaced)
            unplaced.difference_update(block)
            self._programs.append(compile_block(block, scopes, self._problem.state_counts))
        rows = max(program.rows for program in self._programs)
        self._work = [np.empty((rows, LANES)) for _ in self._states]

    def _block(self, region: Collection[int], most_cells: int, unplaced: set[int]) -> list[int]:
        """Variables in an order that is cheap to eliminate once all the others are fixed.

        When even the cheapest is too costly, one with many links is left out, and so fixed.
        """
        graph = EliminationGraph(self._problem.moral_graph(region), self._problem.state_counts)
        luck = dict(zip(region, self._rng.random(len(region)).tolist(), strict=True))

        def worth_fixing(variable: int) -> tuple[bool, float]:
            degree = len(graph.neighbours[variable])
            return variable not in unplaced, (degree + 1) * (1 + luck[variable])

        block = []
        for variable in graph.cheapest_first(lambda v: (graph.cells(v), luck[v])):
            if graph.cells(variable) <= most_cells or not graph.neighbours[variable]:
                block.append(variable)
                graph.eliminate(variable)
            else:
                graph.remove(max([variable, *graph.neighbours[variable]], key=worth_fixing))
        return block

    def _in_conflict(self, states: Ints) -> set[int]:
        factors = self._problem.log_factors
        broken = (factor for factor in factors if log_products([factor], states).min() == -np.inf)
        return {variable for factor in broken for variable in factor.scope}

    def _run(self, tables: Floats, sweeps: int) -> Sequence[Ints]:
        run_team = partial(self._run_team, tables, sweeps)
        return list(self._workers.map(run_team, range(len(self._states))))

    def _run_team(self, tables: Floats, sweeps: int, team: int) -> Ints:
        states, rng = self._states[team], self._rngs[team]
        history = np.empty((len(states), sweeps * self.sweep_steps, LANES), np.int32)
        for step, program in enumerate(self._programs * sweeps):
            uniforms = rng.random((len(program.buckets), LANES))
            draw_block(program, tables, uniforms, states, self._work[team])
            history[:, step] = states
        return history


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
