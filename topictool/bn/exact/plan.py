"""A plan for exact inference: what will be multiplied and at what cost, known in advance.

The network is first reduced: the evidence is absorbed, and the states that it rules out dropped.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from topictool.bn.exact.contraction import CASE, Scope, Tree
from topictool.bn.exact.ordering import HOPELESS, find_order, table_size
from topictool.bn.graph import ancestors, topological_order
from topictool.bn.model import Evidence, Factor, ImpossibleError, Network
from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError, in_bytes
from topictool.core.machine import memory_limit

PATIENCE = 0.15  # search for an order may take this share of the work that the order will cost
_NOMINAL_CASES = 256  # how long the axis of cases is taken to be while tables are paired
_WORKING_COPIES = 4  # of the largest table: its derivative, a rearranged copy and two products
_BATCH_BYTES = 32e6
_RESERVED_BYTES = 300e6  # for the interpreter and its libraries

# Costs are in table entries, as in `Plan.cost`.
_WORTH_SPLITTING = 2e7
_COST_PER_FACTOR = 4e4  # the interpreter's share
_MOST_COST_OF_PARTS = 2e10


class TooLargeError(InputError):
    """Exact inference would not fit in memory."""

    def __init__(self, memory: float, cure: str) -> None:
        self.cause = (
            f"Exact inference needs about {in_bytes(memory)} of memory and "
            f"{in_bytes(usable_memory())} can be used"
        )
        super().__init__(f"{self.cause}; {cure}.")


class JunctionTree(NamedTuple):
    cliques: list[Scope]
    edges: list[tuple[int, int]]  # positions in `cliques`; a forest if the network is in parts


class Plan:
    """How to get the joint posterior of each scope in `wanted`; by default, every marginal.

    With `per_case`, the plan is for batches of cases, each with its own weights on those
    variables, on top of the evidence that all share. Evidence that zeros alone rule out raises
    ImpossibleError. Variables that the evidence fixes are in no clique.
    """

    def __init__(
        self,
        network: Network,
        evidence: Evidence | None = None,
        wanted: Sequence[Scope] | None = None,
        *,
        per_case: Sequence[int] | None = None,
        patience: float = PATIENCE,
    ) -> None:
        self.network, self.per_case = network, per_case
        self.wanted = [(v,) for v in range(len(network.variables))] if wanted is None else wanted
        needed = [*(variable for scope in self.wanted for variable in scope), *(per_case or ())]
        self.states, self.factors = reduce_network(network, evidence or Evidence(), needed)
        self.sizes = {variable: len(states) for variable, states in self.states.items()}
        self._leaves = [factor.scope for factor in self.factors]
        self._leaves += [self.axes_of((variable,)) for variable in per_case or ()]
        self._leaves += self._tables_of_ones()
        scopes = ([v for v in scope if v != CASE] for scope in self._leaves)
        self._order = find_order(scopes, self.sizes, patience)

    def axes_of(self, scope: Scope) -> Scope:
        """The axes that a table over these variables has while the plan runs."""
        free = tuple(variable for variable in scope if self.sizes[variable] > 1)
        return free if self.per_case is None else (*free, CASE)

    def _tables_of_ones(self) -> list[Scope]:
        """Leaves that change no number, but give every wanted scope a table to be read from."""
        held = {variable for scope in self._leaves for variable in scope}
        ones = [(v,) for v, size in self.sizes.items() if size > 1 and v not in held]
        present = set(self._leaves)
        wanted = dict.fromkeys(map(self.axes_of, self.wanted))
        return ones + [axes for axes in wanted if len(axes) > 1 and axes not in present]

    @property
    def cost(self) -> float:
        """Entries in the tables of all cliques, which is about the multiplications in one pass."""
        return self._order.cost

    @cached_property
    def tree(self) -> Tree:
        order = [clique[0] for clique in self._order.cliques]
        return Tree(self._leaves, order, self.sizes | {CASE: _NOMINAL_CASES})

    @cached_property
    def sources(self) -> list[int | None]:
        """The table that each wanted scope is read from, or None if the evidence fixes it."""
        tree = self.tree
        tables = {scope: leaf for leaf, scope in enumerate(self._leaves)}
        for table in sorted(range(len(tree.scopes)), key=tree.entries.__getitem__):
            for variable in tree.scopes[table]:
                tables.setdefault((variable,), table)
        wanted = map(self.axes_of, self.wanted)
        return [None if axes in ((), (CASE,)) else tables[axes] for axes in wanted]

    @cached_property
    def retained(self) -> set[int]:
        """The steps, by the tables they make, that the downward pass goes through."""
        needed, retained = set(self.sources), set()
        for index, step in enumerate(self.tree.steps, self.tree.n_leaves):
            if step.left in needed or step.right in needed:
                needed.add(index)
                retained.add(index)
        return retained

    @cached_property
    def memory(self) -> float:
        """Bytes needed at the peak; for a batch, by one case."""
        if self.cost > HOPELESS:
            return 8 * self.cost
        return self._peak_bytes(with_shared=True)

    @cached_property
    def cases_at_once(self) -> int:
        """Enough that a batch's own tables weigh as much as the shared ones, if both fit."""
        per_case = max(1.0, self._peak_bytes(with_shared=False))
        ample = max(_BATCH_BYTES, self.memory - per_case)
        return max(1, int(min(ample, usable_memory() - self.memory) // per_case))

    def _peak_bytes(self, with_shared: bool) -> float:
        tree = self.tree
        entries = [
            size / _NOMINAL_CASES if CASE in scope else size * with_shared
            for scope, size in zip(tree.scopes, tree.entries, strict=True)
        ]
        peak = live = sum(entries[: tree.n_leaves])
        for index, step in enumerate(tree.steps, tree.n_leaves):
            live += entries[index]
            peak = max(peak, live)
            if index not in self.retained:
                live -= entries[step.left] + entries[step.right]
        counts = dict(enumerate(self.network.state_counts))
        answers = sum(table_size(scope, counts) for scope in self.wanted)
        return 8 * (peak + _WORKING_COPIES * max(entries, default=0) + answers)

    @property
    def fits(self) -> bool:
        return self.memory <= usable_memory()

    def check_fits(self, cure: str = "give more findings") -> None:
        if not self.fits:
            raise TooLargeError(self.memory, cure)

    @cached_property
    def junction_tree(self) -> JunctionTree:
        """The maximal cliques of the elimination, linked so that each variable's are connected."""
        eliminated = self._order.cliques
        ranks = {clique[0]: rank for rank, clique in enumerate(eliminated)}
        last = len(eliminated) - 1
        homes: dict[int, int] = {}  # by rank: the maximal clique that holds that step's clique
        cliques: list[Scope] = []
        links = []
        for rank, clique in enumerate(eliminated):
            if rank not in homes:
                homes[rank] = len(cliques)
                cliques.append(tuple(sorted(clique)))
            if len(clique) > 1 and rank < last:
                parent = min(ranks.get(variable, last) for variable in clique[1:])
                if parent not in homes and len(eliminated[parent]) == len(clique) - 1:
                    homes[parent] = homes[rank]
                else:
                    links.append((rank, parent))
        return JunctionTree(cliques, [(homes[child], homes[parent]) for child, parent in links])


def plan_in_parts(
    network: Network,
    evidence: Evidence,
    wanted: Sequence[Scope],
    per_case: Sequence[int] | None = None,
    n_cases: int = 1,
) -> list[Plan]:
    """One plan for a joint or all wanted marginals or, if cheaper, one for each lowest target.

    An unobserved variable ties its parents together only in a plan that asks about it or its
    descendants, so many narrow plans can stand in for one that is too wide.
    """
    plan_for = partial(Plan, network, evidence, per_case=per_case, patience=PATIENCE * n_cases)
    whole = plan_for(wanted)
    if not network.directed or len(wanted) < 2 or (whole.cost < _WORTH_SPLITTING and whole.fits):
        return [whole]
    budget = whole.cost / 2 if whole.fits else _MOST_COST_OF_PARTS
    groups, cost = [], 0.0
    for scopes, n_factors in _groups(network, [*evidence.variables, *(per_case or ())], wanted):
        groups.append(scopes)
        cost += _COST_PER_FACTOR * n_factors
        if cost > budget or len(scopes) == len(wanted):
            return [whole]
    parts: list[Plan] = []
    for scopes in groups:
        parts.append(plan_for(scopes))
        cost += parts[-1].cost if whole.fits else 0
        if cost > budget or not parts[-1].fits:
            return [whole]
    return parts


def _groups(
    network: Network, observed: Sequence[int], wanted: Sequence[Scope]
) -> Iterator[tuple[list[Scope], int]]:
    """Marginals that one set of ancestors answers, with the size of that set."""
    coupled = ancestors(network, observed)
    depths = {variable: depth for depth, variable in enumerate(topological_order(network))}
    remaining = {variable for (variable,) in wanted}
    for lowest in sorted(remaining, key=lambda v: (v not in coupled, depths[v]), reverse=True):
        if lowest in remaining:
            covered = coupled | ancestors(network, [lowest])
            yield [(variable,) for variable in sorted(covered & remaining)], len(covered)
            remaining -= covered


def usable_memory() -> float:
    """Bytes that tables may take, leaving room for the rest of the machine."""
    limit = memory_limit()
    return max(0.7 * limit - _RESERVED_BYTES, 0.1 * limit)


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
    narrowing = _ArcConsistency(states, factors)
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


class _ArcConsistency:
    """A state is dropped when some factor is zero wherever that state holds."""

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
