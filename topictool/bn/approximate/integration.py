"""Turning factors into conditionals that can be sampled forwards, evidence included."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from topictool.bn.approximate.problem import Problem
from topictool.bn.approximate.tables import aligned, log_sum, scaled
from topictool.bn.exact.clashes import clash_error
from topictool.bn.model import Factor
from topictool.bn.sampling import Conditional, cell_numbers
from topictool.core.arrays import Floats, Ints


class Proposal(NamedTuple):
    """Up to a constant, the conditionals and weights have the same product as the factors."""

    conditionals: list[Conditional]  # in the order of sampling
    log_weights: list[Factor]  # none if the draws come from the posterior itself


def integrate(problem: Problem, order: Sequence[int], most_cells: float = math.inf) -> Proposal:
    """Sum the core variables out in `order`, keeping the conditional of each given the later ones.

    A factor that would grow a table past `most_cells` only steers the draws, and leaves a weight.
    """
    rank = {variable: place for place, variable in enumerate(order)}
    buckets: dict[int, list[Factor]] = {variable: [] for variable in order}
    conditionals, log_weights = [], []

    def file(factor: Factor) -> None:
        if factor.table.max() == -np.inf:
            raise clash_error(problem.question.network, problem.question.evidence)
        if np.ptp(factor.table) >= 1e-12:  # a flat table says nothing, so need not widen another
            buckets[min(factor.scope, key=rank.__getitem__)].append(factor)

    for factor in problem.log_factors:
        file(factor)
    for variable in order:
        fitting, left_out = _split(buckets.pop(variable), problem.state_counts, most_cells)
        context = tuple(sorted({v for factor in fitting for v in factor.scope} - {variable}))
        scope = (*context, variable)
        for factor in left_out:
            message, hint, remainder = _factorised(factor, scope)
            file(message)
            fitting.append(hint)
            log_weights.append(remainder)
        flat = np.zeros(problem.state_counts[variable])
        product = sum((aligned(factor, scope) for factor in fitting), start=flat)
        conditionals.append(Conditional(Factor(scope, scaled(product, -1)[0])))
        file(Factor(context, log_sum(product, -1)))
    return Proposal(conditionals[::-1], log_weights)


def draw_all(conditionals: Iterable[Conditional], states: Ints, rng: np.random.Generator) -> None:
    for conditional in conditionals:
        conditional.draw(states, rng)


def log_products(log_factors: Iterable[Factor], states: Ints) -> Floats:
    """The log of the factors' product at each case of `states` (variables, cases)."""
    total = np.zeros(states.shape[1])
    for scope, table in log_factors:
        total += table.take(cell_numbers(states, scope, table.shape))
    return total


def _split(
    bucket: list[Factor], state_counts: Sequence[int], most_cells: float
) -> tuple[list[Factor], list[Factor]]:
    """The factors that fit in one table, of which the first always does, and the rest."""
    fitting, left_out = [], []
    scope = set(bucket[0].scope if bucket else ())
    for factor in bucket:
        wider = scope.union(factor.scope)
        if wider == scope or math.prod(state_counts[variable] for variable in wider) <= most_cells:
            fitting.append(factor)
            scope = wider
        else:
            left_out.append(factor)
    return fitting, left_out


def _factorised(factor: Factor, scope: Sequence[int]) -> tuple[Factor, Factor, Factor]:
    """Three factors with this product: one without the last of `scope`, one within `scope`, and
    the flatter one that remains."""
    others = tuple(variable for variable in factor.scope if variable != scope[-1])
    whole = (*others, scope[-1])
    table = aligned(factor, whole)
    message = Factor(others, log_sum(table, -1))
    table = table - np.nan_to_num(aligned(message, whole), neginf=0)
    outside = tuple(axis for axis, variable in enumerate(whole) if variable not in scope)
    hint = Factor(tuple(v for v in whole if v in scope), log_sum(table, outside))
    remainder = Factor(whole, table - np.nan_to_num(aligned(hint, whole), neginf=0))
    return message, hint, remainder
