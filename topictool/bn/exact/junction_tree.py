"""Exact marginals, joints, probabilities and explanations, for one case or for a batch."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from topictool.bn.exact.contraction import CASE, Scope
from topictool.bn.exact.executor import Propagation, max_product
from topictool.bn.exact.plan import PATIENCE, Plan, over_all_states, plan_in_parts
from topictool.bn.model import (
    EXACT,
    UNOBSERVED,
    Evidence,
    ImpossibleError,
    Marginals,
    Network,
    Query,
)
from topictool.core.arrays import Floats, Longs
from topictool.core.errors import listed
from topictool.core.machine import one_blas_thread

_CASES_EXPECTED = 100  # an order that serves many cases deserves a longer search

# Past these limits the clash that is named is still real, but may hold needless findings.
_MOST_TESTS = 300
_MOST_COST = 1e7


class Explanation(NamedTuple):
    states: list[int]  # of every variable
    log_weight: float  # the log of the product of the factors and likelihoods at those states


def answer(query: Query) -> Marginals:
    """Raises TooLargeError before any table is made, and ImpossibleError naming the clash."""
    network, evidence, scopes = query.network, query.evidence, query.scopes
    tables: dict[Scope, Floats] = {}
    with _naming_the_clash(network, evidence):
        plans = plan_in_parts(network, evidence, scopes)
        largest = max(plans, key=lambda plan: plan.memory)
        largest.check_fits(
            "ask about fewer variables, or approximate with bn query `method='auto'`"
        )
        for plan in plans:
            log_totals, found = calibrate(plan)
            _require_possible(log_totals)
            tables.update(zip(plan.wanted, (table[0] for table in found), strict=True))
    return Marginals(EXACT, tuple(map(tables.__getitem__, scopes)))


def log_mass(network: Network, evidence: Evidence) -> float:
    """The log of the product of the factors, summed over all that agrees with the evidence.

    For a directed network this is log P(evidence).
    """
    with _naming_the_clash(network, evidence):
        plan = Plan(network, evidence, ())
        plan.check_fits()
        return _require_possible(calibrate(plan).log_evidence)


def log_normaliser(network: Network) -> float:
    """Subtract this from `log_mass` to get the log of a probability."""
    return 0.0 if network.directed else log_mass(network, Evidence())


def explain(network: Network, evidence: Evidence) -> Explanation:
    """The most probable joint state of all the variables."""
    with _naming_the_clash(network, evidence):
        plan = Plan(network, evidence)
        plan.check_fits()
        log_weights, states = maximise(plan)
        return Explanation(states[0].tolist(), _require_possible(log_weights))


def maximise(
    plan: Plan, weights: Mapping[int, Floats] | None = None, n_cases: int = 1
) -> tuple[Floats, Longs]:
    """Each case's best log weight and the states that have it, by a plan for every variable."""
    sizes, steps = plan.sizes | {CASE: n_cases}, set(range(len(plan.tree.scopes)))
    propagation = Propagation(plan.tree, _leaves(plan, weights), sizes, steps, max_product)
    best = propagation.best_states()
    states = np.empty((n_cases, len(plan.network.variables)), np.int64)
    for variable, column in enumerate(states.T):
        column[:] = plan.states[variable][best.get(variable, 0)]
    return propagation.log_total, states


def _require_possible(log_totals: Floats) -> float:
    if log_totals[0] == -np.inf:
        raise ImpossibleError
    return float(log_totals[0])


@contextmanager
def _naming_the_clash(network: Network, evidence: Evidence) -> Iterator[None]:
    try:
        yield
    except ImpossibleError as error:
        raise clash_error(network, evidence) from error


class Posteriors(NamedTuple):
    """Cases lie along the first axis. An impossible case has -inf and tables of NaN."""

    log_evidence: Floats  # for an undirected network, not divided by the sum over all states
    tables: tuple[Floats, ...]  # one for each wanted scope, with an axis for each of its variables


def calibrate(
    plan: Plan, weights: Mapping[int, Floats] | None = None, n_cases: int = 1
) -> Posteriors:
    """`weights` has a (cases, states) array for each variable that the plan takes per case."""
    leaves = _leaves(plan, weights)
    readers: dict[int, list[int]] = {}
    tables = {}
    for position, source in enumerate(plan.sources):
        if source is None:
            tables[position] = _over_all_states(plan, plan.wanted[position], np.ones(n_cases))
        else:
            readers.setdefault(source, []).append(position)
    with one_blas_thread(), np.errstate(invalid="ignore"):
        propagation = Propagation(plan.tree, leaves, plan.sizes | {CASE: n_cases}, plan.retained)
        for source, scope, belief in propagation.beliefs(set(readers)):
            for position in readers[source]:
                wanted = plan.wanted[position]
                table = _normalised(belief, scope, plan.axes_of(wanted))
                tables[position] = _over_all_states(plan, wanted, table)
    impossible = np.isneginf(propagation.log_total)
    if impossible.any():
        for table in tables.values():
            table[impossible] = np.nan
    return Posteriors(propagation.log_total, tuple(tables[i] for i in range(len(tables))))


