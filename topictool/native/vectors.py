"""SIMD vectors for kernels: sixteen float32 lanes, or eight float64 ones.

They are LLVM's generic vectors, so they compile for any processor: to one AVX-512 register, two
AVX2 registers or four NEON ones. They have + - * /, and a number beside one stands for all its
lanes. A position in a contiguous array is (row, column) or a count of elements, and is not checked.

Importing this module does not load Numba, and the operations that have a NumPy form also run as
plain Python, on float64 at (row, column).
"""

# mypy: disable-error-code="no-any-return"

import math
from collections.abc import Callable
from functools import reduce, wraps
from typing import Any, Concatenate, Protocol, SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import NDArray

LANES, DOUBLE_LANES = 16, 8

type Array = NDArray[Any]
type Position = SupportsIndex | tuple[SupportsIndex, SupportsIndex]
type Operand = Vector | SupportsFloat
type Emitter = Any  # jit.Emitter, which needs Numba

PRIMITIVES: dict[Callable[..., Any], Callable[..., Any]] = {}  # and what emits the code of each


class Vector(Protocol):
    def __add__(self, other: Operand) -> Vector: ...
    def __sub__(self, other: Operand) -> Vector: ...
    def __mul__(self, other: Operand) -> Vector: ...
    def __truediv__(self, other: Operand) -> Vector: ...
    def __radd__(self, other: SupportsFloat) -> Vector: ...
    def __rsub__(self, other: SupportsFloat) -> Vector: ...
    def __rmul__(self, other: SupportsFloat) -> Vector: ...
    def __rtruediv__(self, other: SupportsFloat) -> Vector: ...


