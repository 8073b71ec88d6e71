"""Running a plan: the probability of the evidence and the posteriors, for each case."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from topictool.bn.exact.contraction import CASE, Scope
from topictool.bn.exact.executor import Propagation
from topictool.bn.exact.plan import Plan
from topictool.bn.reduction import over_all_states
from topictool.core.arrays import Floats


class Posteriors(NamedTuple):
    """Cases lie along the first axis. An impossible case has -inf and tables of NaN."""

    log_evidence: Floats  # for an undirected network, not divided by the sum over all states
    tables: tuple[Floats, ...]  # one for each wanted scope, with an axis for each of its variables


def calibrate(
    plan: Plan, weights: Mapping[int, Floats] | None = None, n_cases: int = 1
) -> Posteriors:
    """`weights` has a (cases, states) array for each variable that the plan takes per case."""
    leaves = [factor.table for factor in plan.factors]
    for variable in plan.per_case or ():
        assert weights is not None
        by_state = np.asarray(weights[variable], float).T[plan.states[variable]]
        leaves.append(by_state if len(by_state) > 1 else by_state[0])
    propagation = Propagation(plan.tree, leaves, plan.sizes | {CASE: n_cases}, plan.retained)
    readers: dict[int, list[int]] = {}
    tables = {}
    for position, source in enumerate(plan.sources):
        if source is None:
            tables[position] = _over_all_states(plan, plan.wanted[position], np.ones(n_cases))
        else:
            readers.setdefault(source, []).append(position)
    with np.errstate(invalid="ignore"):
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
