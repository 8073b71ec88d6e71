"""Shrinking a network before planning: absorb the evidence and drop the states it rules out."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from topictool.bn.graph import ancestors
from topictool.bn.model import Factor, Network
from topictool.bn.question import Evidence
from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError


class ImpossibleError(InputError):
    """The evidence has probability zero."""

    def __init__(self, message: str = "The evidence is impossible; check the findings.") -> None:
        super().__init__(message)


class Reduced(NamedTuple):
    """Factors over the states that remain. A variable left with one state has no axis."""

    states: dict[int, Longs]
    factors: list[Factor]


def reduce_network(network: Network, evidence: Evidence, wanted: Iterable[int]) -> Reduced:
    """Keep what bears on `wanted` and the evidence. The product of the factors keeps its sum."""
    if network.directed:  # the tables of all other variables sum to one
        variables = sorted(ancestors(network, {*wanted, *evidence.variables}))
        factors = [network.factors[variable] for variable in variables]
    else:
        variables, factors = list(range(len(network.variables))), list(network.factors)
    factors += [Factor((v,), np.asarray(w, float)) for v, w in evidence.likelihoods.items()]
    states = {v: np.arange(len(network.variables[v].states)) for v in variables}
    narrowing = _Narrowing(states, factors)
    for variable, state in evidence.findings.items():
        narrowing.keep(variable, np.array([state]))
    narrowing.follow_zeros()
    factors = [
        Factor(tuple(v for v in scope if len(states[v]) > 1), table.squeeze())
        for scope, table in narrowing.factors
    ]
    return Reduced(states, factors)


def over_all_states(
    network: Network, states: Mapping[int, Longs], scope: Sequence[int], table: Floats
) -> Floats:
    """Put back, as zeros, the states that were dropped. `scope` names the table's last axes."""
    for axis, variable in enumerate(scope, table.ndim - len(scope)):
        if table.shape[axis] < (n_states := network.state_counts[variable]):
            whole = np.zeros((*table.shape[:axis], n_states, *table.shape[axis + 1 :]))
            whole[(slice(None),) * axis + (states[variable],)] = table
            table = whole
    return table


class _Narrowing:
    """Arc consistency: a state goes when some factor is zero wherever that state holds."""

    def __init__(self, states: dict[int, Longs], factors: list[Factor]) -> None:
        self.states, self.factors = states, factors
        self._holders: dict[int, list[int]] = {variable: [] for variable in states}
        for index, factor in enumerate(factors):
            for variable in factor.scope:
                self._holders[variable].append(index)
        self._queue = deque(range(len(factors)))
        self._queued = set(self._queue)

    def keep(self, variable: int, positions: Longs) -> None:
        self.states[variable] = self.states[variable][positions]
        for index in self._holders[variable]:
            scope, table = self.factors[index]
            self.factors[index] = Factor(scope, table.take(positions, scope.index(variable)))
            if index not in self._queued:
                self._queued.add(index)
                self._queue.append(index)

    def follow_zeros(self) -> None:
        while self._queue:
            index = self._queue.popleft()
            self._drop_unsupported(*self.factors[index])
            self._queued.remove(index)

    def _drop_unsupported(self, scope: tuple[int, ...], table: np.ndarray) -> None:
        support = table != 0
        n_supported = np.count_nonzero(support)
        if not n_supported:
            raise ImpossibleError
        # A state takes a whole slice with it, which needs at least this many zeros.
        if table.size - n_supported < table.size // max(table.shape, default=1):
            return
        for variable, count in zip(scope, table.shape, strict=True):
            if count > 1:
                rows = support.reshape(count, -1)
                used = rows.any(axis=1).nonzero()[0]
                if len(used) < count:
                    self.keep(variable, used)
                support = rows.any(axis=0)
