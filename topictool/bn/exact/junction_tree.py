"""Exact answers: marginals, joints, the probability of evidence and its best explanation."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from topictool.bn.engines import EXACT
from topictool.bn.exact.arithmetic import max_product
from topictool.bn.exact.calibration import calibrate
from topictool.bn.exact.clashes import clash_error
from topictool.bn.exact.contraction import CASE, Scope
from topictool.bn.exact.executor import Propagation
from topictool.bn.exact.plan import Plan, plan_in_parts
from topictool.bn.model import Network
from topictool.bn.question import Effort, Evidence, Marginals, Question
from topictool.bn.reduction import ImpossibleError
from topictool.core.arrays import Floats


class Explanation(NamedTuple):
    states: list[int]  # of every variable
    log_weight: float  # the log of the product of the factors and likelihoods at those states


def answer(question: Question, effort: Effort | None = None) -> Marginals:
    """Raises TooLargeError before any table is made, and ImpossibleError naming the clash."""
    network, evidence, scopes = question.network, question.evidence, question.scopes
    tables: dict[Scope, Floats] = {}
    with _naming_the_clash(network, evidence):
        plans = plan_in_parts(network, evidence, scopes)
        largest = max(plans, key=lambda plan: plan.memory)
        largest.check_fits("ask about fewer variables, or approximate with bn query --method auto")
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
    """What `log_mass` must lose to be the log of a probability."""
    return 0.0 if network.directed else log_mass(network, Evidence())


def explain(network: Network, evidence: Evidence) -> Explanation:
    """The most probable joint state of all the variables."""
    with _naming_the_clash(network, evidence):
        plan = Plan(network, evidence)
        plan.check_fits()
        leaves, steps = [factor.table for factor in plan.factors], set(range(len(plan.tree.scopes)))
        propagation = Propagation(plan.tree, leaves, plan.sizes | {CASE: 1}, steps, max_product)
        log_weight = _require_possible(propagation.log_total)
    best = propagation.best_states()
    states = [int(plan.states[v][best.get(v, 0)]) for v in range(len(network.variables))]
    return Explanation(states, log_weight)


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
