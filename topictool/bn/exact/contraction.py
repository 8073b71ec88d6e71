"""Turning an elimination order into a tree of matrix products, from shapes alone.

Tables are multiplied two at a time and each variable is summed out in the product that last needs
it, so the table of a whole clique is seldom made.
"""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from topictool.bn.exact.ordering import table_size

CASE = -1  # the axis along which a batch of cases lies: a variable that is never summed out
type Scope = tuple[int, ...]

_PARTNERS_TRIED = 6

# Costs are in multiplications inside BLAS.
_COST_PER_ENTRY = 25
_WORTH_TRYING = 3e6  # about what one attempt costs
_PIECES = 6
_MOST_ATTEMPTS = 400

type Pair = tuple[int, int]


class Step(NamedTuple):
    """For each state of `shared`: (rows x summed) of `left` times (summed x columns) of `right`."""

    left: int
    right: int
    shared: Scope
    rows: Scope
    summed: Scope
    columns: Scope


class Tree:
    """Tables are numbered: first the leaves, then the result of each step in turn."""

    def __init__(
        self, leaves: Sequence[Scope], order: Sequence[int], sizes: Mapping[int, int]
    ) -> None:
        self._sizes = sizes
        holders = Counter(variable for scope in leaves for variable in scope)
        # A variable is summed out where two tables meet, so a lone one is given a table of ones.
        lone = (tuple(v for v in scope if holders[v] == 1 and v != CASE) for scope in leaves)
        self.scopes = [*leaves, *filter(None, lone)]
        self.entries = [table_size(scope, sizes) for scope in self.scopes]
        self.n_leaves = len(self.scopes)
        self._start()
        self.roots = self._eliminate(order)
        if max(self.entries, default=0) * _COST_PER_ENTRY > _WORTH_TRYING:
            self._regroup()

    def _start(self) -> None:
        del self.scopes[self.n_leaves :], self.entries[self.n_leaves :]
        self.steps: list[Step] = []
        self._holders = Counter(variable for scope in [*self.scopes, (CASE,)] for variable in scope)

    def _regroup(self) -> None:
        pairs = {i: (step.left, step.right) for i, step in enumerate(self.steps, self.n_leaves)}
        forest = Regrouping(self.scopes, pairs, self._sizes)
        forest.improve()
        self._start()
        numbers = {leaf: leaf for leaf in range(self.n_leaves)}
        for root in self.roots:
            for table, (left, right) in forest.products(root):
                numbers[table] = self._multiply(numbers[left], numbers[right])
        self.roots = [numbers[root] for root in self.roots]

    def _eliminate(self, order: Sequence[int]) -> list[int]:
        """Bucket elimination. Returns the tables that are left with no variable."""
        ranks = {variable: rank for rank, variable in enumerate([*order, CASE])}
        buckets: list[list[int]] = [[] for _ in ranks]

        def place(table: int) -> None:
            buckets[min(map(ranks.__getitem__, self.scopes[table]), default=-1)].append(table)

        for leaf in range(self.n_leaves):
            place(leaf)
        for bucket in buckets[:-1]:
            if bucket:
                place(self._combine(bucket))
        return buckets[-1]

    def _combine(self, tables: list[int]) -> int:
        """Multiply small tables first, each with the partner that gives the smallest result."""
        heap = sorted((self.entries[table], table) for table in tables)
        while len(heap) > 2:
            _, first = heapq.heappop(heap)
            others = [heapq.heappop(heap) for _ in range(min(len(heap), _PARTNERS_TRIED))]
            scope = set(self.scopes[first])
            partner = min(
                others, key=lambda o: table_size(scope.union(self.scopes[o[1]]), self._sizes)
            )
            others.remove(partner)
            product = self._multiply(first, partner[1])
            for entry in (*others, (self.entries[product], product)):
                heapq.heappush(heap, entry)
        return self._multiply(heap[0][1], heap[1][1])

    def _multiply(self, left: int, right: int) -> int:
        """The larger table goes right and keeps its order of axes, so it is copied in long runs."""
        if self.entries[left] > self.entries[right]:
            left, right = right, left
        left_scope, right_scope = self.scopes[left], self.scopes[right]
        shared: list[int] = []
        summed: list[int] = []
        columns = []
        for variable in right_scope:
            if variable not in left_scope:
                columns.append(variable)
            else:
                self._holders[variable] -= 1
                (summed if self._holders[variable] == 1 else shared).append(variable)
        rows = [variable for variable in left_scope if variable not in right_scope]
        self.steps.append(Step(left, right, (*shared,), (*rows,), (*summed,), (*columns,)))
        self.scopes.append((*shared, *rows, *columns))
        self.entries.append(table_size(self.scopes[-1], self._sizes))
        return len(self.scopes) - 1


