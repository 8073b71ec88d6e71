"""Names for the array types in use, aligned memory and offsets."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Bools = NDArray[np.bool_]
type Ints = NDArray[np.int32]
type Longs = NDArray[np.int64]
type Singles = NDArray[np.float32]
type Floats = NDArray[np.float64]


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector of a padded row straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def offsets_of(lengths: Longs) -> Longs:
    """Where each of consecutive runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)], dtype=np.int64)
