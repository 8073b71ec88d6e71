"""The one executor of exact inference, for one case or a batch, for sums or maxima.

The pass up the tree gives the probability of the evidence. The pass down gives its derivative with
respect to each table, and a table times that derivative is the joint of the table's variables with
the evidence (Darwiche 2003). These are the two passes of a junction tree's calibration.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from topictool.bn.exact.contraction import CASE, Scope, Step, Tree
from topictool.core.arrays import Floats, Longs

_WIDEST = 330.0  # twice this, and the log of any number of terms, stays within a float's 708
LOGS = math.inf
_BLOCK = 1 << 16

type Groups = tuple[Scope, Scope, Scope]  # the variables along each axis of a stack of matrices

# A call to BLAS for each of many tiny matrices costs more than one loop across all of them.
_MANY_MATRICES = 32
_TINY_PRODUCT = 128


class Potential(NamedTuple):
    """A non-negative table whose products can neither underflow nor overflow.

    It carries a bound on how far its non-zero entries lie from 1. Bounds add under multiplication,
    so most products need no look at the numbers. When a bound grows too large the table is
    rescaled, and if its entries really are that far apart it is held as logarithms until they meet
    again. Rescaling alone would lose a state that later findings make the likely one.
    """

    values: Floats
    span: float  # no non-zero entry has |log| above this; LOGS when `values` are logarithms

    def logs(self) -> Floats:
        if self.span == LOGS:
            return self.values
        with np.errstate(divide="ignore"):
            return np.log(self.values)

    def transposed(self) -> Potential:
        return Potential(self.values.swapaxes(1, 2), self.span)


def measured(arrays: Sequence[Floats]) -> list[Potential]:
    """Find the span of many small arrays in a few calls."""
    if not arrays:
        return []
    flat = np.concatenate(arrays, axis=None)
    flat += flat == 0
    starts = np.cumsum([0] + [array.size for array in arrays[:-1]])
    lowest, highest = np.minimum.reduceat(flat, starts), np.maximum.reduceat(flat, starts)
    tables = map(
        Potential, arrays, np.maximum(-np.log(lowest), np.log(highest)).tolist(), strict=True
    )
    return [table if table.span <= _WIDEST else Potential(table.logs(), LOGS) for table in tables]


def sum_product(left: Potential, right: Potential, interleaved: bool) -> Potential:
    """Multiply two stacks of matrices. `interleaved` stacks lie with their first axis innermost."""
    n_terms = left.values.shape[2]
    span = left.span + right.span + math.log(n_terms)
    if span == LOGS:
        return _log_product(left.logs(), right.logs(), np.logaddexp)
    if n_terms == 1:
        return Potential(left.values * right.values, span)
    if interleaved:
        return Potential(np.einsum("bik,bkj->bij", left.values, right.values), span)
    return Potential(left.values @ right.values, span)


def max_product(left: Potential, right: Potential, interleaved: bool) -> Potential:
    """As `sum_product`, but keeping the largest term of each sum."""
    return _log_product(left.logs(), right.logs(), np.maximum)


def _log_product(left: Floats, right: Floats, combine: np.ufunc) -> Potential:
    n_terms = left.shape[2]
    block = max(1, _BLOCK // (left.size // n_terms * right.shape[2]))
    left, right = left.transpose(2, 0, 1)[..., None], right.transpose(1, 0, 2)[:, :, None]
    total = None
    for start in range(0, n_terms, block):
        terms = left[start : start + block] + right[start : start + block]
        part = terms[0] if len(terms) == 1 else combine.reduce(terms)
        total = part if total is None else combine(total, part, out=total)
    assert total is not None
    return Potential(total, LOGS)


def is_wide(table: Potential) -> bool:
    return table.span > _WIDEST


def rescaled(table: Potential, axes: tuple[int, ...]) -> tuple[Potential, Floats]:
    """Centre the entries on 1 over `axes`. Also returns the log of what was divided out."""
    values, in_logs = table.values, table.span == LOGS
    present = values > (-np.inf if in_logs else 0)
    highest = values.max(axes, keepdims=True)
    lowest = np.where(present, values, highest).min(axes, keepdims=True)
    ends = Potential(np.array([lowest, highest]), table.span).logs()
    lowest, highest = np.nan_to_num(ends, neginf=0)
    centre, span = (highest + lowest) / 2, float((highest - lowest).max()) / 2
    if span > _WIDEST:
        return Potential(table.logs() - centre, LOGS), centre.ravel()
    values = np.exp(values - centre) if in_logs else values * np.exp(-centre)
    return Potential(values, span), centre.ravel()


def proportional_product(first: Potential, second: Potential, axes: tuple[int, ...]) -> Floats:
    """The product entry by entry, up to a constant factor over `axes`."""
    if first.span + second.span < LOGS:
        return first.values * second.values
    logs = first.logs() + second.logs()
    product: Floats = np.exp(logs - np.nan_to_num(logs.max(axes, keepdims=True), neginf=0))
    return product


class _Named(NamedTuple):
    scope: Scope
    table: Potential


class _Operands(NamedTuple):
    left: Potential
    right: Potential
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
        product: Callable[[Potential, Potential, bool], Potential] = sum_product,
    ) -> None:
        self._tree, self._size = tree, sizes.__getitem__
        self._operands: dict[int, _Operands] = {}
        self.log_total: Floats = np.zeros(sizes[CASE])  # for each case
        tables = measured(leaves)
        tables += map(self._ones, tree.scopes[len(leaves) : tree.n_leaves])
        live = dict(enumerate(map(_Named, tree.scopes, tables, strict=False)))
        for index, step in enumerate(tree.steps, tree.n_leaves):
            operands = self._operands_of(step, live)
            if index in retained:
                self._operands[index] = operands
            groups = step.shared, step.rows, step.columns
            result = self._unstacked(product(*operands), groups, operands.interleaved)
            if product is sum_product and is_wide(result.table):
                result, log_scale = _rescaled_over_variables(result)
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
                product = sum_product(*factors, interleaved)
                result = self._unstacked(product, groups, interleaved)
                if is_wide(result.table):
                    result, _ = _rescaled_over_variables(result)
                if child in self._operands:
                    slopes[child] = result
                if child in wanted:
                    pair = self._unstacked(own, groups, interleaved).table, result.table
                    axes = _variable_axes(result.scope)
                    yield child, result.scope, proportional_product(*pair, axes)

    def best_states(self) -> dict[int, Longs]:
        """After a pass of maxima, the states that gave the largest term: one, or one a case."""
        states = {CASE: np.arange(self._size(CASE))}
        for index, (left, right, _) in reversed(self._operands.items()):
            step = self._step(index)
            matrix, row, column = (
                self._position(group, states) for group in (step.shared, step.rows, step.columns)
            )
            terms = Potential(left.values[matrix, row], left.span).logs()
            terms = terms + Potential(right.values[matrix, :, column], right.span).logs()
            best = terms.argmax(axis=-1)
            for variable in reversed(step.summed):
                best, states[variable] = divmod(best, self._size(variable))
        return states

    def _position(self, group: Scope, states: Mapping[int, Longs]) -> Longs | int:
        position: Longs | int = 0
        for variable in group:
            position = position * self._size(variable) + states[variable]
        return position

    def _step(self, index: int) -> Step:
        return self._tree.steps[index - self._tree.n_leaves]

    def _ones(self, scope: Scope) -> Potential:
        return Potential(np.ones([*map(self._size, scope)]), 0.0)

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

    def _stacked(self, named: _Named, groups: Groups, interleaved: bool) -> Potential:
        """Rearrange a table as a stack of matrices."""
        scope, (values, span) = named
        first, second, third = (*groups[1:], groups[0]) if interleaved else groups
        values = values.transpose([*map(scope.index, first + second + third)])
        shape = math.prod(map(self._size, first)), math.prod(map(self._size, second)), -1
        if interleaved:
            return Potential(np.ascontiguousarray(values).reshape(shape).transpose(2, 0, 1), span)
        stack = values.reshape(shape)
        suits_blas = stack.itemsize in stack.strides[1:]
        return Potential(stack if suits_blas else np.ascontiguousarray(stack), span)

    def _unstacked(self, stack: Potential, groups: Groups, interleaved: bool) -> _Named:
        shared, rows, columns = groups
        scope = rows + columns + shared if interleaved else shared + rows + columns
        values = stack.values.transpose(1, 2, 0) if interleaved else stack.values
        return _Named(scope, Potential(values.reshape([*map(self._size, scope)]), stack.span))


def _variable_axes(scope: Scope) -> tuple[int, ...]:
    return tuple(axis for axis, variable in enumerate(scope) if variable != CASE)


def _rescaled_over_variables(named: _Named) -> tuple[_Named, Floats]:
    table, log_scale = rescaled(named.table, _variable_axes(named.scope))
    return _Named(named.scope, table), log_scale
