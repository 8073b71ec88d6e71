"""Orders of elimination under the constraints that samplers add."""

import heapq
import math
from collections import Counter
from collections.abc import Collection

import numpy as np

from topictool.bn.approximate.problem import Problem
from topictool.bn.graph import neighbourhoods

_WIDEST = 40  # past this many variables a table is out of reach, and its cost is not worked out


def cover(
    problem: Problem, region: Collection[int], most_cells: int, rng: np.random.Generator
) -> list[list[int]]:
    """Overlapping blocks that between them hold every variable of `region`.

    Each is an order in which its variables are cheap to eliminate once all others are fixed.
    """
    unplaced, blocks = set(region), []
    while unplaced:
        blocks.append(_block(_Graph(problem, region), most_cells, rng, unplaced))
        unplaced.difference_update(blocks[-1])
    return blocks


def children_first(problem: Problem) -> list[int]:
    """An order of the core with small tables, in which no variable comes before a child."""
    network, core = problem.question.network, set(problem.core)
    graph = _Graph(problem, problem.core)
    children_left = Counter(parent for variable in core for parent in network.parents(variable))
    queue = sorted((graph.cells(v), v) for v in core if not children_left[v])
    order = []
    while queue:
        cells, variable = heapq.heappop(queue)
        if variable not in graph.scopes or cells != graph.cells(variable):
            continue
        order.append(variable)
        children_left.subtract(network.parents(variable))
        graph.join(variable)
        for other in graph.remove(variable):
            if not children_left[other]:
                heapq.heappush(queue, (graph.cells(other), other))
    return order


def _block(
    graph: _Graph, most_cells: int, rng: np.random.Generator, favoured: Collection[int]
) -> list[int]:
    """Eliminate the cheapest variable; when even that is too dear, fix a much connected one."""
    luck = dict(zip(graph.scopes, rng.random(len(graph.scopes)).tolist(), strict=True))

    def entry(variable: int) -> tuple[int, float, int]:
        return graph.cells(variable), luck[variable], variable

    def dispensability(variable: int) -> tuple[bool, float]:
        return variable not in favoured, len(graph.scopes[variable]) * (1 + luck[variable])

    queue = sorted(map(entry, graph.scopes))
    order = []
    while queue:
        cells, _, variable = heapq.heappop(queue)
        if variable not in graph.scopes or cells != graph.cells(variable):
            continue
        if cells <= most_cells or len(graph.scopes[variable]) == 1:
            order.append(variable)
            graph.join(variable)
        else:
            variable = max(graph.scopes[variable], key=dispensability)
        for other in graph.remove(variable):
            heapq.heappush(queue, entry(other))
    return order


class _Graph:
    """For each variable, the scope of the table that eliminating it now would make."""

    def __init__(self, problem: Problem, region: Collection[int]) -> None:
        self._state_counts = problem.state_counts
        inside = set(region)
        scopes = ([v for v in scope if v in inside] for scope, _ in problem.log_factors)
        around = neighbourhoods(scopes)
        self.scopes = {variable: around[variable] for variable in region}

    def cells(self, variable: int) -> int:
        scope = self.scopes[variable]
        if len(scope) > _WIDEST:
            return len(scope) << _WIDEST
        return math.prod(map(self._state_counts.__getitem__, scope))

    def join(self, variable: int) -> None:
        """Link the variable's neighbours, unless no table could ever hold them all."""
        scope = self.scopes[variable]
        if len(scope) <= _WIDEST:
            for other in scope:
                self.scopes[other] |= scope

    def remove(self, variable: int) -> set[int]:
        """Take the variable out, and return those that were its neighbours."""
        neighbours = self.scopes.pop(variable) - {variable}
        for other in neighbours:
            self.scopes[other].remove(variable)
        return neighbours