def padded[Size: (int, Array)](size: Size, lanes: int = LANES) -> Size:
    """The size rounded up to whole vectors."""
    return -(-size // lanes) * lanes


def primitive[**Parameters, Result](
    in_numpy: Callable[..., Any] | None = None,
) -> Callable[[Callable[Concatenate[Emitter, Parameters], Result]], Callable[Parameters, Result]]:
    """Turn a function that emits instructions into one that kernels call, without `emit`.

    Its return annotation gives the type of the result, where `float` is that of one lane.
    """

    def define(write: Callable[..., Any]) -> Any:
        def compiled_only(*arguments: Any) -> None:
            raise TypeError(f"Only compiled kernels can call {write.__name__}.")

        function = wraps(write)(in_numpy or compiled_only)
        PRIMITIVES[function] = write
        return function

    return define


def _cells(array: Array, row: int, column: int) -> Array:
    return array[row, column : column + DOUBLE_LANES]


@primitive(lambda number: np.array([number] * DOUBLE_LANES))
def splat(emit: Emitter, number: SupportsFloat) -> Vector:
    """The number in every lane: eight for a float64 such as 0.0, sixteen for other numbers."""
    return emit.vector(number)


@primitive(lambda array, position: _cells(array, *position).copy())
def load(emit: Emitter, array: Array, position: Position) -> Vector:
    """Eight elements of float64, or sixteen of float32, uint16 or int32, as floats."""
    return emit.as_floats(emit.load(array, position))


@primitive(lambda array, position, vector: _cells(array, *position).__setitem__(..., vector))
def store(emit: Emitter, array: Array, position: Position, vector: Operand) -> None:
    """Write to an array of floats, or of unsigned integers if the lanes hold whole numbers."""
    emit.store(array, position, emit.vector(vector))


@primitive(lambda left, right, then, otherwise: np.where(left > right, then, otherwise))
def if_greater(
    emit: Emitter, left: Operand, right: Operand, then: Operand, otherwise: Operand
) -> Vector:
    is_greater = emit.builder.fcmp_ordered(">", emit.vector(left), emit.vector(right))
    return emit.builder.select(is_greater, emit.vector(then), emit.vector(otherwise))


@primitive()
def maximum(emit: Emitter, left: Vector, right: Operand) -> Vector:
    return PRIMITIVES[if_greater](emit, left, right, left, right)


@primitive(lambda vector: float(vector.sum()))
def sum_lanes(emit: Emitter, vector: Vector) -> float:
    sums, distance = emit.vector(vector), emit.lanes
    while distance := distance // 2:
        partners = emit.shuffled(sums, [lane ^ distance for lane in range(emit.lanes)])
        sums = emit.builder.fadd(sums, partners)
    return emit.split(sums)[0]


@primitive()
def running_sums(emit: Emitter, vector: Vector) -> Vector:
    sums = emit.vector(vector)
    for shift in (1, 2, 4, 8):
        # Shifting in zeros would compile to an instruction that waits for its previous use.
        rotated = emit.shuffled(sums, [(lane - shift) % LANES for lane in range(LANES)])
        mask = sums.type([float(lane >= shift) for lane in range(LANES)])
        sums = emit.call(f"llvm.fmuladd.v{LANES}f32", sums.type, rotated, mask, sums)
    return sums


@primitive()
def last_lane(emit: Emitter, vector: Vector) -> float:
    return emit.split(emit.vector(vector))[-1]


@primitive(lambda vector: np.exp(vector))
def exp(emit: Emitter, vector: Vector) -> Vector:
    return emit.joined([emit.apply(_exp, lane) for lane in emit.split(emit.vector(vector))])


@primitive(lambda left, right: np.logaddexp(left, right))
def log_add(emit: Emitter, left: Vector, right: Vector) -> Vector:
    """log(exp(left) + exp(right))."""
    pairs = zip(emit.split(emit.vector(left)), emit.split(emit.vector(right)), strict=True)
    return emit.joined([emit.apply(_log_add, *pair) for pair in pairs])


@primitive(lambda vector: float(np.logaddexp.reduce(vector)))
def log_add_lanes(emit: Emitter, vector: Vector) -> float:
    return reduce(lambda *pair: emit.apply(_log_add, *pair), emit.split(emit.vector(vector)))


# Work is done in logarithms where most probabilities are zero, so these often skip the slow call.
def _exp(value: float) -> float:
    return math.exp(value) if value > -746 else 0.0


def _log_add(left: float, right: float) -> float:
    return np.logaddexp(left, right) if abs(left - right) < 40 else max(left, right)


@primitive()
def gather(emit: Emitter, array: Array, start: int, indices: Array, position: int) -> Vector:
    """array[start + indices[position : position + 16]], by plain loads, which beat a gather."""
    builder, lanes = emit.builder, []
    values, first = emit.address(array, start), emit.address(indices, position)
    for lane in map(emit.int32, range(LANES)):
        index = builder.zext(builder.load(builder.gep(first, [lane])), emit.int64)
        lanes.append(builder.load(builder.gep(values, [index])))
    return emit.joined(lanes)


@primitive()
def count_below(emit: Emitter, vector: Vector, bounds: Operand) -> int:
    """The number of lanes in which `vector` is less than `bounds`."""
    below = emit.builder.fcmp_ordered("<", emit.vector(vector), emit.vector(bounds))
    return emit.builder.ctpop(emit.as_bits(below))


@primitive()
def count_bits(emit: Emitter, word: int) -> int:
    return emit.builder.ctpop(emit.number(word))


@primitive()
def find_lane(emit: Emitter, array: Array, position: int, sought: int) -> int:
    """Which of sixteen integers first equals `sought`; LANES or more if none does."""
    bits = emit.as_bits(_equal_lanes(emit, array, position, sought))
    return emit.builder.cttz(bits, emit.false)


@primitive()
def decrement_at_key(emit: Emitter, counts: Array, keys: Array, position: int, key: int) -> Vector:
    """Of sixteen counts, take one from each that has the key. Returns them all as floats."""
    before = emit.load(counts, position)
    matches = emit.builder.zext(_equal_lanes(emit, keys, position, key), before.type)
    after = emit.builder.sub(before, matches)
    emit.store(counts, position, after)
    return emit.as_floats(after)


def _equal_lanes(emit: Emitter, array: Any, position: Any, sought: Any) -> Any:
    repeated = emit.repeated(emit.number(sought, array.kind.dtype))
    return emit.builder.icmp_unsigned("==", emit.load(array, position), repeated)


@primitive()
def uniforms(emit: Emitter, key: int, first: int) -> Vector:
    """Numbers in (0, 1) for sixteen counters from `first`: a hash of each and a 64-bit key."""
    builder, ints, whole_key = emit.builder, emit.ints, emit.number(key)
    words = (emit.number(first), whole_key, builder.lshr(whole_key, emit.int64(32)))
    start, low, high = (emit.repeated(builder.trunc(word, emit.int32)) for word in words)
    bits = builder.add(start, ints(list(range(LANES))))
    # The constants are those of Chris Wellons's triple32.
    for salt, shift, factor in (
        (low, 17, 0xED5AD4BB),
        (high, 11, 0xAC4C1B51),
        (low, 15, 0x31848BAB),
    ):
        bits = builder.add(bits, salt)
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, ints(shift))), ints(factor))
    odd = emit.as_floats(builder.or_(builder.lshr(bits, ints(8)), ints(1)))
    return builder.fmul(odd, odd.type(2.0**-24))


@primitive()
def prefetch(emit: Emitter, array: Array, position: int) -> None:
    """Start to bring an element's cache line in. Any position is harmless."""
    address = emit.builder.bitcast(emit.address(array, position), emit.pointer)
    emit.call("llvm.prefetch.p0", emit.void, address, *map(emit.int32, (0, 3, 1)))
