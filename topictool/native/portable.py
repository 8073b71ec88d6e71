"""Loops over a row that run well both as plain Python and compiled, so they are written once.

    for column in columns(len(row)):
        total += summed(row[column] * other[column])

In Python that is one step on whole arrays. In a kernel it is a loop that LLVM vectorises.
"""

from collections.abc import Callable
from functools import cache
from typing import Any


def columns(count: int) -> Any:
    return (slice(count),)


def summed(values: Any) -> Any:
    return values.sum()


@cache
def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """The function as a kernel. This loads Numba, so call it only for work that repays that."""
    from topictool.native.jit import kernel

    _teach_numba()
    return kernel(function)


@cache
def _teach_numba() -> None:
    from numba.extending import overload

    overload(columns, inline="always")(lambda count: lambda count: range(count))
    overload(summed, inline="always")(lambda values: lambda values: values)
