"""The search for an elimination order, which decides the cost of exact inference."""

import heapq
import math
import random
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from topictool.bn.graph import moral_graph

# Work is counted in table entries, not by the clock, so that a plan is the same on every run.
_WORK_PER_VARIABLE = 3000
_WORK_PER_EDGE = 400
_MOST_WORK = 5e8
HOPELESS = 1e14  # no search will bring such a cost within reach
_ABSURD = 1e30  # past this an order is not worth finishing: the rest is taken as one clique
_RULES = 5
_WIDEST = 40  # past this many variables a table is out of reach, and its size is not worked out

type Graph = dict[int, set[int]]


class Order(NamedTuple):
    cliques: list[tuple[int, ...]]  # each variable in turn, then its neighbours at that moment
    cost: float  # entries in all the cliques' tables


def find_order(
    scopes: Iterable[Collection[int]], sizes: Mapping[int, int], patience: float
) -> Order:
    """Try greedy orders until the search has cost `patience` times the best order's work."""
    graph = moral_graph(scopes)
    easy = _remove_simplicial(graph, sizes)
    if min((table_size(around, sizes) for around in graph.values()), default=0) > _ABSURD:
        return Order([*easy.cliques, tuple(graph)], table_size(graph, sizes))
    best, work = Order([], math.inf), 0
    for trial, heuristic in enumerate(_heuristics(graph, sizes), 1):
        elimination = _FillCounting(graph, sizes, heuristic)
        best = elimination.run(best.cost) or best
        work += elimination.work
        is_hopeless = trial >= _RULES and best.cost > HOPELESS
        if is_hopeless or work >= min(patience * best.cost, _MOST_WORK):
            break
    return Order(easy.cliques + best.cliques, easy.cost + best.cost)


def table_size(scope: Iterable[int], sizes: Mapping[int, int]) -> float:
    """A float that stops at 1e300, as a hopeless clique can be larger still."""
    return float(min(math.prod(map(sizes.__getitem__, scope)), 1e300))


def _remove_simplicial(graph: Graph, sizes: Mapping[int, int]) -> Order:
    """Eliminate variables whose neighbours are all linked, which never harms an order."""
    cliques, pending = [], list(graph)
    while pending:
        variable = pending.pop()
        neighbours = graph.get(variable)
        if neighbours is not None and all(
            len(graph[other]) >= len(neighbours)
            and len(neighbours & graph[other]) == len(neighbours) - 1
            for other in neighbours
        ):
            cliques.append((variable, *graph.pop(variable)))
            for other in neighbours:
                graph[other].remove(variable)
            pending += neighbours
    return Order(cliques, sum(table_size(clique, sizes) for clique in cliques))


class _Heuristic(NamedTuple):
    weights: Mapping[int, int]
    # The lowest goes first. It is given a variable, the weight of the edges that eliminating it
    # would add (each the product of its ends' weights), and the weight of its neighbours.
    score: Callable[[int, int, int], float]


def _heuristics(graph: Graph, sizes: Mapping[int, int]) -> Iterator[_Heuristic]:
    """No one rule wins everywhere: take each in turn, then again and again with noise."""
    ones = dict.fromkeys(graph, 1)
    bits = {variable: round(16 * math.log2(sizes[variable])) for variable in graph}
    rng = random.Random(0)
    noise = dict.fromkeys(graph, 1.0)
    for round_number in count():
        yield _Heuristic(sizes, lambda v, fill, around: fill * noise[v])
        yield _Heuristic(ones, lambda v, fill, around: fill * noise[v])
        yield _Heuristic(bits, lambda v, fill, around: fill * noise[v] / (around + 1))
        yield _Heuristic(bits, lambda v, fill, around: fill and around + 32 * noise[v])
        if not round_number:
            sweep = _sweep(graph)
            yield _Heuristic(ones, lambda v, fill, around: fill and sweep[v])  # noqa: B023
        noise.update((variable, rng.uniform(1, 1.6)) for variable in graph)


def _sweep(graph: Graph) -> dict[int, int]:
    """Ranks from one end of the graph to the other, for grids, where greedy rules do badly."""
    ranks: dict[int, int] = {}
    for start in sorted(graph, key=lambda variable: len(graph[variable])):
        reached = [start]
        for variable in reached:
            if variable not in ranks:
                ranks[variable] = len(ranks) + 1
                reached += sorted(graph[variable])
    return ranks


