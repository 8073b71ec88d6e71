"""The kernels as machine code, with lanes as LLVM's portable vectors. Importing this loads Numba.

Numba's cache does not watch this file: clear it after a change here.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

from topictool.core.jit import kernel
from topictool.hmm import kernels, lanes
from topictool.hmm.lanes import WIDTH

Emitter = Callable[..., Any]

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_LANE_NUMBERS = [ir.IntType(32)(lane) for lane in range(WIDTH)]


class LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = LanesType("StateLanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


class _Call:
    """A call being compiled: the means to emit code for it."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.types = context, builder, signature.args

    def address(self, table: Any, row: Any, column: Any) -> Any:
        """A pointer to eight cells of the table that is the call's first argument."""
        context, builder, kind = self.context, self.builder, self.types[0]
        place = [
            context.cast(builder, index, index_type, types.intp)
            for index, index_type in zip((row, column), self.types[1:3], strict=True)
        ]
        array = context.make_array(kind)(context, builder, table)
        first = cgutils.get_item_pointer(context, builder, kind, array, place)
        cells = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
        return builder.bitcast(first, cells.as_pointer())

    def scalar(self, function: Callable[..., float], *values: Any) -> Any:
        signature = types.float64(*[types.float64] * len(values))
        return self.context.compile_internal(self.builder, function, signature, values)

    def split(self, vector: Any) -> list[Any]:
        return [self.builder.extract_element(vector, lane) for lane in _LANE_NUMBERS]

    def join(self, values: list[Any]) -> Any:
        vector = _VECTOR(ir.Undefined)
        for lane, value in zip(_LANE_NUMBERS, values, strict=True):
            vector = self.builder.insert_element(vector, value, lane)
        return vector


def _compiles(function: Any, result: Any, *parameters: Any) -> Callable[[Emitter], None]:
    """Declare the decorated emitter to be the machine code for `function`."""

    def register(emit: Emitter) -> None:
        def typer(first: Any, second: Any = None, third: Any = None, fourth: Any = None) -> Any:
            given = zip((first, second, third, fourth), parameters, strict=False)
            return result if all(isinstance(kind, wanted) for kind, wanted in given) else None

        type_callable(function)(lambda _context: typer)
        lower_builtin(function, *parameters)(
            lambda context, builder, signature, values: emit(
                _Call(context, builder, signature), *values
            )
        )

    return register


@_compiles(lanes.load, _LANES, types.Array, types.Integer, types.Integer)
def _load(call: _Call, table: Any, row: Any, column: Any) -> Any:
    return call.builder.load(call.address(table, row, column), typ=_VECTOR, align=8)


@_compiles(lanes.store, types.none, types.Array, types.Integer, types.Integer, LanesType)
def _store(call: _Call, table: Any, row: Any, column: Any, vector: Any) -> Any:
    cell = call.types[0].dtype
    if isinstance(cell, types.Integer):
        vector = call.builder.fptoui(vector, ir.VectorType(ir.IntType(cell.bitwidth), WIDTH))
    call.builder.store(vector, call.address(table, row, column), align=cell.bitwidth // 8)
    return call.context.get_dummy_value()


@_compiles(lanes.splat, _LANES, types.Float)
def _splat(call: _Call, value: Any) -> Any:
    return call.join([value] * WIDTH)


@_compiles(operator.add, _LANES, LanesType, LanesType)
def _add(call: _Call, left: Any, right: Any) -> Any:
    return call.builder.fadd(left, right, flags=["contract"])


@_compiles(operator.mul, _LANES, LanesType, LanesType)
def _multiply(call: _Call, left: Any, right: Any) -> Any:
    return call.builder.fmul(left, right, flags=["contract"])


@_compiles(lanes.if_greater, _LANES, LanesType, LanesType, LanesType, LanesType)
def _if_greater(call: _Call, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return call.builder.select(call.builder.fcmp_ordered(">", left, right), then, otherwise)


@_compiles(lanes.exp, _LANES, LanesType)
def _exp(call: _Call, vector: Any) -> Any:
    return call.join([call.scalar(_scalar_exp, value) for value in call.split(vector)])


@_compiles(lanes.log_add, _LANES, LanesType, LanesType)
def _log_add(call: _Call, left: Any, right: Any) -> Any:
    pairs = zip(call.split(left), call.split(right), strict=True)
    return call.join([call.scalar(_scalar_log_add, *pair) for pair in pairs])


@_compiles(lanes.total, types.float64, LanesType)
def _total(call: _Call, vector: Any) -> Any:
    """Add by halves, which takes three additions' time instead of seven."""
    for distance in (4, 2, 1):
        partners = ir.VectorType(ir.IntType(32), WIDTH)([lane ^ distance for lane in range(WIDTH)])
        vector = call.builder.fadd(vector, call.builder.shuffle_vector(vector, vector, partners))
    return call.split(vector)[0]


@_compiles(lanes.log_total, types.float64, LanesType)
def _log_total(call: _Call, vector: Any) -> Any:
    return reduce(lambda *pair: call.scalar(_scalar_log_add, *pair), call.split(vector))


# Models that need logarithms are mostly zeros, so these skip the library call when they can.
def _scalar_exp(value: float) -> float:
    return math.exp(value) if value > -746 else 0.0


def _scalar_log_add(left: float, right: float) -> float:
    return np.logaddexp(left, right) if abs(left - right) < 40 else max(left, right)


for _helper in kernels.HELPERS:
    register_jitable(forceinline=True)(_helper)

sum_paths = kernel(kernels.sum_paths)
best_paths = kernel(kernels.best_paths)
