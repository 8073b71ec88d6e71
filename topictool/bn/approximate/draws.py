"""Sources of posterior draws: independent ones where the core is one block, else Markov chains."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from topictool.bn.approximate.integration import draw_all, integrate
from topictool.bn.approximate.problem import NoEstimateError, Problem
from topictool.bn.approximate.tally import STREAMS
from topictool.bn.exact.ordering import find_order
from topictool.bn.exact.plan import PATIENCE, usable_memory
from topictool.core.arrays import Ints
from topictool.core.machine import Workers

if TYPE_CHECKING:
    from topictool.bn.approximate.chains import Chains

# Tables for one block are made once; those for several are made again by every chain at every step.
WHOLE_BLOCK_CELLS = 2**25

_BYTES_A_CELL = 64  # at worst, while a table is being made


class WholeBlock:
    """Chains that redraw every core variable at each step, and so forget where they were.

    It stands in for `Chains`, which says what each member means.
    """

    sweep_steps = 1
    sweep_cost = 0

    def __init__(self, problem: Problem, order: list[int], rng: np.random.Generator) -> None:
        self._problem, self._rng = problem, rng
        self._conditionals = integrate(problem, order).conditionals

    def focus(self, slow: Collection[int]) -> None:
        """They already move as freely as they can."""

    def start(self, wanted: int = STREAMS) -> Ints:
        return self.advance(1)

    def advance(self, sweeps: int) -> Ints:
        states = self._problem.blank_states(sweeps * STREAMS)
        draw_all(self._conditionals, states, self._rng)
        return states


def whole_block_order(problem: Problem) -> list[int] | None:
    """An order in which to eliminate the whole core, if there is one whose tables are small."""
    scopes = (factor.scope for factor in problem.log_factors)
    cliques, cells = find_order(scopes, dict(enumerate(problem.state_counts)), PATIENCE)
    fits = not cliques or cells <= min(WHOLE_BLOCK_CELLS, usable_memory() / _BYTES_A_CELL)
    return [clique[0] for clique in cliques] if fits else None


def source_for(problem: Problem, rng: np.random.Generator, workers: Workers) -> WholeBlock | Chains:
    if (order := whole_block_order(problem)) is not None:
        return WholeBlock(problem, order, rng)
    from topictool.bn.approximate.chains import Chains  # loads Numba

    return Chains(problem, rng, workers)


def possible_states(problem: Problem, rng: np.random.Generator, threads: int | None) -> Ints:
    """Likely states (variables, cases) that agree with the evidence, which shows it is possible."""
    with Workers(threads) as workers:
        states = source_for(problem, rng, workers).start(wanted=1)
    if states.size:
        return states
    raise NoEstimateError(
        "A search found no state of the network that agrees with the evidence, which may be "
        "impossible; check the findings, or use --method junction-tree."
    )
