"""Belief propagation and mean field, on a factor graph that is held as arrays.

One NumPy call serves every edge of the same shape.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, count, islice
from typing import NamedTuple

import numpy as np

from topictool.bn.approximate.gibbs import possible_states
from topictool.bn.approximate.problem import Problem, in_logs, log_sum, prepare
from topictool.bn.exact import junction_tree
from topictool.bn.model import Factor, Marginals, Query, SamplerOptions
from topictool.core.arrays import Floats, Ints, Longs
from topictool.core.errors import InputError, counted

DAMPING = 0.3  # the share of a message that is kept from the round before
TOLERANCE = 1e-7
MOST_ROUNDS = 500

_LOG_KEPT, _LOG_TAKEN = math.log(DAMPING), math.log(1 - DAMPING)
_LEAST_LOG = -1e9  # messages stay finite, so that each can be taken out of a total

STARTS = 16
MOST_SWEEPS = 500

_TRIAL_SWEEPS = 3
# Finite, so that a zero in a table costs nothing while the beliefs give it no weight.
_LOG_ZERO = -1e200

log = logging.getLogger(__name__)


class Edge(NamedTuple):
    """A factor as one of its variables sees it."""

    factor: Factor
    axis: int
    starts: Sequence[int]  # for each axis, where its states begin in some flat vector


class Bundle(NamedTuple):
    """Edges stacked along a last axis, each with the axis of its own variable first."""

    tables: Floats  # (states of the variable, states of each other..., edges)
    places: list[Longs]  # for each axis, (states, edges) places in the flat vector


def bundled(edges: Iterable[Edge]) -> list[Bundle]:
    alike = defaultdict(list)
    for (_, table), axis, starts in edges:
        others = sorted(set(range(table.ndim)) - {axis}, key=table.shape.__getitem__)
        turned = table.transpose(axis, *others)
        alike[turned.shape].append((turned, [starts[place] for place in (axis, *others)]))
    bundles = []
    for shape, members in alike.items():
        tables, all_starts = zip(*members, strict=True)
        by_axis = zip(shape, np.transpose(all_starts), strict=True)
        places = [np.add.outer(np.arange(length), starts) for length, starts in by_axis]
        bundles.append(Bundle(np.stack(tables, axis=-1), places))
    return bundles


class StateVector:
    """The layout of a flat vector with an entry for each state of each variable."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._counts = problem, problem.state_counts
        *self.starts, self.size = [0, *accumulate(self._counts)]
        self._owners = np.repeat(np.arange(len(self._counts)), self._counts)

    def of(self, vector: Floats, variable: int) -> Floats:
        return vector[self.starts[variable] : self.starts[variable] + self._counts[variable]]

    def tables(self, vector: Floats) -> tuple[Floats, ...]:
        """The part for each target, over all of its states."""
        targets = self._problem.query.targets
        return tuple(self._problem.over_all_states([v], self.of(vector, v)) for v in targets)

    def distributions(self, logs: Floats) -> Floats:
        """Each variable's probabilities, from logarithms known up to a constant."""
        weights = np.exp(logs - np.maximum.reduceat(logs, self.starts)[self._owners])
        return np.asarray(weights / np.add.reduceat(weights, self.starts)[self._owners])


def refuse_joint(query: Query, method: str) -> None:
    if query.joint and len(query.targets) > 1:
        raise InputError(
            f"`method='{method}'` gives each variable's marginal, not a joint; "
            "drop `joint`, or use `method='gibbs'`."
        )


def belief_propagation(query: Query, options: SamplerOptions) -> Marginals:
    """Exact on trees and polytrees, and damped and approximate around loops."""
    refuse_joint(query, "belief-propagation")
    problem = prepare(query)
    factors = [*problem.log_factors, *map(in_logs, problem.downstream)]
    if not _has_loop(factors):
        # On a tree, one pass up and one down settle every message, as the exact executor does it.
        found = junction_tree.answer(query)
        log.info("Belief propagation converged, and is exact here: the question involves no loop.")
        return replace(found, method="belief-propagation")
    _require_possible(problem, options)
    messages = _Messages(problem, factors)
    rounds, change = messages.settle()
    tables = messages.states.tables(messages.beliefs())
    if change <= TOLERANCE:
        log.info(f"Belief propagation converged in {rounds} rounds; loops make it approximate.")
        return Marginals("belief-propagation", tables)
    log.info(
        f"Belief propagation did not converge in {rounds} rounds (its numbers still move by "
        f"{change:.2g}); do not rely on them, and try `method='gibbs'`."
    )
    return Marginals("belief-propagation (not converged)", tables)