class Regrouping:
    """A forest in which each table that is not a leaf is the product of a pair of others.

    An elimination order keeps cliques small, but time goes mostly to writing and rearranging the
    tables between them. Around each costly product, a few tables are paired again by trying every
    way (the subtree reconfiguration of Gray and Kourtis 2021).
    """

    def __init__(
        self, scopes: Sequence[tuple[int, ...]], pairs: dict[int, Pair], sizes: Mapping[int, int]
    ) -> None:
        self._scopes, self._pairs, self._sizes = list(map(frozenset, scopes)), pairs, sizes
        self._costs = {table: self._cost(table) for table in pairs}

    def improve(self) -> None:
        parents = {child: table for table, pair in self._pairs.items() for child in pair}
        costly = [table for table, cost in self._costs.items() if cost > _WORTH_TRYING]
        waiting = {*costly, *(parents[table] for table in costly if table in parents)}
        for _ in range(_MOST_ATTEMPTS):
            if not waiting:
                return
            top = max(waiting, key=self._local_cost)
            waiting.remove(top)
            changed = self._regroup(top)
            parents.update((child, table) for table in changed for child in self._pairs[table])
            if changed:
                nearby = [*changed, parents.get(top, top)]
                waiting.update(t for t in nearby if self._local_cost(t) > _WORTH_TRYING)

    def products(self, root: int) -> Iterator[tuple[int, Pair]]:
        """Each table under `root` with its pair, in an order in which they can be made."""
        tables = [root]
        for table in tables:
            tables += self._pairs.get(table, ())
        return ((table, self._pairs[table]) for table in reversed(tables) if table in self._pairs)

    def _size(self, variables: frozenset[int]) -> int:
        return math.prod(map(self._sizes.__getitem__, variables))

    def _cost(self, table: int) -> float:
        left, right = self._pairs[table]
        multiplications = self._size(self._scopes[left] | self._scopes[right])
        return multiplications + _COST_PER_ENTRY * self._size(self._scopes[table])

    def _local_cost(self, table: int) -> float:
        return sum(self._costs.get(each, 0) for each in (table, *self._pairs[table]))

    def _regroup(self, top: int) -> list[int]:
        """Take `top` apart and put it together in the cheapest way. Returns what was remade."""
        inner, pieces = [top], list(self._pairs[top])
        while len(pieces) < _PIECES:
            costliest = max(pieces, key=lambda table: self._costs.get(table, 0))
            if costliest not in self._pairs:
                break
            inner.append(costliest)
            pieces.remove(costliest)
            pieces += self._pairs[costliest]
        scopes = _scopes_of_subsets([self._scopes[piece] for piece in pieces], self._scopes[top])
        cost, halves = self._cheapest_halves(scopes)
        if cost > 0.99 * sum(self._costs[table] for table in inner):
            return []
        numbers = iter(inner)

        def build(subset: int) -> int:
            if subset not in halves:
                return pieces[subset.bit_length() - 1]
            table = next(numbers)
            self._scopes[table] = scopes[subset]
            self._pairs[table] = build(halves[subset]), build(subset - halves[subset])
            self._costs[table] = self._cost(table)
            return table

        build(len(scopes) - 1)
        return inner

    def _cheapest_halves(self, scopes: list[frozenset[int]]) -> tuple[float, dict[int, int]]:
        """The least cost of the whole, and how to split each subset (a bit a piece) for it."""
        costs, halves = [0.0] * len(scopes), {}
        for subset in range(len(scopes)):
            if subset.bit_count() < 2:
                continue
            entries, best = self._size(scopes[subset]), math.inf
            for half in _halves(subset):
                below = costs[half] + costs[subset - half]
                if below + entries < best:
                    total = below + self._size(scopes[half] | scopes[subset - half])
                    if total < best:
                        best, halves[subset] = total, half
            costs[subset] = best + _COST_PER_ENTRY * entries
        return costs[-1], halves


def _scopes_of_subsets(pieces: list[frozenset[int]], kept: frozenset[int]) -> list[frozenset[int]]:
    """The product of some pieces keeps the variables that the others, or the result, still need."""
    unions = [frozenset[int]()]
    for piece in pieces:
        unions += [union | piece for union in unions]
    return [own & (others | kept) for own, others in zip(unions, reversed(unions), strict=True)]


@cache
def _halves(subset: int) -> list[int]:
    """One side of every way to cut a set of bits in two."""
    return [half for half in range(1, subset) if half & subset == half and half < subset - half]
