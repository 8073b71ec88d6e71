"""Compiling with Numba: the wrappers, their cache, and the machine code of vectors.

Importing this module loads Numba, so small jobs must not.
"""

import inspect
import logging
import operator
import pickle
import sys
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import caching, cgutils, event, serialize
from numba.extending import lower_builtin, models, register_model, type_callable

from topictool.native.vectors import DOUBLE_LANES, LANES, PRIMITIVES, Vector

# Sums may be reordered so that loops vectorise, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, release the GIL, and cache the result wherever that is possible."""
    # Numba only notices edits to the kernel's own file, so the cache's name covers the others.
    function.__qualname__ += f"_{_digest_of_sources(function.__module__, __name__):08x}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # a read-only install with no cache folder
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call, into the body of each caller."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def _digest_of_sources(*modules: str) -> int:
    """A checksum of these modules of ours and of all that they import, directly or not."""
    found: set[str] = set()
    homes = set(modules)
    while new := {home for home in homes if home.startswith("topictool.")} - found:
        found |= new
        imports = (imported for home in new for imported in vars(sys.modules[home]).values())
        homes = {str(getattr(imported, "__module__", "")) for imported in imports}
    return zlib.crc32(b"".join(map(_source_of, sorted(found))))


@cache
def _source_of(module: str) -> bytes:
    return Path(sys.modules[module].__file__ or "").read_bytes()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache of machine code, except that any fault in it only means compiling again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CacheFile(self._cache_path, self._impl.filename_base, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CacheFile(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Each entry holds a checksum, since damaged machine code would run, and its key, since two
    processes that compile at once can give their entries the same file name."""

    def save(self, key: Any, entry: Any) -> None:
        packed = serialize.dumps((key, entry))
        super().save(key, (zlib.crc32(packed), packed))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            checksum, packed = super().load(key)
            if zlib.crc32(packed) == checksum and (found := pickle.loads(packed))[0] == key:
                return found[1]
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return dict(super()._load_index())
        return {}


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel was not in the cache."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("topictool."):
            self.given = True
            logging.getLogger(__name__).info("Compiling for this processor; later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


class _VectorType(types.Type):  # type: ignore[misc]
    """`flags` are LLVM's fast-math flags for its arithmetic, if not those of the kernel."""

    def __init__(self, lane: Any, layout: Any, flags: Sequence[str] = ()) -> None:
        super().__init__(f"Vector({lane})")
        self.lane, self.layout, self.flags = lane, layout, flags


_SINGLES = _VectorType(types.float32, ir.VectorType(ir.FloatType(), LANES))
# Reordering products of probabilities could make them underflow.
_DOUBLES = _VectorType(types.float64, ir.VectorType(ir.DoubleType(), DOUBLE_LANES), ["contract"])
_OPERATORS = {"add": "fadd", "iadd": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}


class _Argument(NamedTuple):
    code: Any  # the LLVM value
    kind: Any  # its Numba type


class Emitter:
    """Writes the LLVM instructions of a primitive, for vectors of one type."""

    int32, int64, void = ir.IntType(32), ir.IntType(64), ir.VoidType()
    false, pointer = ir.IntType(1)(0), ir.IntType(8).as_pointer()

    def __init__(self, context: Any, builder: Any, kind: _VectorType) -> None:
        self.context, self.builder, self.kind = context, builder, kind
        self.lanes = kind.layout.count
        self.ints = ir.VectorType(self.int32, self.lanes)

    def number(self, argument: _Argument, kind: Any = types.int64) -> Any:
        return self.context.cast(self.builder, argument.code, argument.kind, kind)

    def vector(self, argument: _Argument) -> Any:
        if argument.kind == self.kind:
            return argument.code
        return self.repeated(self.number(argument, self.kind.lane))

    def address(self, array: _Argument, position: _Argument) -> Any:
        context, builder = self.context, self.builder
        fields = context.make_array(array.kind)(context, builder, array.code)
        if not isinstance(position.kind, types.BaseTuple):
            return builder.gep(fields.data, [self.number(position)], inbounds=True)
        pair = zip(cgutils.unpack_tuple(builder, position.code), position.kind, strict=True)
        index = [context.cast(builder, code, kind, types.intp) for code, kind in pair]
        return cgutils.get_item_pointer(context, builder, array.kind, fields, index)

    def load(self, array: _Argument, position: _Argument) -> Any:
        return self.builder.load(self._vector_address(array, position), align=1)

    def store(self, array: _Argument, position: _Argument, vector: Any) -> None:
        if isinstance(array.kind.dtype, types.Integer) and vector.type == self.kind.layout:
            vector = self.builder.fptoui(vector, self._layout_of(array))
        self.builder.store(vector, self._vector_address(array, position), align=1)

    def _layout_of(self, array: _Argument) -> Any:
        return ir.VectorType(self.context.get_data_type(array.kind.dtype), self.lanes)

    def _vector_address(self, array: _Argument, position: _Argument) -> Any:
        pointer = self._layout_of(array).as_pointer()
        return self.builder.bitcast(self.address(array, position), pointer)

    def as_floats(self, vector: Any) -> Any:
        if vector.type == self.kind.layout:
            return vector
        return self.builder.sitofp(self.builder.zext(vector, self.ints), self.kind.layout)

    def as_bits(self, flags: Any) -> Any:
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(self.lanes)), self.int64)

    def split(self, vector: Any) -> list[Any]:
        return [self.builder.extract_element(vector, self.int32(at)) for at in range(self.lanes)]

    def joined(self, values: Sequence[Any]) -> Any:
        vector = ir.VectorType(values[0].type, self.lanes)(ir.Undefined)
        for lane, value in enumerate(values):
            vector = self.builder.insert_element(vector, value, self.int32(lane))
        return vector

    def repeated(self, value: Any) -> Any:
        return self.shuffled(self.joined([value]), [0] * self.lanes)

    def shuffled(self, vector: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(vector, vector.type(None), self.ints(lanes))

    def call(self, intrinsic: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, kind, intrinsic)
        return self.builder.call(function, values)

    def apply(self, function: Callable[..., float], *values: Any) -> Any:
        """Call a Python function of single lanes."""
        signature = self.kind.lane(*[self.kind.lane] * len(values))
        return self.context.compile_internal(self.builder, function, signature, values)


def _vector_type(kinds: Sequence[Any]) -> _VectorType:
    """That of the first vector among a call's arguments, else the one to suit its first."""
    suited = _DOUBLES if getattr(kinds[0], "dtype", kinds[0]) == types.float64 else _SINGLES
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), suited)


