"""Exact answers: marginals, joints, the probability of evidence and its best explanation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.inference.arithmetic import max_product
from topictool.inference.calibration import calibrate
from topictool.inference.contraction import CASE, Scope
from topictool.inference.executor import Propagation
from topictool.inference.plan import Plan
from topictool.inference.question import Effort, Evidence, Marginals, Question
from topictool.inference.reduction import ImpossibleError
from topictool.network.model import Network

METHOD = "junction-tree"


class Explanation(NamedTuple):
    states: list[int]  # of every variable
    log_weight: float  # the log of the product of the factors and likelihoods at those states


def answer(question: Question, effort: Effort | None = None) -> Marginals:
    """Raises TooLargeError before any table is made, and ImpossibleError naming the clash."""
    network, evidence = question.network, question.evidence
    scopes = [question.targets] if question.joint else [(v,) for v in question.targets]
    tables: dict[Scope, Floats] = {}
    with _naming_the_clash(network, evidence):
        plans = plan_question(network, evidence, scopes)
        largest = max(plans, key=lambda plan: plan.memory)
        largest.check_fits("ask about fewer variables, or use --method auto for an approximation")
        for plan in plans:
            (log_evidence,), found = calibrate(plan)
            if log_evidence == -np.inf:
                raise ImpossibleError
            tables.update(zip(plan.wanted, (table[0] for table in found), strict=True))
    return Marginals(METHOD, tuple(map(tables.__getitem__, scopes)), None, float(log_evidence))


def plan_question(network: Network, evidence: Evidence, scopes: Sequence[Scope]) -> list[Plan]:
    return [Plan(network, evidence, scopes)]


def log_mass(network: Network, evidence: Evidence) -> float:
    """The log of the product of the factors, summed over all that agrees with the evidence.

    For a directed network this is log P(evidence).
    """
    return answer(Question(network, evidence, ())).log_evidence or 0.0


def explain(network: Network, evidence: Evidence) -> Explanation:
    """The most probable joint state of all the variables."""
    with _naming_the_clash(network, evidence):
        plan = Plan(network, evidence)
        plan.check_fits()
        leaves, steps = [factor.table for factor in plan.factors], set(range(len(plan.tree.scopes)))
        propagation = Propagation(plan.tree, leaves, plan.sizes | {CASE: 1}, steps, max_product)
        if propagation.log_total[0] == -np.inf:
            raise ImpossibleError
    best = propagation.best_states()
    states = [int(plan.states[v][best.get(v, 0)]) for v in range(len(network.variables))]
    return Explanation(states, float(propagation.log_total[0]))


@contextmanager
def _naming_the_clash(network: Network, evidence: Evidence) -> Iterator[None]:
    try:
        yield
    except ImpossibleError as error:
        from topictool.inference.clashes import describe_clash

        raise ImpossibleError(describe_clash(network, evidence)) from error
