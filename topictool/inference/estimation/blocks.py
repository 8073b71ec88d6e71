"""Choosing blocks: sets of variables that are cheap to sample exactly once the rest are fixed."""

import heapq
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from topictool.inference.estimation.problem import Problem

_FEWEST_BLOCKS = 4
_MOST_BLOCKS_FOR_COUPLING = 12
_TIGHT_LOG_RATIO = 4.0  # a table whose entries differ more than this ties its variables together


class Block(NamedTuple):
    order: list[int]  # of elimination
    cells: int  # in all the tables that the elimination makes


def cover(problem: Problem, most_cells: int, rng: np.random.Generator) -> list[Block]:
    """Overlapping blocks that hold every core variable, and tightly coupled ones together."""
    unplaced = set(problem.core)
    tight = [
        set(scope)
        for scope, table in problem.log_factors
        if table.size <= most_cells and np.ptp(table) > _TIGHT_LOG_RATIO
    ]
    blocks: list[Block] = []
    while unplaced or tight or len(blocks) < _FEWEST_BLOCKS:
        blocks.append(largest_block(problem, most_cells, rng, unplaced or set().union(*tight)))
        members = set(blocks[-1].order)
        unplaced -= members
        patient = len(blocks) < _MOST_BLOCKS_FOR_COUPLING
        tight = [scope for scope in tight if patient and not scope <= members]
    return blocks


def largest_block(
    problem: Problem, most_cells: int, rng: np.random.Generator, favoured: Collection[int] = ()
) -> Block:
    """Eliminate the cheapest variable; when even that is too dear, fix a much connected one."""
    neighbours: dict[int, set[int]] = {variable: set() for variable in problem.core}
    for scope, _ in problem.log_factors:
        for variable in scope:
            neighbours[variable].update(scope)  # itself too, so that each set is a table's scope
    luck = rng.random(len(problem.state_counts)).tolist()

    def entry(variable: int) -> tuple[int, float, int]:
        return _cells(neighbours[variable], problem.state_counts), luck[variable], variable

    def dispensability(variable: int) -> tuple[bool, float]:
        return variable not in favoured, len(neighbours[variable]) * (1 + luck[variable])

    queue = sorted(map(entry, neighbours))
    order, total_cells = [], 0
    while queue:
        cells, _, variable = cheapest = heapq.heappop(queue)
        if variable not in neighbours or cheapest != entry(variable):
            continue
        scope = neighbours[variable]
        if cells <= most_cells or len(scope) == 1:
            order.append(variable)
            total_cells += cells
            leaving = variable
            for other in scope:
                neighbours[other] |= scope
        else:
            leaving = max(scope, key=dispensability)
        for other in neighbours.pop(leaving) - {leaving}:
            neighbours[other].remove(leaving)
            heapq.heappush(queue, entry(other))
    return Block(order, total_cells)


def _cells(scope: set[int], state_counts: Sequence[int]) -> int:
    # A hub is far too dear whatever its exact cost, which would take time to find at every step.
    if len(scope) > 64:
        return 2**64 + len(scope)
    return math.prod(map(state_counts.__getitem__, scope))
