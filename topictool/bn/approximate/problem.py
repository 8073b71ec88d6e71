"""A query cut down to what an approximation works on: tables of logarithms, -inf for a zero."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from topictool.bn.exact.junction_tree import clash_error
from topictool.bn.exact.plan import over_all_states, reduce_network
from topictool.bn.graph import ancestors, moral_graph, topological_order
from topictool.bn.model import Factor, ImpossibleError, Query
from topictool.core.arrays import Floats, Ints, Longs
from topictool.core.errors import InputError

type Axes = int | tuple[int, ...] | None


class NoEstimateError(InputError):
    """This method cannot vouch for an answer to this question, though another might."""


@dataclass(frozen=True)
class Problem:
    """The evidence couples the `core` variables; those `downstream` just follow their parents.

    States are numbered among those that the evidence and the zeros leave, and a variable left with
    one is in no factor. In a directed network `log_factors` begins with the core's own tables.
    """

    query: Query
    states: Mapping[int, Longs]  # by variable, the network's numbers of the states that are left
    state_counts: tuple[int, ...]
    core: tuple[int, ...]
    log_factors: tuple[Factor, ...]  # over core variables alone
    log_constant: float  # what is left of factors with no variable
    downstream: tuple[Factor, ...]  # conditional tables, parents first

    def moral_graph(self, region: Collection[int]) -> dict[int, set[int]]:
        """The links among some core variables, once all the others are fixed."""
        inside = set(region)
        return moral_graph([v for v in scope if v in inside] for scope, _ in self.log_factors)

    def blank_states(self, cases: int) -> Ints:
        return np.zeros((len(self.state_counts), cases), np.int32)

    def over_all_states(self, scope: Sequence[int], table: Floats) -> Floats:
        return over_all_states(self.query.network, self.states, scope, table)


def prepare(query: Query) -> Problem:
    """Drop what bears on neither evidence nor targets, and refuse plainly impossible evidence."""
    network, evidence = query.network, query.evidence
    try:
        states, factors = reduce_network(network, evidence, query.targets)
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
    return Problem(query, states, counts, (*core,), log_factors, log_constant, (*downstream,))


def _merged(log_factors: Iterable[Factor]) -> dict[tuple[int, ...], Floats]:
    """One table for each set of variables, so that 2,000 findings of one cause cost one factor."""
    merged: dict[tuple[int, ...], Floats] = {}
    for factor in log_factors:
        scope = tuple(sorted(factor.scope))
        merged[scope] = merged.get(scope, 0.0) + aligned(factor, scope)
    return merged


def in_logs(factor: Factor) -> Factor:
    with np.errstate(divide="ignore"):
        return Factor(factor.scope, np.log(factor.table))


def aligned(factor: Factor, scope: Sequence[int]) -> Floats:
    """A view of the table that broadcasts against any other aligned to the same wider scope."""
    lengths = dict(zip(factor.scope, factor.table.shape, strict=True))
    axes = [factor.scope.index(variable) for variable in scope if variable in lengths]
    return factor.table.transpose(axes).reshape([lengths.get(variable, 1) for variable in scope])


def scaled(logs: Floats, axis: Axes = None) -> tuple[Floats, Floats]:
    """Plain weights whose largest along `axis` is 1 (unless all are 0), and their log scale."""
    log_scale = np.maximum(logs.max(axis, keepdims=True), np.finfo(float).min)
    return np.exp(logs - log_scale), log_scale.squeeze(axis)


def log_sum(logs: Floats, axis: Axes = None) -> Floats:
    """The logarithm of the sum. SciPy has this too, but takes longer to load than a small query."""
    weights, log_scale = scaled(logs, axis)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(weights.sum(axis)) + log_scale)
