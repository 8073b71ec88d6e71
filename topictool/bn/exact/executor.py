"""The one executor of exact inference, for one case or a batch, for sums or maxima.

The pass up the tree gives the probability of the evidence. The pass down gives its derivative with
respect to each table, and a table times that derivative is the joint of the table's variables with
the evidence (Darwiche 2003). These are the two passes of a junction tree's calibration.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from topictool.bn.exact import arithmetic
from topictool.bn.exact.arithmetic import Table
from topictool.bn.exact.contraction import CASE, Scope, Step, Tree
from topictool.core.arrays import Floats

type Groups = tuple[Scope, Scope, Scope]  # the variables along each axis of a stack of matrices

# A call to BLAS for each of many tiny matrices costs more than one loop across all of them.
_MANY_MATRICES = 32
_TINY_PRODUCT = 128


class _Named(NamedTuple):
    scope: Scope
    table: Table


class _Operands(NamedTuple):
    left: Table
    right: Table
    interleaved: bool


class Propagation:
    """The upward pass, which is made at once, and what can be read from it.

    `leaves` are the tree's first tables; its other leaves hold ones. Only the steps that make the
    tables in `retained` can be gone down again.
    """

    def __init__(
        self,
        tree: Tree,
        leaves: Sequence[Floats],
        sizes: Mapping[int, int],
        retained: set[int],
        product: Callable[[Table, Table, bool], Table] = arithmetic.sum_product,
    ) -> None:
        self._tree, self._size = tree, sizes.__getitem__
        self._operands: dict[int, _Operands] = {}
        self.log_total: Floats = np.zeros(sizes[CASE])  # for each case
        tables = arithmetic.measured(leaves)
        tables += map(self._ones, tree.scopes[len(leaves) : tree.n_leaves])
        live = dict(enumerate(map(_Named, tree.scopes, tables, strict=False)))
        for index, step in enumerate(tree.steps, tree.n_leaves):
            operands = self._operands_of(step, live)
            if index in retained:
                self._operands[index] = operands
            groups = step.shared, step.rows, step.columns
            result = self._unstacked(product(*operands), groups, operands.interleaved)
            if product is arithmetic.sum_product and arithmetic.is_wide(result.table):
                result, log_scale = _rescaled(result)
                self.log_total += log_scale
            live[index] = result
        for root in live.values():
            self.log_total += root.table.logs()

    def beliefs(self, wanted: set[int]) -> Iterator[tuple[int, Scope, Floats]]:
        """Yield each wanted table's number, scope and posterior, up to a factor for each case."""
        tree = self._tree
        roots = (root for root in tree.roots if root in self._operands)
        slopes = {root: _Named(tree.scopes[root], self._ones(tree.scopes[root])) for root in roots}
        while self._operands:
            index, (left, right, interleaved) = self._operands.popitem()
            left_index, right_index, shared, rows, summed, columns = self._step(index)
            slope = self._stacked(slopes.pop(index), (shared, rows, columns), interleaved)
            for child, own, groups, factors in (
                (left_index, left, (shared, rows, summed), (slope, right.transposed())),
                (right_index, right, (shared, summed, columns), (left.transposed(), slope)),
            ):
                if child not in wanted and child not in self._operands:
                    continue
                product = arithmetic.sum_product(*factors, interleaved)
                result = self._unstacked(product, groups, interleaved)
                if arithmetic.is_wide(result.table):
                    result, _ = _rescaled(result)
                if child in self._operands:
                    slopes[child] = result
                if child in wanted:
                    pair = self._unstacked(own, groups, interleaved).table, result.table
                    axes = _variable_axes(result.scope)
                    yield child, result.scope, arithmetic.proportional_product(*pair, axes)

    def best_states(self) -> dict[int, int]:
        """After a pass of maxima for one case, the states that gave the largest term."""
        states: dict[int, int] = {}
        for index, (left, right, _) in reversed(self._operands.items()):
            step = self._step(index)
            matrix, row, column = (
                self._position(group, states) for group in (step.shared, step.rows, step.columns)
            )
            terms = Table(left.values[matrix, row], left.span).logs()
            best = int((terms + Table(right.values[matrix, :, column], right.span).logs()).argmax())
            for variable in reversed(step.summed):
                best, states[variable] = divmod(best, self._size(variable))
        return states

    def _position(self, group: Scope, states: Mapping[int, int]) -> int:
        position = 0
        for variable in group:
            position = position * self._size(variable) + states[variable]
        return position

    def _step(self, index: int) -> Step:
        return self._tree.steps[index - self._tree.n_leaves]

    def _ones(self, scope: Scope) -> Table:
        return Table(np.ones([*map(self._size, scope)]), 0.0)

    def _operands_of(self, step: Step, live: dict[int, _Named]) -> _Operands:
        left, right, shared, rows, summed, columns = step
        interleaved = (
            math.prod(map(self._size, shared)) >= _MANY_MATRICES
            and math.prod(map(self._size, rows + summed + columns)) <= _TINY_PRODUCT
        )
        return _Operands(
            self._stacked(live.pop(left), (shared, rows, summed), interleaved),
            self._stacked(live.pop(right), (shared, summed, columns), interleaved),
            interleaved,
        )

    def _stacked(self, named: _Named, groups: Groups, interleaved: bool) -> Table:
        """Rearrange a table as a stack of matrices."""
        scope, (values, span) = named
        first, second, third = (*groups[1:], groups[0]) if interleaved else groups
        values = values.transpose([*map(scope.index, first + second + third)])
        shape = math.prod(map(self._size, first)), math.prod(map(self._size, second)), -1
        if interleaved:
            return Table(np.ascontiguousarray(values).reshape(shape).transpose(2, 0, 1), span)
        stack = values.reshape(shape)
        suits_blas = stack.itemsize in stack.strides[1:]
        return Table(stack if suits_blas else np.ascontiguousarray(stack), span)

    def _unstacked(self, stack: Table, groups: Groups, interleaved: bool) -> _Named:
        shared, rows, columns = groups
        scope = rows + columns + shared if interleaved else shared + rows + columns
        values = stack.values.transpose(1, 2, 0) if interleaved else stack.values
        return _Named(scope, Table(values.reshape([*map(self._size, scope)]), stack.span))


def _variable_axes(scope: Scope) -> tuple[int, ...]:
    return tuple(axis for axis, variable in enumerate(scope) if variable != CASE)


def _rescaled(named: _Named) -> tuple[_Named, Floats]:
    table, log_scale = arithmetic.rescaled(named.table, _variable_axes(named.scope))
    return _Named(named.scope, table), log_scale
