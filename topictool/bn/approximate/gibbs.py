"""Blocked Gibbs sampling in many chains, which must agree before anything is reported.

Only the ancestors of the evidence need a chain. Everything below them is drawn from its own table.
"""

import logging
import math
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from topictool.bn.approximate.problem import NoEstimateError, Problem, prepare
from topictool.bn.approximate.sampling import (
    STREAMS,
    TARGET_ERROR,
    Conditional,
    Histogram,
    batch_cases,
    draw_all,
    estimate,
    integrate,
    whole_block_order,
)
from topictool.bn.model import Marginals, Query, SamplerOptions
from topictool.core.arrays import Floats, Ints
from topictool.core.machine import Workers

if TYPE_CHECKING:
    from topictool.bn.approximate.chains import Chains

MOST_R_HAT = 1.05
MOST_WORK = 4 * 10**8  # multiplications in each chain: the budget for mixing

_FIRST_STEPS = 16
_FEWEST_STEPS = 128
_BUDGETS_IN_ALL = 1.25  # reducing the errors gets what mixing left, and this much more
_COST_OF_A_STEP = 5000
_COST_OF_A_DRAW = 30
# Added to the variance within chains, so that one visit to a rare state is not taken for a trap.
_LEAST_VARIANCE = 0.002


def answer(query: Query, options: SamplerOptions) -> Marginals:
    return sample(prepare(query), options)


def sample(problem: Problem, options: SamplerOptions) -> Marginals:
    rng = np.random.default_rng(options.seed)
    with Workers(options.threads) as workers:
        return _Run(problem, rng, workers).marginals(options.samples)


def split_r_hat(first_half: Floats, second_half: Floats) -> Floats:
    """The Gelman-Rubin ratio for being in each cell, with every chain's halves taken as chains."""
    steps = first_half[-1, 0]
    shares = np.hstack([first_half[:-1], second_half[:-1]]) / steps
    within = (shares * (1 - shares)).mean(axis=1)
    between = shares.var(axis=1, ddof=1)
    unbiased_within = within * steps / (steps - 1)
    ratio = (within + between + _LEAST_VARIANCE) / (unbiased_within + _LEAST_VARIANCE)
    return np.asarray(np.sqrt(ratio))


