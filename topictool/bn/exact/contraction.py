"""Turning an elimination order into a tree of matrix products, from shapes alone.

Tables are multiplied two at a time and each variable is summed out in the product that last needs
it, so the table of a whole clique is seldom made.
"""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from topictool.bn.exact.ordering import table_size
from topictool.bn.exact.regrouping import Regrouping, is_worth_regrouping

CASE = -1  # the axis along which a batch of cases lies: a variable that is never summed out
type Scope = tuple[int, ...]

_PARTNERS_TRIED = 6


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
        if is_worth_regrouping(max(self.entries, default=0)):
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
