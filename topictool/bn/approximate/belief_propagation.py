"""Belief propagation: exact on trees and polytrees, and damped and approximate around loops."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from topictool.bn.approximate.draws import possible_states
from topictool.bn.approximate.edges import Edge, StateVector, bundled, refuse_joint
from topictool.bn.approximate.problem import Problem, prepare
from topictool.bn.approximate.tables import in_logs, log_sum
from topictool.bn.exact import junction_tree
from topictool.bn.model import Factor
from topictool.bn.question import Effort, Marginals, Question
from topictool.core.arrays import Floats

DAMPING = 0.3  # the share of a message that is kept from the round before
TOLERANCE = 1e-7
MOST_ROUNDS = 500

_LOG_KEPT, _LOG_TAKEN = math.log(DAMPING), math.log(1 - DAMPING)
_LEAST_LOG = -1e9  # messages stay finite, so that each can be taken out of a total

log = logging.getLogger(__name__)


def answer(question: Question, effort: Effort) -> Marginals:
    refuse_joint(question, "belief-propagation")
    problem = prepare(question)
    factors = [*problem.log_factors, *map(in_logs, problem.downstream)]
    if not _has_loop(factors):
        # On a tree, one pass up and one down settle every message, as the exact executor does it.
        found = junction_tree.answer(question)
        log.info("Belief propagation converged, and is exact here: the question involves no loop.")
        return replace(found, method="belief-propagation")
    _require_possible(problem, effort)
    messages = _Messages(problem, factors)
    rounds, change = messages.settle()
    tables = messages.states.tables(messages.beliefs())
    if change <= TOLERANCE:
        log.info(f"Belief propagation converged in {rounds} rounds; loops make it approximate.")
        return Marginals("belief-propagation", tables)
    log.info(
        f"Belief propagation did not converge in {rounds} rounds (its numbers still move by "
        f"{change:.2g}); do not rely on them, and try --method gibbs."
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
            for variable, count in zip(factor.scope, factor.table.shape, strict=True):
                first = self.states.starts[variable]
                recipients += range(first, first + count)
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


def _require_possible(problem: Problem, effort: Effort) -> None:
    """Messages can settle on impossible evidence, so find one state that the zeros allow."""
    constraints = [
        Factor(scope, np.where(np.isneginf(table), -math.inf, 0.0))
        for scope, table in problem.log_factors
        if np.isneginf(table).any()
    ]
    constrained = tuple(sorted({variable for scope, _ in constraints for variable in scope}))
    zeros_alone = replace(problem, core=constrained, log_factors=tuple(constraints))
    possible_states(zeros_alone, np.random.default_rng(effort.seed), effort.threads)