class _Run:
    def __init__(self, problem: Problem, rng: np.random.Generator, workers: Workers) -> None:
        self._problem, self._source, self._rng = problem, _source_for(problem, rng, workers), rng
        self._downstream = list(map(Conditional, problem.downstream))
        # A trap anywhere in the core can bias the targets, so all of it is watched.
        self._histogram = Histogram(problem, watched=problem.core)
        self._spent = 0.0  # a share of the budget

    def marginals(self, samples: int | None) -> Marginals:
        self._start()
        counts, r_hat = self._mix()
        while (sweeps := self._sweeps_to_go(counts, samples)) > 0:
            counts += self._count(sweeps)
        drawn = int(counts[-1].sum())
        logging.getLogger(__name__).info(
            f"Gibbs sampling: {drawn:,} samples from {STREAMS} chains, largest R-hat {r_hat:.3f}."
        )
        return self._histogram.marginals("gibbs", counts, _effective_samples(counts))

    def _start(self) -> None:
        started = self._source.start().shape[1]
        if started < STREAMS:
            doubt = "is hard to satisfy" if started else "may be impossible"
            raise NoEstimateError(
                f"Gibbs sampling found a state that agrees with the evidence for {started} of "
                f"{STREAMS} chains, so the evidence {doubt}; check the findings, or use "
                "`method='junction-tree'`."
            )

    def _mix(self) -> tuple[Floats, float]:
        """Run ever longer stretches until the chains agree over one, and keep only that one."""
        half = self._sweeps_for(_FIRST_STEPS)
        while True:
            self._count(math.ceil(half / 2))  # chains that new blocks have freed must first settle
            halves = self._count(half), self._count(half)
            r_hats = split_r_hat(*halves)
            if r_hats.max(initial=1) <= MOST_R_HAT:
                return halves[0] + halves[1], float(r_hats.max(initial=1))
            slow = self._slow_variables(r_hats)
            if in_core := set(slow).intersection(self._problem.core):
                self._source.focus(in_core)
            half = math.ceil(1.5 * half)
            if self._spent + 2.5 * half * self._sweep_share > 1:
                raise self._not_mixed(slow[0], r_hats.max())

    def _sweeps_to_go(self, counts: Floats, samples: int | None) -> int:
        steps = int(counts[-1, 0])
        if samples is not None:
            return self._sweeps_for(samples / STREAMS - steps)
        needed = steps * (self._histogram.largest_error(counts) / TARGET_ERROR) ** 2
        affordable = int((_BUDGETS_IN_ALL - self._spent) / self._sweep_share)
        return min(self._sweeps_for(max(needed, _FEWEST_STEPS) - steps), affordable)

    def _sweeps_for(self, steps: float) -> int:
        return math.ceil(steps / self._source.sweep_steps)

    @property
    def _sweep_share(self) -> float:
        """The share of the budget that one sweep takes."""
        step_cost = _COST_OF_A_STEP + _COST_OF_A_DRAW * len(self._problem.states)
        return (self._source.sweep_cost + step_cost * self._source.sweep_steps) / MOST_WORK

    def _count(self, sweeps: int) -> Floats:
        batch = max(1, batch_cases(self._problem) // STREAMS // self._source.sweep_steps)
        counts = self._histogram.empty()
        for done in range(0, sweeps, batch):
            states = self._source.advance(min(batch, sweeps - done))
            draw_all(self._downstream, states, self._rng)
            counts += self._histogram.count(states)
        self._spent += sweeps * self._sweep_share
        return counts

    def _slow_variables(self, r_hats: Floats) -> list[int]:
        """Those that the chains disagree about, the worst first."""
        by_scope = np.maximum.reduceat(r_hats, self._histogram.bounds[:-1])
        slow = (place for place in np.argsort(-by_scope) if by_scope[place] > MOST_R_HAT)
        return [variable for place in slow for variable in self._histogram.scopes[place]]

    def _not_mixed(self, variable: int, r_hat: float) -> NoEstimateError:
        name = self._problem.query.network.variables[variable].name
        return NoEstimateError(
            f"The Gibbs chains have not mixed: they disagree about {name} (R-hat {r_hat:.3g}, "
            f"above {MOST_R_HAT}), so any number would mislead; try `method='belief-propagation'`, "
            "which states no error."
        )


def _effective_samples(counts: Floats) -> float:
    """How many independent draws would give the slowest common state the error that it has."""
    probabilities, variances = estimate(counts)
    spread = probabilities * (1 - probabilities)
    common = spread > _LEAST_VARIANCE
    return 1 / float((variances[common] / spread[common]).max(initial=1 / counts[-1].sum()))


class _WholeBlock:
    """Chains that redraw every core variable at each step, so that all draws are independent.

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


def _source_for(
    problem: Problem, rng: np.random.Generator, workers: Workers
) -> _WholeBlock | Chains:
    if (order := whole_block_order(problem)) is not None:
        return _WholeBlock(problem, order, rng)
    from topictool.bn.approximate.chains import Chains  # loads Numba

    return Chains(problem, rng, workers)


def possible_states(problem: Problem, rng: np.random.Generator, threads: int | None) -> Ints:
    """Likely states (variables, cases) that agree with the evidence, which shows it is possible."""
    with Workers(threads) as workers:
        states = _source_for(problem, rng, workers).start(wanted=1)
    if states.size:
        return states
    raise NoEstimateError(
        "A search found no state of the network that agrees with the evidence, which may be "
        "impossible; check the findings, or use `method='junction-tree'`."
    )
