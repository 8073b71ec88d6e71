"""Exact answers for many cases from one plan."""

from collections.abc import Mapping, Sequence

import numpy as np

from topictool.bn.exact.calibration import Posteriors, calibrate
from topictool.bn.exact.contraction import Scope
from topictool.bn.exact.plan import PATIENCE, Plan
from topictool.bn.model import Network
from topictool.bn.question import UNOBSERVED, Evidence
from topictool.core.arrays import Floats, Longs

_CASES_EXPECTED = 100  # an order that serves many cases deserves a longer search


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
    weights = {}
    for variable, column in zip(plan.per_case or (), states.T, strict=True):
        choices = np.arange(plan.network.state_counts[variable])[:, None]
        weights[variable] = ((column == choices) | (column == UNOBSERVED)).T.astype(float)
    return answer_likelihoods(plan, weights, len(states))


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
