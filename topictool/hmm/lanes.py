"""Eight states at a time: the operations that the kernels are written in.

Run as plain Python, lanes are a NumPy array of eight numbers. In `compiled` they are one SIMD
value. Loops left to the auto-vectoriser would spend longer on their set-up and overlap checks
than on eight states' arithmetic.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topictool.core.arrays import Floats

WIDTH = 8
Lanes = Floats  # they also have + and *


def padded(n_states: int) -> int:
    return -(-n_states // WIDTH) * WIDTH


def load(table: Floats, row: int, column: int) -> Lanes:
    return table[row, column : column + WIDTH].copy()


def store(table: NDArray[Any], row: int, column: int, lanes: Lanes) -> None:
    """Write to a table of floats, or of unsigned integers if the lanes hold whole numbers."""
    table[row, column : column + WIDTH] = lanes


def splat(value: float) -> Lanes:
    return np.array([float(value)] * WIDTH)


def if_greater(left: Lanes, right: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return np.where(left > right, then, otherwise)


def exp(lanes: Lanes) -> Lanes:
    return np.exp(lanes)


def log_add(left: Lanes, right: Lanes) -> Lanes:
    return np.logaddexp(left, right)


def total(lanes: Lanes) -> float:
    return float(lanes.sum())


def log_total(lanes: Lanes) -> float:
    return float(np.logaddexp.reduce(lanes))
