"""Vector operations that only the E-step and M-step need."""

# mypy: disable-error-code="no-any-return"

from numba import types

from topictool.native.jit import helper
from topictool.native.lowering import INT, LANES, VECTOR, Emitter, primitive
from topictool.native.vectors import Vector, splat

_LEAST_ARGUMENT = 1 / 30  # exp(digamma) is 5e-14 there, so products of two stay within float32


@primitive(VECTOR)
def larger(emit: Emitter, first: Vector, second: Vector) -> Vector:
    left, right = emit.value(first), emit.value(second)
    return emit.builder.select(emit.builder.fcmp_ordered(">", left, right), left, right)


@primitive(types.float32)
def sum_lanes(emit: Emitter, vector: Vector) -> float:
    sums = emit.value(vector)
    for distance in (8, 4, 2, 1):
        partners = emit.shuffled(sums, [lane ^ distance for lane in range(LANES)])
        sums = emit.builder.fadd(sums, partners)
    return emit.builder.extract_element(sums, INT(0))


@helper
def exp_digamma(numbers: Vector) -> Vector:
    """exp(digamma(x)) to five digits from x = 0.1 up, with no call to exp or log.

    digamma(x) = digamma(x + 4) - 1/x - ... - 1/(x + 3), and exp(digamma(y + 1/2)) is nearly y.
    """
    one, x = splat(1), larger(numbers, splat(_LEAST_ARGUMENT))
    y = x + splat(3.5)
    inverse = one / y
    shifted = y + inverse * (splat(1 / 24) - splat(37 / 5760) * inverse * inverse)
    return shifted / _exp(one / x + one / (x + one) + one / (x + splat(2)) + one / (x + splat(3)))


@helper
def _exp(numbers: Vector) -> Vector:
    """For numbers from 0 to about 32: Taylor's series at a sixteenth, squared four times."""
    one, small = splat(1), numbers * splat(1 / 16)
    power = one
    for term in range(9, 0, -1):
        power = one + power * small * splat(1 / term)
    for _ in range(4):
        power = power * power
    return power
