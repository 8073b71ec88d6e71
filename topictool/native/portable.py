"""Kernels that run both as plain Python and compiled, so that a small job need not load Numba.

    for column in columns(len(row)):
        total += summed(row[column] * other[column])

In Python that is one step on whole arrays. Compiled, it is a loop that LLVM vectorises. Such a
kernel may also call plain functions of its own module, and the operations in `vectors` that have
a NumPy form.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any


def columns(count: int) -> Any:
    return (slice(count),)


def summed(values: Any) -> Any:
    return values.sum()


@cache
def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """The function as a kernel. This loads Numba, so call it only for work that repays that."""
    from topictool.native.jit import kernel

    _register_loops()
    _register_callees(function)
    return kernel(function)


@cache
def _register_loops() -> None:
    from numba.extending import overload

    overload(columns, inline="always")(lambda count: lambda count: range(count))
    overload(summed, inline="always")(lambda values: lambda values: values)


def _register_callees(function: Callable[..., Any]) -> None:
    for callee in map(function.__globals__.get, function.__code__.co_names):
        if isinstance(callee, FunctionType) and callee.__module__ == function.__module__:
            _register_inlined(callee)


@cache
def _register_inlined(function: FunctionType) -> None:
    from numba.extending import register_jitable

    register_jitable(forceinline=True)(function)
    _register_callees(function)
