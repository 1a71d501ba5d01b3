"""Machine operations that Numba does not spell: a vector of four floats, bit casts and bit counts.

LLVM's auto-vectoriser only pays off on long loops. Most nodes of a tree are tiny, so the histogram
code names its vectors. LLVM lowers them to whatever the host has.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 4
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INT32 = ir.IntType(32)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="hornbeam_vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_end_type: Any) -> None:
        super().__init__(manager, front_end_type, _VECTOR)


_vector = _VectorType()


def _address(context: Any, builder: Any, array_type: Any, array: Any, slot: Any) -> Any:
    array = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        slots = builder.udiv(array.nitems, slot.type(LANES))
        cgutils.do_boundscheck(context, builder, slot, slots)
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [slot])


@intrinsic
def load(typing: Any, array: Any, slot: Any) -> Any:
    """Vector number `slot` of a contiguous float64 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=8, typ=_VECTOR)

    return _vector(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, slot: Any, value: Any) -> Any:
    """Overwrite vector number `slot` of a contiguous float64 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=8)
        return context.get_dummy_value()

    return types.void(array, types.int64, _vector), generate


@intrinsic
def vector(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.Constant(_VECTOR, ir.Undefined)
        for position, value in enumerate(args):
            result = builder.insert_element(result, value, _INT32(position))
        return result

    return _vector(*[types.float64] * LANES), generate


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """A vector with `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, ir.Undefined), args[0], _INT32(0))
        return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT32, LANES), None))

    return _vector(types.float64), generate


@intrinsic
def lane(typing: Any, value: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_element(*args)

    return types.float64(_vector, types.int64), generate


@intrinsic
def lane_sum(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c, d = (builder.extract_element(args[0], _INT32(position)) for position in range(LANES))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_vector), generate


def _define_arithmetic(python_operator: Any, instruction: str) -> None:
    @intrinsic
    def lanewise(typing: Any, left: Any, right: Any) -> Any:
        return _vector(_vector, _vector), lambda _, builder, __, args: getattr(builder, instruction)(*args)

    @overload(python_operator)
    def implement(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        return (lambda left, right: lanewise(left, right)) if left == right == _vector else None


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")


@intrinsic
def select(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice that is never compiled to a branch, for conditions that the processor cannot predict."""
    result = typing.unify_types(if_true, if_false)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return result(types.boolean, result, result), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit of a non-zero word."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def bit(typing: Any, position: Any) -> Any:
    """A word with only bit `position` modulo 64 set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.shl(args[0].type(1), builder.and_(args[0], args[0].type(63)))

    return types.uint64(types.int64), generate


@intrinsic
def as_float(typing: Any, bits: Any) -> Any:
    return types.float64(types.uint64), lambda _, builder, __, args: builder.bitcast(args[0], ir.DoubleType())


@intrinsic
def as_bits(typing: Any, value: Any) -> Any:
    return types.uint64(types.float64), lambda _, builder, __, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def read_shared(typing: Any, array: Any, position: Any) -> Any:
    """An int64 that another thread may be writing; the compiler cannot hoist the read out of a loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.load_atomic(builder.gep(data, [args[1]]), "acquire", 8)

    return types.int64(array, types.int64), generate
