import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from topictool.core.arrays import aligned_zeros
from topictool.native import vectors as v


@numba.njit
def arithmetic(floats, integers, indices, out):
    left, right = v.load(floats, 3), v.load(integers, 1)
    v.prefetch(floats, 10**9)
    v.store(out, 0, (left + right) * left / v.splat(4) - right)
    v.store(out, 16, v.running_sums(left))
    v.store(out, 32, v.gather(floats, 2, indices, 1))
    return v.last_lane(left), v.count_below(left, v.splat(0.5))


@numba.njit
def search(counts, keys, key, out):
    v.store(out, 0, v.decrement_at_key(counts, keys, 0, key))
    return v.find_lane(keys, 0, key)


@pytest.mark.parametrize("kind", [np.uint16, np.int32])
def test_primitives_agree_with_numpy(kind):
    rng = np.random.default_rng(0)
    floats, out = rng.random(40_002, np.float32), np.zeros((3, 16), np.float32)
    integers = rng.integers(1, 65_536, 17).astype(kind)
    indices = rng.integers(40_000, size=17).astype(np.uint16)
    left, right = floats[3:19], integers[1:].astype(np.float32)
    assert arithmetic(floats, integers, indices, out) == (left[-1], (left < 0.5).sum())
    expected = [(left + right) * left / 4 - right, left.cumsum(), floats[2:][indices[1:]]]
    np.testing.assert_allclose(out, expected, rtol=1e-5)

    keys, counts = rng.permutation(16).astype(np.uint16), integers[:16].copy()
    assert search(counts, keys, keys[9], out) == 9
    assert counts.tolist() == out[0].tolist() == (integers[:16] - (keys == keys[9])).tolist()
    assert search(counts, keys, np.uint16(99), out) >= v.LANES


def test_primitives_are_right_on_a_processor_without_wide_vectors():
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "agree_with_numpy"]
    subprocess.run(command, env=plain, check=True)


def test_aligned_arrays_start_on_a_cache_line():
    assert {aligned_zeros((n, 3), np.int32).ctypes.data % 64 for n in range(1, 20)} == {0}