class _Messages:
    """The log message from every factor to each of its variables, all renewed at once."""

    def __init__(self, problem: Problem, factors: Sequence[Factor]) -> None:
        self.states = StateVector(problem)
        edges: list[Edge] = []
        recipients: list[int] = []  # for each entry of each message, the state that it speaks of
        for factor in factors:
            starts = list(accumulate(factor.table.shape, initial=len(recipients)))
            edges += [Edge(factor, axis, starts) for axis in range(len(factor.scope))]
            for variable, size in zip(factor.scope, factor.table.shape, strict=True):
                first = self.states.starts[variable]
                recipients += range(first, first + size)
        self._bundles = bundled(edges)
        self._recipients = np.array(recipients, np.int64)
        self._logs = np.zeros(len(recipients))

    def beliefs(self) -> Floats:
        return self.states.distributions(self._totals())

    def settle(self) -> tuple[int, float]:
        """The rounds taken, and the largest change in a probability during the last."""
        beliefs, rounds, change = self.beliefs(), 0, math.inf
        while change > TOLERANCE and rounds < MOST_ROUNDS:
            old_logs, old_beliefs = self._logs, beliefs
            self._logs = np.logaddexp(old_logs + _LOG_KEPT, self._renewed() + _LOG_TAKEN)
            beliefs = self.beliefs()
            moves = np.concatenate([np.exp(self._logs) - np.exp(old_logs), beliefs - old_beliefs])
            rounds, change = rounds + 1, float(np.abs(moves).max())
        return rounds, change

    def _totals(self) -> Floats:
        return np.bincount(self._recipients, self._logs, self.states.size).astype(float)

    def _renewed(self) -> Floats:
        to_factors = self._totals()[self._recipients] - self._logs
        renewed = np.empty_like(self._logs)
        for tables, (own, *others) in self._bundles:
            for places in reversed(others):
                tables = log_sum(tables + to_factors[places], axis=-2)
            renewed[own] = tables - tables.max(axis=0)
        return np.maximum(renewed, _LEAST_LOG)


def _has_loop(factors: Sequence[Factor]) -> bool:
    leaders: dict[int, int] = {}

    def leader(variable: int) -> int:
        while (above := leaders.setdefault(variable, variable)) != variable:
            leaders[variable] = variable = leaders[above]
        return variable

    for scope, _ in factors:
        trees = {leader(variable) for variable in scope}
        if len(trees) < len(scope):
            return True
        leaders.update(dict.fromkeys(trees, min(trees)))
    return False


def _require_possible(problem: Problem, options: SamplerOptions) -> None:
    """Messages can settle on impossible evidence, so find one state that the zeros allow."""
    constraints = [
        Factor(scope, np.where(np.isneginf(table), -math.inf, 0.0))
        for scope, table in problem.log_factors
        if np.isneginf(table).any()
    ]
    constrained = tuple(sorted({variable for scope, _ in constraints for variable in scope}))
    zeros_alone = replace(problem, core=constrained, log_factors=tuple(constraints))
    possible_states(zeros_alone, np.random.default_rng(options.seed), options.threads)


