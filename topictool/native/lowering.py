"""Vector types for Numba, and a way to define operations on them as LLVM instructions."""

import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, NamedTuple, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
INT = ir.IntType(32)
FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTS = ir.VectorType(INT, LANES)


_INSTRUCTIONS = {
    operator.add: "fadd",
    operator.iadd: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}


class VectorType(types.Type):  # type: ignore[misc]
    """The Numba type of one SIMD value, with its arithmetic. `flags` are LLVM's fast-math flags."""

    def __init__(self, name: str, layout: Any, flags: Sequence[str] = ()) -> None:
        super().__init__(name)
        self.layout = layout
        for operation, instruction in _INSTRUCTIONS.items():
            self._define_operator(operation, instruction, flags)

    def _define_operator(self, operation: Any, instruction: str, flags: Sequence[str]) -> None:
        def typer(left: Any, right: Any) -> Any:
            return self if left == right == self else None

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=flags)

        type_callable(operation)(lambda context: typer)
        lower_builtin(operation, self, self)(generate)


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.layout))
VECTOR = VectorType("Vector", FLOATS)


class _Argument(NamedTuple):
    code: Any  # the LLVM value
    kind: Any  # its Numba type


class Emitter:
    """Writes LLVM instructions. Its methods take a primitive's arguments, or LLVM values."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def value(self, argument: Any, kind: Any = VECTOR) -> Any:
        return self.context.cast(self.builder, argument.code, argument.kind, kind)

    def address(self, array: Any, position: Any) -> Any:
        data = self.context.make_array(array.kind)(self.context, self.builder, array.code).data
        return self.builder.gep(data, [self.value(position, types.intp)], inbounds=True)

    def vector_address(self, array: Any, position: Any) -> Any:
        address = self.address(array, position)
        element = self.context.get_data_type(array.kind.dtype)
        return self.builder.bitcast(address, ir.VectorType(element, LANES).as_pointer())

    def elements(self, array: Any, position: Any) -> Any:
        return self.builder.load(self.vector_address(array, position), align=1)

    def as_floats(self, elements: Any) -> Any:
        if elements.type == FLOATS:
            return elements
        return self.builder.sitofp(self.builder.zext(elements, INTS), FLOATS)

    def repeated(self, scalar: Any) -> Any:
        empty = ir.VectorType(scalar.type, LANES)(ir.Undefined)
        return self.shuffled(self.builder.insert_element(empty, scalar, INT(0)), [0] * LANES)

    def shuffled(self, vector: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector.type(None), INTS(lanes))

    def equal_lanes(self, array: Any, position: Any, sought: Any) -> Any:
        repeated = self.repeated(self.value(sought, array.kind.dtype))
        return self.builder.icmp_unsigned("==", self.elements(array, position), repeated)

    def as_bits(self, flags: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)


def primitive[**Parameters, Result](
    result: Any,
) -> Callable[[Callable[Concatenate[Emitter, Parameters], Result]], Callable[Parameters, Result]]:
    """Turn a function that emits instructions into one that kernels call, without `emit`."""

    def define(write: Callable[..., Any]) -> Any:
        @functools.wraps(write)
        def declared(*arguments: Any) -> None:
            raise TypeError(f"Only kernels can call {write.__name__}.")

        implements(declared, result)(write)
        return declared

    return define


def implements(function: Callable[..., Any], result: Any) -> Callable[[Callable[..., Any]], None]:
    """Make the decorated function's instructions the machine code of `function` in kernels."""

    def register(write: Callable[..., Any]) -> None:
        def typer(*kinds: Any) -> Any:
            return result

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            code = write(
                Emitter(context, builder), *map(_Argument, values, signature.args, strict=True)
            )
            return context.get_dummy_value() if result is types.none else code

        parameters = list(inspect.signature(write).parameters.values())
        cast(Any, typer).__signature__ = inspect.Signature(parameters[1:])
        type_callable(function)(lambda context: typer)
        lower_builtin(function, types.VarArg(types.Any))(generate)

    return register
