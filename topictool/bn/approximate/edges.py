"""The factor graph as arrays, so that one NumPy call serves every edge of the same shape."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from topictool.bn.approximate.problem import Problem
from topictool.bn.model import Factor
from topictool.bn.question import Question
from topictool.core.arrays import Floats, Longs
from topictool.core.errors import InputError


class Edge(NamedTuple):
    """A factor as one of its variables sees it."""

    factor: Factor
    axis: int
    starts: Sequence[int]  # for each axis, where its states begin in some flat vector


class Bundle(NamedTuple):
    """Edges stacked along a last axis, each with the axis of its own variable first."""

    tables: Floats  # (states of the variable, states of each other..., edges)
    places: list[Longs]  # for each axis, (states, edges) places in the flat vector


def bundled(edges: Iterable[Edge]) -> list[Bundle]:
    alike = defaultdict(list)
    for (_, table), axis, starts in edges:
        others = sorted(set(range(table.ndim)) - {axis}, key=table.shape.__getitem__)
        turned = table.transpose(axis, *others)
        alike[turned.shape].append((turned, [starts[place] for place in (axis, *others)]))
    bundles = []
    for shape, members in alike.items():
        tables, all_starts = zip(*members, strict=True)
        by_axis = zip(shape, np.transpose(all_starts), strict=True)
        places = [np.add.outer(np.arange(length), starts) for length, starts in by_axis]
        bundles.append(Bundle(np.stack(tables, axis=-1), places))
    return bundles


class StateVector:
    """The layout of a flat vector with an entry for each state of each variable."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._counts = problem, problem.state_counts
        *self.starts, self.size = [0, *accumulate(self._counts)]
        self._owners = np.repeat(np.arange(len(self._counts)), self._counts)

    def of(self, vector: Floats, variable: int) -> Floats:
        return vector[self.starts[variable] : self.starts[variable] + self._counts[variable]]

    def tables(self, vector: Floats) -> tuple[Floats, ...]:
        """The part for each target, over all of its states."""
        targets = self._problem.question.targets
        return tuple(self._problem.over_all_states([v], self.of(vector, v)) for v in targets)

    def distributions(self, logs: Floats) -> Floats:
        """Each variable's probabilities, from logarithms known up to a constant."""
        weights = np.exp(logs - np.maximum.reduceat(logs, self.starts)[self._owners])
        return np.asarray(weights / np.add.reduceat(weights, self.starts)[self._owners])


def refuse_joint(question: Question, method: str) -> None:
    if question.joint and len(question.targets) > 1:
        raise InputError(
            f"--method {method} gives each variable's marginal, not a joint; "
            "drop --joint, or use --method gibbs."
        )