def mean_field(query: Query, options: SamplerOptions) -> Marginals:
    """The independent marginals that come closest to the posterior.

    Only the ancestors of the evidence are fitted. Those below keep their own tables, which leaves
    the bound as it is and keeps their zeros out of the fit.
    """
    refuse_joint(query, "mean-field")
    problem = prepare(query)
    field = MeanField(problem)
    # A state of positive probability has a finite bound, and no sweep can then lose that.
    starts = possible_states(problem, np.random.default_rng(options.seed), options.threads)
    trials = (field.after(_TRIAL_SWEEPS, field.certain_of(start)) for start in starts.T[:STARTS])
    beliefs = max(trials, key=field.bound)
    ascent, sweeps, converged = field.ascend(beliefs), 0, False
    while not converged and sweeps < MOST_SWEEPS:
        before, beliefs, sweeps = beliefs, next(ascent), sweeps + 1
        converged = bool(np.abs(beliefs - before).max() <= TOLERANCE)
    log.info(
        f"Mean field {'converged' if converged else 'did not converge'} in "
        f"{counted(sweeps, 'sweep')}, with a lower bound of {field.bound(beliefs):.6g} on "
        f"{'log P(evidence)' if query.network.directed else 'the log partition function'}. "
        "It tends to be too sure."
    )
    _pass_downstream(problem, field.states, beliefs)
    method = "mean-field" if converged else "mean-field (not converged)"
    return Marginals(method, field.states.tables(beliefs))


class MeanField:
    """Coordinate ascent on beliefs held in one flat vector.

    Variables of one colour share no factor, so updating them at once is the same as one by one.
    """

    def __init__(self, problem: Problem) -> None:
        self.states = StateVector(problem)
        self._log_constant = problem.log_constant
        colours = _colours(problem)
        edges = defaultdict(list)
        for scope, table in problem.log_factors:
            factor = Factor(scope, np.maximum(table, _LOG_ZERO))
            starts = [self.states.starts[variable] for variable in scope]
            for axis, variable in enumerate(scope):
                edges[colours[variable]].append(Edge(factor, axis, starts))
        state_colours = np.repeat(colours, problem.state_counts)
        self._groups = [(state_colours == colour, bundled(edges[colour])) for colour in edges]

    def certain_of(self, states: Ints) -> Floats:
        beliefs = np.zeros(self.states.size)
        beliefs[self.states.starts + states] = 1
        return beliefs

    def ascend(self, beliefs: Floats) -> Iterator[Floats]:
        """The beliefs after each sweep."""
        while True:
            for members, bundles in self._groups:
                logs = np.zeros(self.states.size)
                for bundle in bundles:
                    np.add.at(logs, bundle.places[0], _expected_logs(bundle, beliefs))
                beliefs = np.where(members, self.states.distributions(logs), beliefs)
            yield beliefs

    def after(self, sweeps: int, beliefs: Floats) -> Floats:
        return next(islice(self.ascend(beliefs), sweeps - 1, None))

    def bound(self, beliefs: Floats) -> float:
        """Expected log probability plus entropy, which is at most log P(evidence)."""
        expected = sum(
            # A factor is met once from each of its variables.
            (_expected_logs(bundle, beliefs) * beliefs[bundle.places[0]]).sum() / len(bundle.places)
            for _, bundles in self._groups
            for bundle in bundles
        )
        held = beliefs[beliefs > 0]
        return float(self._log_constant + expected - (held * np.log(held)).sum())


def _expected_logs(bundle: Bundle, beliefs: Floats) -> Floats:
    tables = bundle.tables
    for places in reversed(bundle.places[1:]):
        tables = np.einsum("...se,se->...e", tables, beliefs[places])
    return tables


def _colours(problem: Problem) -> Longs:
    """A colour for each core variable that none of its neighbours has, and -1 for the others."""
    around = problem.moral_graph(problem.core)
    colours = np.full(len(problem.state_counts), -1)
    for variable in problem.core:
        taken = set(colours[list(around[variable])].tolist())
        colours[variable] = next(colour for colour in count() if colour not in taken)
    return colours


def _pass_downstream(problem: Problem, states: StateVector, beliefs: Floats) -> None:
    """Fill in the beliefs below the evidence, taking each variable's parents as independent."""
    for (*parents, variable), table in problem.downstream:
        for parent in parents:
            table = np.tensordot(states.of(beliefs, parent), table, 1)
        states.of(beliefs, variable)[:] = table / table.sum()
