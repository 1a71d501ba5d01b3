"""Scalar machine operations that Numba does not spell."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import inline

WORD_BYTES = 8
ROUNDER = 1.5 * 2.0**52
"""Adding this to a float leaves its nearest integer in the low bits, and it vectorises."""
ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))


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
def word_at(typing: Any, array: Any, position: Any) -> Any:
    """The WORD_BYTES bytes from one element of a flat array on, with the first element in the low bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        own, word = context.make_array(array)(context, builder, args[0]), ir.IntType(8 * WORD_BYTES)
        if context.enable_boundscheck:
            last = builder.add(args[1], args[1].type(word.width // array.dtype.bitwidth - 1))
            cgutils.do_boundscheck(context, builder, last, own.nitems)
        address = builder.bitcast(builder.gep(own.data, [args[1]]), word.as_pointer())
        return builder.load(address, align=1, typ=word)

    return types.uint64(array, types.int64), generate


@inline
def eight_at(indices: np.ndarray, first: int) -> tuple[np.uint64, ...]:
    """Eight uint32, in half as many loads."""
    low, high = np.uint64(0xFFFFFFFF), np.uint64(32)
    a, b = word_at(indices, first), word_at(indices, first + 2)
    c, d = word_at(indices, first + 4), word_at(indices, first + 6)
    return a & low, a >> high, b & low, b >> high, c & low, c >> high, d & low, d >> high


@intrinsic
def read_shared(typing: Any, array: Any, position: Any) -> Any:
    """An int64 that another thread may be writing; the compiler cannot hoist the read out of a loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.load_atomic(builder.gep(data, [args[1]]), "seq_cst", 8)

    return types.int64(array, types.int64), generate


@intrinsic
def next_step(typing: Any, count: Any) -> Any:
    """count + 1, hidden from the optimiser. An unrolled loop mispredicts twice on a short run, not once."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        hide = ir.FunctionType(args[0].type, [args[0].type])
        following = builder.asm(hide, "", "=r,0", [builder.add(args[0], args[0].type(1))], side_effect=False)
        builder.assume(builder.icmp_signed(">=", following, following.type(0)))
        return following

    return types.int64(types.int64), generate


@intrinsic
def prefetch(typing: Any, array: Any, position: Any) -> Any:
    """Start loading an element into the cache. A position past the end does no harm."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        flag = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return types.void(array, types.int64), generate


@inline
def nearest_integer(value: float) -> int:
    return np.int64(as_bits(value + ROUNDER)) - ROUNDER_BITS
