"""Products of non-negative tables that can neither underflow nor overflow.

A table carries a bound on how far its non-zero entries lie from 1. Bounds add under
multiplication, so most products need no look at the numbers. When a bound grows too large the
table is rescaled, and if its entries really are that far apart it is held as logarithms until
they meet again. Rescaling alone would lose a state that later findings make the likely one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Floats

_WIDEST = 330.0  # twice this, and the log of any number of terms, stays within a float's 708
LOGS = math.inf
_BLOCK = 1 << 16


class Table(NamedTuple):
    values: Floats
    span: float  # no non-zero entry has |log| above this; LOGS when `values` are logarithms

    def logs(self) -> Floats:
        if self.span == LOGS:
            return self.values
        with np.errstate(divide="ignore"):
            return np.log(self.values)

    def transposed(self) -> Table:
        return Table(self.values.swapaxes(1, 2), self.span)


def measured(arrays: Sequence[Floats]) -> list[Table]:
    """Find the span of many small arrays in a few calls."""
    if not arrays:
        return []
    flat = np.concatenate(arrays, axis=None)
    flat += flat == 0
    starts = np.cumsum([0] + [array.size for array in arrays[:-1]])
    lowest, highest = np.minimum.reduceat(flat, starts), np.maximum.reduceat(flat, starts)
    tables = map(Table, arrays, np.maximum(-np.log(lowest), np.log(highest)).tolist(), strict=True)
    return [table if table.span <= _WIDEST else Table(table.logs(), LOGS) for table in tables]


def sum_product(left: Table, right: Table, interleaved: bool) -> Table:
    """Multiply two stacks of matrices. `interleaved` stacks lie with their first axis innermost."""
    n_terms = left.values.shape[2]
    span = left.span + right.span + math.log(n_terms)
    if span == LOGS:
        return _log_product(left.logs(), right.logs(), np.logaddexp)
    if n_terms == 1:
        return Table(left.values * right.values, span)
    if interleaved:
        return Table(np.einsum("bik,bkj->bij", left.values, right.values), span)
    return Table(left.values @ right.values, span)


def max_product(left: Table, right: Table, interleaved: bool) -> Table:
    """As `sum_product`, but keeping the largest term of each sum."""
    return _log_product(left.logs(), right.logs(), np.maximum)


def _log_product(left: Floats, right: Floats, combine: np.ufunc) -> Table:
    n_terms = left.shape[2]
    block = max(1, _BLOCK // (left.size // n_terms * right.shape[2]))
    left, right = left.transpose(2, 0, 1)[..., None], right.transpose(1, 0, 2)[:, :, None]
    total = None
    for start in range(0, n_terms, block):
        terms = left[start : start + block] + right[start : start + block]
        part = terms[0] if len(terms) == 1 else combine.reduce(terms)
        total = part if total is None else combine(total, part, out=total)
    assert total is not None
    return Table(total, LOGS)


def is_wide(table: Table) -> bool:
    return table.span > _WIDEST


def rescaled(table: Table, axes: tuple[int, ...]) -> tuple[Table, Floats]:
    """Centre the entries on 1 over `axes`. Also returns the log of what was divided out."""
    values, in_logs = table.values, table.span == LOGS
    present = values > (-np.inf if in_logs else 0)
    highest = values.max(axes, keepdims=True)
    lowest = np.where(present, values, highest).min(axes, keepdims=True)
    ends = Table(np.array([lowest, highest]), table.span).logs()
    lowest, highest = np.nan_to_num(ends, neginf=0)
    centre, span = (highest + lowest) / 2, float((highest - lowest).max()) / 2
    if span > _WIDEST:
        return Table(table.logs() - centre, LOGS), centre.ravel()
    values = np.exp(values - centre) if in_logs else values * np.exp(-centre)
    return Table(values, span), centre.ravel()


def proportional_product(first: Table, second: Table, axes: tuple[int, ...]) -> Floats:
    """The product entry by entry, up to a constant factor over `axes`."""
    if first.span + second.span < LOGS:
        return first.values * second.values
    logs = first.logs() + second.logs()
    product: Floats = np.exp(logs - np.nan_to_num(logs.max(axes, keepdims=True), neginf=0))
    return product
