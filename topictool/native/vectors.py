"""Sixteen float32 lanes at a time, for kernels.

These are LLVM's generic vector operations, so they compile for any processor: to one AVX-512
register, two AVX2 registers or four NEON ones. A position counts elements from the start of a
contiguous array of any shape, and is not checked.
"""

# mypy: disable-error-code="no-any-return"

from typing import Any, Protocol, SupportsIndex

from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from topictool.native.lowering import FLOATS, INT, INTS, VECTOR, Emitter, primitive
from topictool.native.lowering import LANES as LANES

type Array = NDArray[Any]


class Vector(Protocol):
    def __add__(self, other: Vector) -> Vector: ...
    def __sub__(self, other: Vector) -> Vector: ...
    def __mul__(self, other: Vector) -> Vector: ...
    def __truediv__(self, other: Vector) -> Vector: ...


def padded(size: int) -> int:
    """The size rounded up to whole vectors."""
    return -(-size // LANES) * LANES


@primitive(VECTOR)
def splat(emit: Emitter, number: float) -> Vector:
    """The number in every lane."""
    return emit.repeated(emit.value(number, types.float32))


@primitive(VECTOR)
def load(emit: Emitter, array: Array, position: SupportsIndex) -> Vector:
    """Sixteen elements of float32, uint16 or int32, as floats."""
    return emit.as_floats(emit.elements(array, position))


@primitive(types.none)
def store(emit: Emitter, array: Array, position: SupportsIndex, vector: Vector) -> None:
    emit.builder.store(emit.value(vector), emit.vector_address(array, position), align=1)


@primitive(VECTOR)
def gather(emit: Emitter, array: Array, start: int, indices: Array, position: int) -> Vector:
    """array[start + indices[position : position + 16]], by plain loads, which beat a gather."""
    builder, vector = emit.builder, FLOATS(ir.Undefined)
    values, first = emit.address(array, start), emit.address(indices, position)
    for lane in map(INT, range(LANES)):
        index = builder.zext(builder.load(builder.gep(first, [lane])), ir.IntType(64))
        vector = builder.insert_element(vector, builder.load(builder.gep(values, [index])), lane)
    return vector


@primitive(VECTOR)
def running_sums(emit: Emitter, vector: Vector) -> Vector:
    sums = emit.value(vector)
    for shift in (1, 2, 4, 8):
        # Shifting in zeros would compile to an instruction that waits for its previous use.
        rotated = emit.shuffled(sums, [(lane - shift) % LANES for lane in range(LANES)])
        mask = FLOATS([float(lane >= shift) for lane in range(LANES)])
        sums = emit.call(f"llvm.fmuladd.v{LANES}f32", FLOATS, rotated, mask, sums)
    return sums


@primitive(types.float32)
def last_lane(emit: Emitter, vector: Vector) -> float:
    return emit.builder.extract_element(emit.value(vector), INT(LANES - 1))


@primitive(types.int64)
def count_below(emit: Emitter, vector: Vector, bounds: Vector) -> int:
    """The number of lanes in which `vector` is less than `bounds`."""
    below = emit.builder.fcmp_ordered("<", emit.value(vector), emit.value(bounds))
    return emit.builder.ctpop(emit.as_bits(below))


@primitive(types.int64)
def find_lane(emit: Emitter, array: Array, position: int, sought: int) -> int:
    """Which of sixteen integers first equals `sought`; LANES or more if none does."""
    bits = emit.as_bits(emit.equal_lanes(array, position, sought))
    return emit.builder.cttz(bits, ir.IntType(1)(0))


@primitive(VECTOR)
def decrement_at_key(emit: Emitter, counts: Array, keys: Array, position: int, key: int) -> Vector:
    """Of sixteen counts, take one from each that has the key. Returns them all as floats."""
    before = emit.elements(counts, position)
    matches = emit.builder.zext(emit.equal_lanes(keys, position, key), before.type)
    after = emit.builder.sub(before, matches)
    emit.builder.store(after, emit.vector_address(counts, position), align=1)
    return emit.as_floats(after)


@primitive(VECTOR)
def uniforms(emit: Emitter, key: int, first: int) -> Vector:
    """Numbers in (0, 1) for sixteen counters from `first`: a hash of each and a 64-bit key."""
    builder, whole_key = emit.builder, emit.value(key, types.int64)
    halves = (whole_key, builder.lshr(whole_key, whole_key.type(32)))
    low, high = (emit.repeated(builder.trunc(half, INT)) for half in halves)
    bits = builder.add(emit.repeated(emit.value(first, types.int32)), INTS(list(range(LANES))))
    # The constants are those of Chris Wellons's triple32.
    for salt, shift, factor in (
        (low, 17, 0xED5AD4BB),
        (high, 11, 0xAC4C1B51),
        (low, 15, 0x31848BAB),
    ):
        bits = builder.add(bits, salt)
        bits = builder.mul(builder.xor(bits, builder.lshr(bits, INTS(shift))), INTS(factor))
    odd = builder.or_(builder.lshr(bits, INTS(8)), INTS(1))
    return builder.fmul(builder.sitofp(odd, FLOATS), FLOATS(2.0**-24))


@primitive(types.none)
def prefetch(emit: Emitter, array: Array, position: int) -> None:
    """Start to bring an element's cache line in. Any position is harmless."""
    address = emit.builder.bitcast(emit.address(array, position), ir.IntType(8).as_pointer())
    emit.call("llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(3), INT(1))
