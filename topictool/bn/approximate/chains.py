"""Independent Markov chains over the core variables, each moving a block at a time."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from topictool.bn.approximate.block_kernel import LANES, Program, compile_block, draw_block
from topictool.bn.approximate.integration import log_products
from topictool.bn.approximate.orders import cover
from topictool.bn.approximate.problem import Problem
from topictool.bn.approximate.tables import scaled
from topictool.bn.approximate.tally import STREAMS
from topictool.bn.graph import neighbourhoods
from topictool.core.arrays import Floats, Ints
from topictool.core.machine import Workers

# What is added to every table, stage by stage, to let a chain walk through forbidden states.
_SOFTENINGS = (0.3, 0.1, 0.03, 1e-2, 3e-3, 1e-3, 1e-4, 1e-6, 1e-9, 1e-14)
_SEARCH_ROUNDS = 12
_ROUNDS_BETWEEN_FOCUSING = 3

MOST_CELLS = 64  # in a table of a block that spans the whole core
MOST_FOCUSED_CELLS = 2**14  # likewise for a block around variables that are slow to mix
_FOCUSED_CELLS_IN_ALL = 2**18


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
            for softening in _SOFTENINGS[min(attempt, 3) :]:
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
        scopes = [factor.scope for factor in self._problem.log_factors]
        for block in cover(self._problem, region, most_cells, self._rng):
            self._programs.append(compile_block(block, scopes, self._problem.state_counts))
        rows = max(program.rows for program in self._programs)
        self._work = [np.empty((rows, LANES)) for _ in self._states]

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
