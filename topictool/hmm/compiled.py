"""The kernels as machine code, with lanes as LLVM's portable vectors. This loads Numba."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable

from topictool.hmm import kernels, lanes
from topictool.hmm.lanes import WIDTH
from topictool.native.jit import kernel
from topictool.native.lowering import INT, Emitter, VectorType, implements

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_LANES = VectorType("StateLanes", _DOUBLES, flags=["contract"])


@implements(lanes.load, _LANES)
def _load(emit: Emitter, table: Any, row: Any, column: Any) -> Any:
    return emit.builder.load(_address(emit, table, row, column), typ=_DOUBLES, align=8)


@implements(lanes.store, types.none)
def _store(emit: Emitter, table: Any, row: Any, column: Any, vector: Any) -> None:
    cell, cells = table.kind.dtype, vector.code
    if isinstance(cell, types.Integer):
        cells = emit.builder.fptoui(cells, ir.VectorType(ir.IntType(cell.bitwidth), WIDTH))
    emit.builder.store(cells, _address(emit, table, row, column), align=cell.bitwidth // 8)


@implements(lanes.splat, _LANES)
def _splat(emit: Emitter, value: Any) -> Any:
    return _joined(emit, [emit.value(value, types.float64)] * WIDTH)


@implements(lanes.if_greater, _LANES)
def _if_greater(emit: Emitter, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    is_greater = emit.builder.fcmp_ordered(">", left.code, right.code)
    return emit.builder.select(is_greater, then.code, otherwise.code)


@implements(lanes.exp, _LANES)
def _exp(emit: Emitter, vector: Any) -> Any:
    return _joined(emit, [_call(emit, _scalar_exp, value) for value in _split(emit, vector)])


@implements(lanes.log_add, _LANES)
def _log_add(emit: Emitter, left: Any, right: Any) -> Any:
    pairs = zip(_split(emit, left), _split(emit, right), strict=True)
    return _joined(emit, [_call(emit, _scalar_log_add, *pair) for pair in pairs])


@implements(lanes.total, types.float64)
def _total(emit: Emitter, vector: Any) -> Any:
    """Add by halves, which takes three additions' time instead of seven."""
    sums = vector.code
    for distance in (4, 2, 1):
        partners = ir.VectorType(INT, WIDTH)([lane ^ distance for lane in range(WIDTH)])
        sums = emit.builder.fadd(sums, emit.builder.shuffle_vector(sums, sums, partners))
    return emit.builder.extract_element(sums, INT(0))


@implements(lanes.log_total, types.float64)
def _log_total(emit: Emitter, vector: Any) -> Any:
    return reduce(lambda *pair: _call(emit, _scalar_log_add, *pair), _split(emit, vector))


def _address(emit: Emitter, table: Any, row: Any, column: Any) -> Any:
    """A pointer to eight cells of a table."""
    context, builder = emit.context, emit.builder
    place = [emit.value(row, types.intp), emit.value(column, types.intp)]
    array = context.make_array(table.kind)(context, builder, table.code)
    first = cgutils.get_item_pointer(context, builder, table.kind, array, place)
    cells = ir.VectorType(context.get_data_type(table.kind.dtype), WIDTH)
    return builder.bitcast(first, cells.as_pointer())


def _call(emit: Emitter, function: Callable[..., float], *values: Any) -> Any:
    signature = types.float64(*[types.float64] * len(values))
    return emit.context.compile_internal(emit.builder, function, signature, values)


def _split(emit: Emitter, vector: Any) -> list[Any]:
    return [emit.builder.extract_element(vector.code, INT(lane)) for lane in range(WIDTH)]


def _joined(emit: Emitter, values: list[Any]) -> Any:
    vector = _DOUBLES(ir.Undefined)
    for lane, value in enumerate(values):
        vector = emit.builder.insert_element(vector, value, INT(lane))
    return vector


# Models that need logarithms are mostly zeros, so these skip the library call when they can.
def _scalar_exp(value: float) -> float:
    return math.exp(value) if value > -746 else 0.0


def _scalar_log_add(left: float, right: float) -> float:
    return np.logaddexp(left, right) if abs(left - right) < 40 else max(left, right)


for _helper in kernels.HELPERS:
    register_jitable(forceinline=True)(_helper)

sum_paths = kernel(kernels.sum_paths, lowered_in=__name__)
best_paths = kernel(kernels.best_paths, lowered_in=__name__)
