"""Turning factors into conditionals that can be sampled forwards, evidence included."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Ints
from topictool.inference.estimation.problem import Problem, impossible
from topictool.inference.estimation.tables import aligned, log_sum, scaled
from topictool.network.model import Factor
from topictool.network.sampling import Conditional, cell_numbers


class Proposal(NamedTuple):
    """The product of the conditionals, the log weights and the constant is that of the factors."""

    conditionals: list[Conditional]  # in the order of sampling
    log_weights: list[Factor]  # none if the draws come from the posterior itself
    log_constant: float

    def weigh(self, states: Ints) -> Floats:
        """The log importance weight of each case in `states` (variables, cases)."""
        total = np.full(states.shape[1], self.log_constant)
        for scope, table in self.log_weights:
            total += table.take(cell_numbers(states, scope, table.shape))
        return total


def integrate(problem: Problem, order: Sequence[int], most_cells: float = math.inf) -> Proposal:
    """Sum the core variables out in `order`, keeping the conditional of each given the later ones.

    A factor that would grow a table past `most_cells` is left out of it, as a weight.
    """
    rank = {variable: place for place, variable in enumerate(order)}
    buckets: dict[int, list[Factor]] = {variable: [] for variable in order}
    for factor in problem.log_factors:
        buckets[min(factor.scope, key=rank.__getitem__)].append(factor)
    conditionals, log_weights, log_constant = [], [], problem.log_constant
    for variable in order:
        bucket = buckets.pop(variable) or [
            Factor((variable,), np.zeros(problem.state_counts[variable]))
        ]
        fitting, left_out = _split(bucket, problem.state_counts, most_cells)
        log_weights += left_out
        context = tuple(sorted({v for factor in fitting for v in factor.scope} - {variable}))
        scope = (*context, variable)
        product = np.asarray(sum(aligned(factor, scope) for factor in fitting))
        conditionals.append(Conditional(Factor(scope, scaled(product, -1)[0])))
        message = log_sum(product, -1)
        if message.max() == -np.inf:
            raise impossible(problem.question)
        if np.ptp(message) < 1e-12:  # it says nothing of its context, so need not widen a table
            log_constant += float(message.max())
        else:
            buckets[min(context, key=rank.__getitem__)].append(Factor(context, message))
    return Proposal(conditionals[::-1], log_weights, log_constant)


def blank_states(problem: Problem, cases: int) -> Ints:
    """States (variables, cases) in which only the findings are filled in."""
    states = np.zeros((len(problem.state_counts), cases), np.int32)
    for variable, state in problem.question.evidence.findings.items():
        states[variable] = state
    return states


def draw_all(conditionals: Iterable[Conditional], states: Ints, rng: np.random.Generator) -> None:
    for conditional in conditionals:
        conditional.draw(states, rng)


def _split(
    bucket: list[Factor], state_counts: Sequence[int], most_cells: float
) -> tuple[list[Factor], list[Factor]]:
    """The factors that fit in one table, of which the first always does, and the rest."""
    fitting, left_out, scope = bucket[:1], [], set(bucket[0].scope)
    for factor in bucket[1:]:
        wider = scope.union(factor.scope)
        if wider == scope or math.prod(state_counts[variable] for variable in wider) <= most_cells:
            fitting.append(factor)
            scope = wider
        else:
            left_out.append(factor)
    return fitting, left_out
