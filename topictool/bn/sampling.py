"""Drawing a variable from its table, for many cases at once."""

from collections.abc import Iterable, Sequence

import numpy as np

from topictool.bn.model import Factor
from topictool.core.arrays import Ints


class Conditional:
    """Draws the last variable of a factor's scope, given the others. Rows need not sum to one."""

    def __init__(self, factor: Factor) -> None:
        *self._context, self._variable = factor.scope
        *self._context_shape, state_count = factor.table.shape
        running = factor.table.reshape(-1, state_count).cumsum(axis=1)
        totals = running[:, -1:]
        # Rows are padded to a power of two, so that every case takes the same bisection steps.
        self._depth = (state_count - 1).bit_length()
        thresholds = np.ones((len(running), 1 << self._depth))
        np.divide(running, totals, out=thresholds[:, :state_count], where=totals > 0)
        self._thresholds = thresholds.ravel()

    def draw(self, states: Ints, rng: np.random.Generator) -> None:
        """Fill in this variable's row of `states` (variables, cases)."""
        position = cell_numbers(states, self._context, self._context_shape)
        uniforms = rng.random(states.shape[1])
        for level in reversed(range(self._depth)):
            position *= 2
            midpoints = self._thresholds[(1 << level) - 1 :]
            position += uniforms >= midpoints.take(position << level if level else position)
        np.bitwise_and(position, (1 << self._depth) - 1, out=states[self._variable])


def cell_numbers(states: Ints, scope: Iterable[int], shape: Sequence[int]) -> Ints:
    """Where each case of `states` (variables, cases) falls in a flattened table over `scope`."""
    cells = np.zeros(states.shape[1], np.int32)
    for variable, state_count in zip(scope, shape, strict=True):
        cells *= state_count
        cells += states[variable]
    return cells