def _lower(write: Callable[..., Any], context: Any, builder: Any, call: Any, values: Any) -> Any:
    emit = Emitter(context, builder, _vector_type(call.args))
    code = write(emit, *map(_Argument, values, call.args, strict=True))
    return context.get_dummy_value() if code is None else code


def _register_primitive(function: Callable[..., Any], write: Callable[..., Any]) -> None:
    signature = inspect.signature(write)

    def typer(*kinds: Any) -> Any:
        vector = _vector_type(kinds)
        results = {Vector: vector, float: vector.lane, int: types.int64, None: types.none}
        return results[signature.return_annotation]

    cast(Any, typer).__signature__ = inspect.Signature(list(signature.parameters.values())[1:])
    type_callable(function)(lambda context: typer)
    lower_builtin(function, types.VarArg(types.Any))(partial(_lower, write))


def _register_operator(operation: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        others = [kind for kind in {left, right} if not isinstance(kind, types.Number)]
        return others[0] if others in ([_SINGLES], [_DOUBLES]) else None

    def write(emit: Emitter, left: _Argument, right: _Argument) -> Any:
        operands = emit.vector(left), emit.vector(right)
        return getattr(emit.builder, instruction)(*operands, flags=emit.kind.flags)

    type_callable(operation)(lambda context: typer)
    lower_builtin(operation, _VectorType, types.Any)(partial(_lower, write))
    lower_builtin(operation, types.Number, _VectorType)(partial(_lower, write))


event.register("numba:compile", _CompileNotice())
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.layout))
for _function, _write in PRIMITIVES.items():
    _register_primitive(_function, _write)
for _name, _instruction in _OPERATORS.items():
    _register_operator(getattr(operator, _name), _instruction)