def _leaves(plan: Plan, weights: Mapping[int, Floats] | None) -> list[Floats]:
    leaves = [factor.table for factor in plan.factors]
    for variable in plan.per_case or ():
        assert weights is not None
        by_state = np.asarray(weights[variable], float).T[plan.states[variable]]
        leaves.append(by_state if len(by_state) > 1 else by_state[0])
    return leaves


def _normalised(belief: Floats, scope: Scope, axes: Scope) -> Floats:
    """Sum a belief down to `axes`. The result has a row a case."""
    kept = [*map(scope.index, axes)]
    table = np.einsum(belief, range(len(scope)), kept)
    table = table.reshape(-1, table.shape[-1] if axes[-1] == CASE else 1)
    normalised: Floats = (table / table.sum(axis=0)).T
    return normalised


def _over_all_states(plan: Plan, scope: Scope, rows: Floats) -> Floats:
    table = rows.reshape(len(rows), *(plan.sizes[variable] for variable in scope))
    return over_all_states(plan.network, plan.states, scope, table)


def plan_cases(
    network: Network,
    observed: Sequence[int],
    wanted: Sequence[Scope],
    evidence: Evidence | None = None,
) -> Plan:
    """Plan for cases that may each observe any of `observed`, beyond the shared `evidence`."""
    return Plan(network, evidence, wanted, per_case=observed, patience=PATIENCE * _CASES_EXPECTED)


def answer_findings(plan: Plan, states: Longs) -> Posteriors:
    """`states` has a row a case and a column for each observed variable, or UNOBSERVED there."""
    return answer_likelihoods(plan, as_weights(plan, states), len(states))


def as_weights(plan: Plan, states: Longs) -> dict[int, Floats]:
    """The same findings as a weight of 1 or 0 for each state."""
    weights = {}
    for variable, column in zip(plan.per_case or (), states.T, strict=True):
        choices = np.arange(plan.network.state_counts[variable])[:, None]
        weights[variable] = ((column == choices) | (column == UNOBSERVED)).T.astype(float)
    return weights


def answer_likelihoods(plan: Plan, weights: Mapping[int, Floats], n_cases: int) -> Posteriors:
    """`weights` has a (cases, states) array for each observed variable, and at least one case."""
    plan.check_fits()
    size = plan.cases_at_once
    parts = []
    for start in range(0, n_cases, size):
        batch = {variable: array[start : start + size] for variable, array in weights.items()}
        parts.append(calibrate(plan, batch, min(size, n_cases - start)))
    tables = zip(*(part.tables for part in parts), strict=True)
    log_evidence = np.concatenate([part.log_evidence for part in parts])
    return Posteriors(log_evidence, tuple(map(np.concatenate, tables)))


def clash_error(network: Network, evidence: Evidence) -> ImpossibleError:
    """The error for evidence that is known to be impossible, which says why it is so."""
    return ImpossibleError(_worded(network, smallest_clash(network, evidence)))


def _worded(network: Network, clash: Evidence) -> str:
    names = [network.finding_name(*finding) for finding in clash.findings.items()]
    names += [f"the likelihood of {name}" for name in network.names(clash.likelihoods)]
    if not names:
        return "The network's tables make every case impossible; check their zeros."
    if len(names) == 1:
        return f"The evidence is impossible: {names[0]} has probability 0; change or drop it."
    return (
        f"The evidence is impossible: {listed(names[:-1], most=20)} and {names[-1]} cannot hold "
        "together; change or drop one of them."
    )


def smallest_clash(network: Network, evidence: Evidence) -> Evidence:
    """Drop findings, in ever smaller runs, for as long as the rest stay impossible."""
    suspects = evidence.variables
    run, n_tests = 2 * len(suspects), 0
    while run > 1:
        run, start = math.ceil(run / 2), 0
        while start < len(suspects) and n_tests < _MOST_TESTS:
            rest = suspects[:start] + suspects[start + run :]
            n_tests += 1
            if _is_ruled_out(network, evidence.about(rest)):
                suspects = rest
            else:
                start += run
    return evidence.about(suspects)


def _is_ruled_out(network: Network, evidence: Evidence) -> bool:
    try:
        plan = Plan(network, evidence, (), patience=0)
    except ImpossibleError:
        return True
    affordable = plan.cost <= _MOST_COST and plan.fits
    return affordable and bool(calibrate(plan).log_evidence[0] == -math.inf)
