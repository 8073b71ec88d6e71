import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import logsumexp

from topictool.core.arrays import aligned_zeros
from topictool.native import vectors as v
from topictool.native.jit import kernel
from topictool.native.portable import compiled


@kernel
def arithmetic(floats, integers, indices, out):
    left, right = v.load(floats, 3), v.load(integers, 1)
    v.prefetch(floats, 10**9)
    v.store(out, 0, (left + right) * left / v.splat(4) - right)
    v.store(out, 16, v.running_sums(left))
    v.store(out, 32, v.gather(floats, 2, indices, 1))
    return v.last_lane(left), v.count_below(left, 0.5)


@kernel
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


@kernel
def with_numbers(floats, out):
    vector = v.load(floats, (1, 0))
    v.store(out, (0, 0), (1 - vector) / 3 + 2 / (0.5 * vector + 1))
    v.store(out, (1, 0), v.maximum(vector, 0.5))
    v.store(out, (2, 0), 7)
    return v.sum_lanes(vector)


def test_numbers_beside_a_vector_agree_with_numpy():
    floats, out = np.random.default_rng(0).random((2, 16), np.float32), np.zeros((3, 16), "f")
    row = floats[1]
    assert with_numbers(floats, out) == pytest.approx(row.sum())
    expected = [(1 - row) / 3 + 2 / (0.5 * row + 1), np.maximum(row, 0.5), np.full(16, 7)]
    np.testing.assert_allclose(out, expected, rtol=1e-6)


def second_row(table):
    return v.load(table, (1, 8))


def in_doubles(logs, out, integers):
    vector = second_row(logs)
    v.store(out, (0, 0), v.exp(vector))
    v.store(out, (1, 0), v.log_add(vector, v.splat(-2.0)))
    v.store(integers, (0, 0), v.if_greater(vector, -2.0, v.splat(300.0), 1.0))
    return v.log_add_lanes(vector), v.sum_lanes(v.exp(vector))


@pytest.mark.parametrize("form", [lambda function: function, compiled], ids=["plain", "compiled"])
def test_doubles_agree_with_numpy(form):
    logs, out, integers = np.zeros((2, 16)), np.zeros((2, 8)), np.zeros((1, 8), np.uint16)
    logs[1, 8:] = row = np.array([-np.inf, -800, -700, -50, -2, -1e-9, 0, 3])
    assert form(in_doubles)(logs, out, integers) == pytest.approx(
        (logsumexp(row), np.exp(row).sum()), rel=1e-14
    )
    np.testing.assert_allclose(out, [np.exp(row), np.logaddexp(row, -2)], rtol=1e-14)
    assert integers.tolist() == [[1, 1, 1, 1, 1, 300, 300, 300]]


@pytest.mark.parametrize(
    ("module", "others"),
    [
        ("native.vectors", ["numba", "llvmlite"]),
        ("hmm", ["numba", "llvmlite", "scipy"]),
        ("topics.gibbs.training", ["topictool.topics.variational"]),
        ("topics.variational.training", ["topictool.topics.gibbs", "distributed"]),
    ],
)
def test_a_module_does_not_load_what_it_does_not_need(module, others):
    code = f"import sys, topictool.{module}; assert not sys.modules.keys() & {others}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_primitives_are_right_on_a_processor_without_wide_vectors():
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "agree_with_numpy"]
    subprocess.run(command, env=plain, check=True)


def test_aligned_arrays_start_on_a_cache_line():
    assert {aligned_zeros((n, 3), np.int32).ctypes.data % 64 for n in range(1, 20)} == {0}
