"""Improving the costly parts of a tree of products by pairing their tables in the best way.

An elimination order keeps cliques small, but time goes mostly to writing and rearranging the
tables between them. Around each costly product, a few tables are paired again by trying every way
(the subtree reconfiguration of Gray and Kourtis 2021).
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

# Costs are in multiplications inside BLAS.
_COST_PER_ENTRY = 25
_WORTH_TRYING = 3e6  # about what one attempt costs
_PIECES = 6
_MOST_ATTEMPTS = 400

type Pair = tuple[int, int]


def is_worth_regrouping(entries: float) -> bool:
    return entries * _COST_PER_ENTRY > _WORTH_TRYING


class Regrouping:
    """A forest in which each table that is not a leaf is the product of a pair of others."""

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
