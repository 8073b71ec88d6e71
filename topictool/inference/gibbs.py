"""Blocked Gibbs sampling in many chains, which must agree before anything is reported.

Only the ancestors of the evidence need a chain. Everything below them is drawn from its own table.
"""

import logging
import math

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.machine import Workers
from topictool.inference.estimation.draws import Source, sources
from topictool.inference.estimation.integration import draw_all
from topictool.inference.estimation.problem import NoEstimateError, Problem, prepare
from topictool.inference.estimation.tally import (
    STREAMS,
    TARGET_ERROR,
    Tally,
    batch_cases,
    estimate,
)
from topictool.inference.question import Effort, Marginals, Question
from topictool.network.sampling import Conditional

MOST_R_HAT = 1.05
MOST_WORK = 10**8  # multiplications in a chain, for each of mixing and then reducing the errors
MOST_STEPS = 2**14  # likewise

_FIRST_STEPS = 16
_FEWEST_STEPS = 128
_COST_OF_A_DRAW = 30
# Added to the variance within chains, so that one visit to a rare state is not taken for a trap.
_LEAST_VARIANCE = 0.002


def answer(question: Question, effort: Effort) -> Marginals:
    return sample(prepare(question), effort)


def sample(problem: Problem, effort: Effort) -> Marginals:
    rng = np.random.default_rng(effort.seed)
    with Workers(effort.threads) as workers:
        for source in sources(problem, rng, workers):
            try:
                return _Run(problem, source, rng).marginals(effort.samples)
            except NoEstimateError as error:
                failure = error
    raise failure


def split_r_hat(first_half: Floats, second_half: Floats) -> Floats:
    """The Gelman-Rubin ratio for being in each cell, with every chain's halves taken as chains."""
    steps = first_half[-1, 0]
    shares = np.hstack([first_half[:-1], second_half[:-1]]) / steps
    within = (shares * (1 - shares)).mean(axis=1)
    between = shares.var(axis=1, ddof=1)
    unbiased_within = within * steps / (steps - 1)
    return np.asarray(
        np.sqrt((within + between + _LEAST_VARIANCE) / (unbiased_within + _LEAST_VARIANCE))
    )


class _Run:
    def __init__(self, problem: Problem, source: Source, rng: np.random.Generator) -> None:
        self._problem, self._source, self._rng = problem, source, rng
        self._downstream = list(map(Conditional, problem.downstream))
        # A trap anywhere in the core can bias the targets, so all of it is watched.
        self._tally = Tally(problem, watched=problem.core)
        draws = (len(problem.core) + len(problem.downstream) + 1) * source.sweep_steps
        affordable = MOST_WORK // (source.sweep_cost + _COST_OF_A_DRAW * draws)
        self._most_sweeps = min(affordable, MOST_STEPS // source.sweep_steps)

    def marginals(self, samples: int | None) -> Marginals:
        self._start()
        counts, r_hat = self._mix()
        while (sweeps := self._sweeps_to_go(counts, samples)) > 0:
            counts += self._count(sweeps)
        drawn = int(counts[-1].sum())
        logging.getLogger(__name__).info(
            f"Gibbs sampling: {drawn:,} samples from {STREAMS} chains, largest R-hat {r_hat:.3f}."
        )
        diagnostics = {"samples": drawn, "chains": STREAMS, "r_hat": r_hat}
        return self._tally.marginals("gibbs", counts, _effective_samples(counts), diagnostics)

    def _start(self) -> None:
        started = self._source.start().shape[1]
        if started < STREAMS:
            doubt = "is hard to satisfy" if started else "may be impossible"
            raise NoEstimateError(
                f"Gibbs sampling found a state that agrees with the evidence for {started} of "
                f"{STREAMS} chains, so the evidence {doubt}; check the findings, or use "
                "--method junction-tree."
            )

    def _mix(self) -> tuple[Floats, float]:
        """Run stretches of doubling length until the chains agree over one, and keep only that."""
        half = math.ceil(_FIRST_STEPS / self._source.sweep_steps)
        self._source.advance(half)
        while True:
            halves = self._count(half), self._count(half)
            r_hats = split_r_hat(*halves)
            if r_hats.max(initial=1) <= MOST_R_HAT:
                return halves[0] + halves[1], float(r_hats.max(initial=1))
            half *= 2
            if 4 * half > self._most_sweeps:
                raise self._not_mixed(r_hats)

    def _sweeps_to_go(self, counts: Floats, samples: int | None) -> int:
        done = int(counts[-1, 0]) // self._source.sweep_steps
        if samples is not None:
            return math.ceil(samples / STREAMS / self._source.sweep_steps) - done
        needed = math.ceil(done * (self._tally.largest_error(counts) / TARGET_ERROR) ** 2)
        needed = max(needed, math.ceil(_FEWEST_STEPS / self._source.sweep_steps))
        return min(needed, self._most_sweeps) - done

    def _count(self, sweeps: int) -> Floats:
        batch = max(1, batch_cases(self._problem) // STREAMS // self._source.sweep_steps)
        counts = self._tally.empty()
        for done in range(0, sweeps, batch):
            states = self._source.advance(min(batch, sweeps - done))
            draw_all(self._downstream, states, self._rng)
            counts += self._tally.count(states)
        return counts

    def _not_mixed(self, r_hats: Floats) -> NoEstimateError:
        scope = self._tally.scopes[
            np.searchsorted(self._tally.bounds, r_hats.argmax(), "right") - 1
        ]
        names = ", ".join(self._problem.question.network.variables[v].name for v in scope)
        return NoEstimateError(
            f"The Gibbs chains have not mixed: they disagree about {names} (R-hat "
            f"{r_hats.max():.3g}, above {MOST_R_HAT}), so any number would mislead; try "
            "--method belief-propagation, which states no error."
        )


def _effective_samples(counts: Floats) -> float:
    """How many independent draws would give the slowest common state the error that it has."""
    probabilities, variances = estimate(counts)
    spread = probabilities * (1 - probabilities)
    common = spread > _LEAST_VARIANCE
    return 1 / float((variances[common] / spread[common]).max(initial=1 / counts[-1].sum()))