class EliminationGraph:
    """A graph from which a greedy search takes variables one by one."""

    def __init__(self, neighbours: Graph, sizes: Mapping[int, int] | Sequence[int]) -> None:
        self.neighbours, self._size = neighbours, sizes.__getitem__
        self._changed = set(neighbours)  # those whose scores are out of date

    def cheapest_first(self, score: Callable[[int], Any]) -> Iterator[int]:
        """Yield the variable of lowest score; remove it or a neighbour before asking again.

        A variable whose score is None waits until a neighbour has been removed.
        """
        scores: dict[int, Any] = {}
        heap: list[tuple[Any, int]] = []
        while self.neighbours:
            for variable in self._changed:
                if (value := score(variable)) is not None:
                    scores[variable] = value
                    heapq.heappush(heap, (value, variable))
            self._changed.clear()
            value, variable = heapq.heappop(heap)
            if variable in self.neighbours and value == scores[variable]:
                yield variable

    def cells(self, variable: int) -> int:
        """The size of the table that eliminating the variable now would make."""
        around = self.neighbours[variable]
        if len(around) >= _WIDEST:
            return (len(around) + 1) << _WIDEST
        return math.prod(map(self._size, around), start=self._size(variable))

    def eliminate(self, variable: int) -> None:
        """Link its neighbours, unless no table could ever hold them all, and remove it."""
        if len(around := self.neighbours[variable]) < _WIDEST:
            for other in around:
                self.neighbours[other] |= around - {other}
        self.remove(variable)

    def remove(self, variable: int) -> None:
        around = self.neighbours.pop(variable)
        for other in around:
            self.neighbours[other].remove(variable)
        self._changed |= around
        self._changed.discard(variable)


class _FillCounting(EliminationGraph):
    """One run of a heuristic. Fill-in is kept up to date edge by edge, never counted afresh."""

    def __init__(self, graph: Graph, sizes: Mapping[int, int], heuristic: _Heuristic) -> None:
        super().__init__({variable: set() for variable in graph}, sizes)
        self._sizes, (self._weights, self._score) = sizes, heuristic
        self._fill, self._around = dict.fromkeys(graph, 0), dict.fromkeys(graph, 0)
        self.work = 1
        for variable, neighbours in graph.items():
            for other in neighbours - self.neighbours[variable]:
                self._link(variable, other)

    def run(self, cost_to_beat: float) -> Order | None:
        fill, around, score = self._fill, self._around, self._score
        cliques, cost = [], 0.0
        for variable in self.cheapest_first(lambda v: score(v, fill[v], around[v])):
            cliques.append((variable, *self.neighbours[variable]))
            cost += table_size(cliques[-1], self._sizes)
            if cost >= cost_to_beat:
                return None
            if cost > _ABSURD:
                return Order([*cliques[:-1], tuple(self.neighbours)], cost)
            self.eliminate(variable)
        return Order(cliques, cost)

    def eliminate(self, variable: int) -> None:
        graph, around, weight = self.neighbours, self._around, self._weights[variable]
        neighbours = graph[variable]
        if self._fill[variable]:
            for first in neighbours:
                for second in neighbours - graph[first] - {first}:
                    self._changed |= self._link(first, second)
        for other in neighbours:
            around[other] -= weight
            self._fill[other] -= weight * (around[other] + self._weights[other] - around[variable])
        self.remove(variable)
        self.work += _WORK_PER_VARIABLE

    def _link(self, first: int, second: int) -> set[int]:
        """Add an edge, and return the common neighbours of its ends."""
        graph, fill, around, weights = self.neighbours, self._fill, self._around, self._weights
        common, common_weight = graph[first] & graph[second], 0
        first_weight, second_weight = weights[first], weights[second]
        for other in common:
            common_weight += weights[other]
            fill[other] -= first_weight * second_weight
        fill[first] += second_weight * (around[first] - common_weight)
        fill[second] += first_weight * (around[second] - common_weight)
        around[first] += second_weight
        around[second] += first_weight
        graph[first].add(second)
        graph[second].add(first)
        self.work += _WORK_PER_EDGE + 20 * len(common)
        return common
