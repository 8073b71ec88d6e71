"""Counts kept apart for independent streams of samples, whose spread gives the errors."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap

import numpy as np

from topictool.bn.approximate.problem import Problem
from topictool.bn.exact.plan import usable_memory
from topictool.bn.question import Marginals
from topictool.bn.sampling import cell_numbers
from topictool.core.arrays import Floats, Ints
from topictool.core.errors import InputError, in_bytes

STREAMS = 128
TARGET_ERROR = 0.002
MOST_JOINT_CELLS = 100_000

_BYTES_A_CELL = 8 * 8 * STREAMS  # up to eight arrays of counts are held at once


class Tally:
    """The layout of counts (cells, streams): the tables asked for, then the `watched` variables."""

    def __init__(self, problem: Problem, watched: Sequence[int] = ()) -> None:
        targets, asked = problem.question.targets, problem.question.scopes
        self.scopes = list(dict.fromkeys([*asked, *((variable,) for variable in watched)]))
        self._problem, self._asked = problem, asked
        self._shapes = {scope: [problem.state_counts[v] for v in scope] for scope in self.scopes}
        sizes = list(map(math.prod, self._shapes.values()))
        all_counts = problem.question.network.state_counts
        if problem.question.joint and math.prod(all_counts[v] for v in targets) > MOST_JOINT_CELLS:
            raise InputError(
                f"A sampler cannot estimate a joint of more than {MOST_JOINT_CELLS:,} rows; "
                "name fewer variables."
            )
        if (needed := _BYTES_A_CELL * sum(sizes)) > usable_memory():
            raise InputError(
                f"A sampler needs about {in_bytes(needed)} of memory to count {sum(sizes):,} "
                "states; name fewer variables, or use --method belief-propagation."
            )
        self.bounds = [0, *accumulate(sizes)]
        self._cells = dict(zip(self.scopes, starmap(slice, pairwise(self.bounds)), strict=True))

    def empty(self) -> Floats:
        """No counts yet. The last row holds each stream's total."""
        return np.zeros((self.bounds[-1] + 1, STREAMS))

    def count(self, states: Ints, weights: Floats | None = None) -> Floats:
        """Count `states` (variables, cases), whose cases are dealt to the streams in turn."""
        streams = np.arange(states.shape[1]) % STREAMS
        counts = []
        for scope, shape in self._shapes.items():
            bins = cell_numbers(states, scope, shape) * STREAMS + streams
            counts.append(np.bincount(bins, weights, math.prod(shape) * STREAMS))
        counts.append(np.bincount(streams, weights, STREAMS))
        return np.concatenate(counts, dtype=float).reshape(-1, STREAMS)

    def largest_error(self, counts: Floats) -> float:
        _, variances = estimate(counts)
        return math.sqrt(max((variances[self._cells[s]].max() for s in self._asked), default=0.0))

    def marginals(self, method: str, counts: Floats, effective_samples: float) -> Marginals:
        probabilities, variances = estimate(counts)
        # Two errors reach the far end of Wilson's interval, so a state drawn seldom or never is not
        # given an error near zero.
        all_errors = 1 / effective_samples + np.sqrt(variances + 1 / effective_samples**2)
        tables, errors = [], []
        for scope in self._asked:
            cells, shape = self._cells[scope], self._shapes[scope]
            own_errors = all_errors[cells] * (math.prod(shape) > 1)
            tables.append(self._problem.over_all_states(scope, probabilities[cells].reshape(shape)))
            errors.append(self._problem.over_all_states(scope, own_errors.reshape(shape)))
        return Marginals(method, tuple(tables), tuple(errors))


def estimate(counts: Floats) -> tuple[Floats, Floats]:
    """Each cell's share of the total, and the variance of that ratio by the delta method."""
    cells, totals = counts[:-1], counts[-1]
    probabilities = cells.sum(axis=1) / totals.sum()
    residuals = (cells - np.outer(probabilities, totals)) / totals.sum()
    return probabilities, (residuals**2).sum(axis=1) * STREAMS / (STREAMS - 1)


def batch_cases(problem: Problem) -> int:
    """How many cases to hold at once: enough to hide NumPy's cost per call, within 64 MB."""
    return min(128, max(8, 2**24 // STREAMS // len(problem.state_counts))) * STREAMS
