"""Likelihood weighting, with the evidence folded into the tables as far as they stay small.

Plain likelihood weighting draws from the prior and weights by the findings, so most samples are
wasted on unlikely evidence. Here each finding is first passed back to its ancestors (evidential
integration), and weights make up only for what would have made a table too large.
"""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from topictool.bn.approximate.problem import NoEstimateError, Problem, prepare, scaled
from topictool.bn.approximate.sampling import (
    STREAMS,
    TARGET_ERROR,
    Conditional,
    Histogram,
    batch_cases,
    draw_all,
    integrate,
    log_products,
)
from topictool.bn.exact.ordering import EliminationGraph
from topictool.bn.model import Marginals, Query, SamplerOptions
from topictool.core.arrays import Floats
from topictool.core.errors import InputError
from topictool.core.machine import Workers

MOST_CELLS = 2**14  # in a table, before evidence is left as a weight
MOST_CELLS_IN_ALL = 2**22
MOST_DRAWS = 5 * 10**8  # of single variables, unless the samples are given
MOST_SHARE = 0.01  # of all the weight in one sample; past this, heavier ones were likely missed
ENOUGH_EFFECTIVE_SAMPLES = 10_000


class Weighted(NamedTuple):
    """Sums over samples, with every weight divided by the largest, exp(log_scale)."""

    counts: Floats
    squared_weights: float
    log_scale: float
    samples: int

    @property
    def effective_samples(self) -> float:
        total = float(self.counts[-1].sum())
        return total**2 / self.squared_weights if total else 0.0

    @property
    def is_reliable(self) -> bool:
        return bool(MOST_SHARE * self.counts[-1].sum() >= 1)

    def plus(self, other: Weighted) -> Weighted:
        log_scale = max(self.log_scale, other.log_scale)
        mine, theirs = math.exp(self.log_scale - log_scale), math.exp(other.log_scale - log_scale)
        return Weighted(
            self.counts * mine + other.counts * theirs,
            self.squared_weights * mine**2 + other.squared_weights * theirs**2,
            log_scale,
            self.samples + other.samples,
        )


def answer(query: Query, options: SamplerOptions) -> Marginals:
    if not query.network.directed:
        raise InputError(
            "Likelihood weighting needs a directed network, and this one has no arrows; "
            "use `method='gibbs'`."
        )
    return sample(prepare(query), options)


def sample(problem: Problem, options: SamplerOptions, least_efficiency: float = 0.0) -> Marginals:
    """Give up as soon as the effective share of the samples falls below `least_efficiency`."""
    histogram = Histogram(problem)
    for total in _running_totals(problem, options, histogram):
        effective = total.effective_samples
        if effective < least_efficiency * total.samples:
            raise _too_few(total)
        enough = effective >= ENOUGH_EFFECTIVE_SAMPLES and total.is_reliable
        if (
            options.samples is None
            and enough
            and histogram.largest_error(total.counts) <= TARGET_ERROR
        ):
            break
    if not total.is_reliable:
        raise _too_few(total)
    logging.getLogger(__name__).info(
        f"Likelihood weighting: {total.samples:,} samples, effective sample size {effective:,.0f}."
    )
    return histogram.marginals("likelihood-weighting", total.counts, effective)


def _running_totals(
    problem: Problem, options: SamplerOptions, histogram: Histogram
) -> Iterator[Weighted]:
    most_cells = min(MOST_CELLS, MOST_CELLS_IN_ALL // (len(problem.core) + 1))
    proposal = integrate(problem, _children_first(problem), most_cells)
    conditionals = [*proposal.conditionals, *map(Conditional, problem.downstream)]
    samples = options.samples or MOST_DRAWS // (len(conditionals) + len(proposal.log_weights) + 1)
    samples = math.ceil(samples / STREAMS) * STREAMS
    batch = batch_cases(problem)

    def run_batch(first: int) -> Weighted:
        states = problem.blank_states(min(batch, samples - first))
        draw_all(conditionals, states, np.random.default_rng([options.seed, first]))
        weights, log_scale = scaled(log_products(proposal.log_weights, states))
        counts = histogram.count(states, weights)
        return Weighted(counts, float((weights**2).sum()), float(log_scale), len(weights))

    total = Weighted(histogram.empty(), 0.0, -math.inf, 0)
    with Workers(options.threads) as workers:
        for part in workers.map(run_batch, range(0, samples, batch)):
            yield (total := total.plus(part))


def _children_first(problem: Problem) -> list[int]:
    """An order of the core with small tables, in which no variable comes before a child."""
    parents = problem.query.network.parents
    graph = EliminationGraph(problem.moral_graph(problem.core), problem.state_counts)
    children_left = Counter(parent for variable in problem.core for parent in parents(variable))
    order = []
    for variable in graph.cheapest_first(lambda v: None if children_left[v] else graph.cells(v)):
        order.append(variable)
        children_left.subtract(parents(variable))
        graph.eliminate(variable)
    return order


def _too_few(total: Weighted) -> NoEstimateError:
    if not total.effective_samples:
        return NoEstimateError(
            f"None of {total.samples:,} samples agreed with the evidence, which is impossible or "
            "very unlikely; check the findings, or use `method='gibbs'`."
        )
    return NoEstimateError(
        f"The evidence is too unlikely for likelihood weighting: {total.samples:,} samples have an "
        f"effective sample size of {total.effective_samples:,.0f}; use `method='gibbs'`."
    )
