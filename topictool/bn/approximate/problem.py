"""A question cut down to what an approximation has to work on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from topictool.bn.approximate.tables import aligned, in_logs
from topictool.bn.exact.clashes import clash_error
from topictool.bn.graph import ancestors, topological_order
from topictool.bn.model import Factor
from topictool.bn.question import Question
from topictool.bn.reduction import ImpossibleError, over_all_states, reduce_network
from topictool.core.arrays import Floats, Ints, Longs
from topictool.core.errors import InputError


class NoEstimateError(InputError):
    """This method cannot vouch for an answer to this question, though another might."""


@dataclass(frozen=True)
class Problem:
    """The evidence couples the `core` variables; those `downstream` just follow their parents.

    States are numbered among those that the evidence and the zeros leave, and a variable left with
    one is in no factor. In a directed network `log_factors` begins with the core's own tables.
    """

    question: Question
    states: Mapping[int, Longs]  # by variable, the network's numbers of the states that are left
    state_counts: tuple[int, ...]
    core: tuple[int, ...]
    log_factors: tuple[Factor, ...]  # over core variables alone
    log_constant: float  # what is left of factors with no variable
    downstream: tuple[Factor, ...]  # conditional tables, parents first

    def blank_states(self, cases: int) -> Ints:
        return np.zeros((len(self.state_counts), cases), np.int32)

    def over_all_states(self, scope: Sequence[int], table: Floats) -> Floats:
        return over_all_states(self.question.network, self.states, scope, table)


def prepare(question: Question) -> Problem:
    """Drop what bears on neither evidence nor targets, and refuse plainly impossible evidence."""
    network, evidence = question.network, question.evidence
    try:
        states, factors = reduce_network(network, evidence, question.targets)
    except ImpossibleError as error:
        raise clash_error(network, evidence) from error
    counts = tuple(len(states.get(variable, [0])) for variable in range(len(network.variables)))
    if network.directed:
        coupled = ancestors(network, evidence.variables)
        tables = dict(zip(states, factors, strict=False))  # the likelihoods follow these
        free = [variable for variable in topological_order(network) if counts[variable] > 1]
        core = [variable for variable in free if variable in coupled]
        own = [tables[variable] for variable in core]
        others = [tables[v] for v in coupled if counts[v] == 1] + factors[len(states) :]
        downstream = [tables[variable] for variable in free if variable not in coupled]
    else:
        core = [variable for variable in states if counts[variable] > 1]
        own, others, downstream = [], factors, []
    merged = _merged(map(in_logs, others))
    log_constant = float(merged.pop((), 0.0))
    log_factors = (*map(in_logs, own), *map(Factor, merged, merged.values(), strict=True))
    if any(table.max() == -np.inf for table in merged.values()):
        raise clash_error(network, evidence)
    held = {variable for scope, _ in log_factors for variable in scope}
    log_factors += tuple(Factor((v,), np.zeros(counts[v])) for v in core if v not in held)
    return Problem(question, states, counts, (*core,), log_factors, log_constant, (*downstream,))


def _merged(log_factors: Iterable[Factor]) -> dict[tuple[int, ...], Floats]:
    """One table for each set of variables, so that 2,000 findings of one cause cost one factor."""
    merged: dict[tuple[int, ...], Floats] = {}
    for factor in log_factors:
        scope = tuple(sorted(factor.scope))
        merged[scope] = merged.get(scope, 0.0) + aligned(factor, scope)
    return merged
