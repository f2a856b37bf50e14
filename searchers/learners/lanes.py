"""Arithmetic on 32 numbers at once, for kernels.

Numba has no vector type, so this declares one. It maps to LLVM's portable vectors, which become
AVX-512, AVX2 or NEON with no change in the order of any sum. Inside a kernel, `+ - * /`, `&` and
comparisons work on `Lanes` as they do on arrays, and a scalar on the right is broadcast.

Numba's cache watches only a kernel's own file: after editing this one, delete `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)
from numpy import uint64

from ...features._utils.compiling import Kernel

LANES = 32
_WORD = ir.IntType(32)
_COMPARISONS: dict[Any, str] = {
    operator.le: "<=",
    operator.lt: "<",
    operator.gt: ">",
    operator.eq: "==",
}
_allocating: Callable[[Any], Callable[..., Any]] = register_jitable
#: Numba's own types give callers the typing context as a first argument.
_instruction: Callable[[Any], Callable[..., Any]] = intrinsic


class Lanes(types.Type):
    """The Numba type of `count` floats, unsigned integers or booleans held in registers."""

    def __init__(self, scalar: Any, count: int = LANES) -> None:
        self.scalar, self.count = scalar, count
        super().__init__(f"Lanes({scalar}, {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        scalar = manager.lookup(kind.scalar).get_value_type()
        super().__init__(manager, kind, ir.VectorType(scalar, kind.count))  # type: ignore[no-untyped-call]


def inlined(function: Kernel) -> Kernel:
    """Compile into the calling kernel, with no counting of references to arrays."""
    return register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function)


@inlined
def mix(key: Any) -> Any:
    """Scramble 64 bits. Every random choice is a hash of the seed and of where it is made."""
    key = (key ^ (key >> uint64(32))) * uint64(0x9E3779B97F4A7C15)
    key = (key ^ (key >> uint64(29))) * uint64(0xBF58476D1CE4E5B9)
    return key ^ (key >> uint64(32))


@_allocating
def aligned(count: int, kind: Any) -> Any:
    """Zeros that start on a cache line. A load that spans two lines takes twice as long."""
    room = np.zeros(count + 64, kind)
    first = (64 - np.int64(room.ctypes.data) % 64) // room.itemsize
    return room[first : first + count]


def _repeat(builder: Any, value: Any, count: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, count)(None))


@_instruction
def full(_: Any, value: Any) -> Any:
    """Return the same scalar in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0])

    return Lanes(value)(value), build


def _address(context: Any, builder: Any, array: Any, arguments: Any, lanes: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    kind = context.get_value_type(lanes)
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


def loader(count: int) -> Callable[..., Any]:
    """Make a function that returns `count` items of a C-ordered array, from a flat position."""

    def load(_: Any, array: Any, start: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = _address(context, builder, array, arguments, signature.return_type)
            return builder.load(first, align=1)

        return Lanes(array.dtype, count)(array, start), build

    return _instruction(load)


load = loader(LANES)


@_instruction
def store(_: Any, array: Any, start: Any, values: Any) -> Any:
    """Write the lanes to a C-ordered array of their type, from a flat position."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, arguments, values), align=1)

    return types.void(array, start, values), build


@_instruction
def look_up(_: Any, table: Any, places: Any) -> Any:
    """Return the lanes of `table` at some places. LLVM makes one permutation of it, if it can."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = arguments[0]
        words = builder.zext(arguments[1], ir.VectorType(_WORD, places.count))
        for at in map(_WORD, range(table.count)):
            value = builder.extract_element(arguments[0], builder.extract_element(words, at))
            found = builder.insert_element(found, value, at)
        return found

    return table(table, places), build


def _conversion(name: str, scalar: Any) -> Callable[..., Any]:
    def convert(_: Any, values: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind = context.get_value_type(signature.return_type)
            return getattr(builder, name)(arguments[0], kind)

        return Lanes(scalar, values.count)(values), build

    return _instruction(convert)


#: From single to double precision, from doubles to their bits, and back.
widen = _conversion("fpext", types.float64)
as_bits, as_doubles = _conversion("bitcast", types.uint64), _conversion("bitcast", types.float64)
#: From unsigned integers to single precision.
as_floats = _conversion("uitofp", types.float32)


def _on_doubles(name: str) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        shape = ir.FunctionType(kind, [kind] * len(arguments))
        function = cgutils.get_or_insert_function(builder.module, shape, f"{name}.v{kind.count}f64")
        return builder.call(function, arguments)

    return build


@_instruction
def fma(_: Any, first: Any, second: Any, added: Any) -> Any:
    """Multiply doubles and add, in one step on processors that have it."""
    return first(first, second, added), _on_doubles("llvm.fmuladd")


@_instruction
def sqrt(_: Any, values: Any) -> Any:
    """Return the square roots of doubles."""
    return values(values), _on_doubles("llvm.sqrt")


@_instruction
def tile_bytes(_: Any, word: Any) -> Any:
    """Return the four bytes of a uint32, lowest first, eight times over."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = _repeat(builder, arguments[0], LANES // 4)
        return builder.bitcast(words, context.get_value_type(signature.return_type))

    return Lanes(types.uint8)(types.uint32), build


@_instruction
def mask_of(_: Any, bits: Any) -> Any:
    """Return the booleans whose lane `i` is bit `i` of a uint32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.boolean)(types.uint32), build


@_instruction
def bits_of(_: Any, mask: Any) -> Any:
    """Return the uint64 whose bit `i` is lane `i` of some booleans."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.uint64(mask), build


@_instruction
def count_bits(_: Any, bits: Any) -> Any:
    """Return how many of an integer's bits are set."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return bits(bits), build


@_instruction
def bytes_of(_: Any, word: Any) -> Any:
    """Return the eight bytes of a uint64, lowest first."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))

    return Lanes(types.uint8, 8)(types.uint64), build


@_instruction
def lane(_: Any, values: Any, position: Any) -> Any:
    """Return one lane's scalar."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return values.scalar(values, position), build


@_instruction
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose lane by lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments)

    return chosen(mask, chosen, chosen), build


@_instruction
def argmax(_: Any, values: Any) -> Any:
    """Return the last lane that holds the greatest float32, to 18 bits. None may be negative."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = ir.VectorType(_WORD, LANES)
        rounded = builder.and_(builder.bitcast(arguments[0], words), words([-LANES] * LANES))
        tagged = builder.or_(rounded, words(list(range(LANES))))
        greatest = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(_WORD, [words]),
            f"llvm.vector.reduce.smax.v{LANES}i32",
        )
        return builder.and_(builder.call(greatest, [tagged]), _WORD(LANES - 1))

    return types.uint32(values), build


def _define(operation: Any, on_floats: str, on_integers: str) -> None:
    compares = on_floats == "fcmp_ordered"

    @type_callable(operation)
    def infer(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, Lanes):
                return Lanes(types.boolean, left.count) if compares else left
            return None

        return result

    @lower_builtin(operation, Lanes, Lanes)
    @lower_builtin(operation, Lanes, types.Number)
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (kind, other), (left, right) = signature.args, arguments
        if other != kind:
            right = _repeat(builder, context.cast(builder, right, other, kind.scalar), kind.count)
        emit = getattr(builder, on_floats if isinstance(kind.scalar, types.Float) else on_integers)
        return emit(_COMPARISONS[operation], left, right) if compares else emit(left, right)


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", "udiv")
_define(operator.and_, "and_", "and_")
for _comparison in _COMPARISONS:
    _define(_comparison, "fcmp_ordered", "icmp_unsigned")
