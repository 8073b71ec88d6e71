"""Arithmetic on tables of logarithms, in which a zero is minus infinity."""

from collections.abc import Sequence

import numpy as np

from topictool.bn.model import Factor
from topictool.core.arrays import Floats

Axes = int | tuple[int, ...] | None


def in_logs(factor: Factor) -> Factor:
    with np.errstate(divide="ignore"):
        return Factor(factor.scope, np.log(factor.table))


def aligned(factor: Factor, scope: Sequence[int]) -> Floats:
    """A view of the table that broadcasts against any other aligned to the same wider scope."""
    lengths = dict(zip(factor.scope, factor.table.shape, strict=True))
    axes = [factor.scope.index(variable) for variable in scope if variable in lengths]
    return factor.table.transpose(axes).reshape([lengths.get(variable, 1) for variable in scope])


def scaled(logs: Floats, axis: Axes = None) -> tuple[Floats, Floats]:
    """Plain weights whose largest along `axis` is 1 (unless all are 0), and their log scale."""
    log_scale = np.maximum(logs.max(axis, keepdims=True), np.finfo(float).min)
    return np.exp(logs - log_scale), log_scale.squeeze(axis)


def log_sum(logs: Floats, axis: Axes = None) -> Floats:
    """The logarithm of the sum. SciPy has this too, but takes longer to load than a small query."""
    weights, log_scale = scaled(logs, axis)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(weights.sum(axis)) + log_scale)
