"""A 256-bit vector for kernels: four float64 or eight uint32.

LLVM's auto-vectoriser only pays off on long loops, and most nodes of a tree are tiny. So the hot loops
name their vectors and pad their arrays. LLVM lowers the vectors to whatever the host has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from .jit import inline

LANES = 4
CODE_LANES = 8
_INT32 = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element, self.is_float = element, element == types.float64
        super().__init__(name=f"hornbeam_vector({element})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _layout(kind))


_FLOATS, _CODES = _Vector(types.float64), _Vector(types.uint32)


def has_avx2(context: Any) -> bool:
    return "+avx2" in context.codegen().magic_tuple()[2]


def has_avx512() -> bool:
    """For layouts, which are fixed before any kernel is compiled."""
    return "+avx512bw" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)


def _vector_of(element: Any) -> _Vector:
    return _FLOATS if isinstance(element, types.Float) else _CODES


def _layout(kind: _Vector) -> Any:
    return ir.VectorType(ir.DoubleType(), LANES) if kind.is_float else ir.VectorType(_INT32, CODE_LANES)


def _address(context: Any, builder: Any, array_type: Any, array: Any, slot: Any) -> Any:
    layout = _layout(_vector_of(array_type.dtype))
    array = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, slot, builder.udiv(array.nitems, slot.type(layout.count)))
    return builder.gep(builder.bitcast(array.data, layout.as_pointer()), [slot])


def _assemble(builder: Any, kind: _Vector, values: Any) -> Any:
    result = ir.Constant(_layout(kind), ir.Undefined)
    for position, value in enumerate(values):
        result = builder.insert_element(result, value, _INT32(position))
    return result


def _compare(builder: Any, kind: _Vector, relation: str, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if kind.is_float else builder.icmp_unsigned)(relation, left, right)


@intrinsic
def load(typing: Any, array: Any, slot: Any) -> Any:
    """Vector number `slot` of a contiguous float64 or uint32 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(
            _address(context, builder, array, *args), align=4, typ=_layout(signature.return_type)
        )

    return _vector_of(array.dtype)(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, slot: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)
        return context.get_dummy_value()

    return types.void(array, types.int64, _vector_of(array.dtype)), generate


@intrinsic
def store_from(typing: Any, array: Any, position: Any, value: Any) -> Any:
    """As `store`, from any element on. A slice would spend as long again on its ends."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        own, layout = context.make_array(array)(context, builder, args[0]), args[2].type
        if context.enable_boundscheck:
            last = builder.add(args[1], args[1].type(layout.count - 1))
            cgutils.do_boundscheck(context, builder, last, own.nitems)
        builder.store(
            args[2], builder.bitcast(builder.gep(own.data, [args[1]]), layout.as_pointer()), align=4
        )
        return context.get_dummy_value()

    return types.void(array, types.int64, _vector_of(array.dtype)), generate


@intrinsic
def pick(typing: Any, cells: Any, rows: Any, stride: Any, slot: Any) -> Any:
    """The unsigned integers `cells[rows[i] * stride]`, for the eight i of vector number `slot`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def item(number: int, index: Any) -> Any:
            kind = signature.args[number]
            array = context.make_array(kind)(context, builder, args[number])
            check = context.enable_boundscheck
            return builder.load(
                cgutils.get_item_pointer(context, builder, kind, array, [index], boundscheck=check)
            )

        first = builder.mul(args[3], args[3].type(CODE_LANES))
        chosen = [
            builder.zext(item(1, builder.add(first, first.type(i))), first.type) for i in range(CODE_LANES)
        ]
        picked = [item(0, builder.mul(row, args[2])) for row in chosen]
        return _assemble(builder, _CODES, [builder.zext(value, _INT32) for value in picked])

    return _CODES(cells, rows, types.int64, types.int64), generate


@intrinsic
def vector(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    return _FLOATS(*[types.float64] * LANES), lambda _, builder, __, args: _assemble(builder, _FLOATS, args)


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """A vector with `value` in every lane: floats for a float, else codes."""
    kind = _vector_of(value)
    copies = _layout(kind).count
    return kind(kind.element), lambda _, builder, __, args: _assemble(builder, kind, [*args] * copies)


@intrinsic
def lane(typing: Any, value: Any, position: Any) -> Any:
    return value.element(value, types.int64), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def where_above(typing: Any, left: Any, right: Any, if_above: Any, otherwise: Any) -> Any:
    """Lane by lane, `if_above` where left > right."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(_compare(builder, left, ">", *args[:2]), *args[2:])

    return left(left, left, left, left), generate


@intrinsic
def odd_lanes(typing: Any, codes: Any) -> Any:
    """A bit for each lane that holds an odd number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.trunc(args[0], ir.VectorType(ir.IntType(1), CODE_LANES))
        return builder.zext(builder.bitcast(flags, ir.IntType(CODE_LANES)), ir.IntType(64))

    return types.int64(_CODES), generate


@intrinsic
def reorder(typing: Any, value: Any, order: Any) -> Any:
    """Lane i gets lane `order[i]`. A float counts as two lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.bitcast(args[0], _layout(_CODES))
        if has_avx2(context):
            kind = ir.FunctionType(lanes.type, [lanes.type, lanes.type])
            permute = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.permd")
            lanes = builder.call(permute, [lanes, args[1]])
        else:
            places = (builder.extract_element(args[1], _INT32(lane)) for lane in range(CODE_LANES))
            lanes = _assemble(builder, _CODES, [builder.extract_element(lanes, place) for place in places])
        return builder.bitcast(lanes, args[0].type)

    return value(value, _CODES), generate


@intrinsic
def first_lanes(typing: Any, count: Any, value: Any, padding: Any) -> Any:
    """`value` in the first `count` lanes, and `padding` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _layout(value).count
        positions = ir.Constant(ir.VectorType(_INT32, lanes), list(range(lanes)))
        limit = builder.insert_element(positions, args[0], _INT32(0))
        limit = builder.shuffle_vector(limit, limit, ir.Constant(positions.type, None))
        return builder.select(builder.icmp_signed("<", positions, limit), *args[1:])

    return value(types.int32, value, value), generate


@intrinsic
def as_floats(typing: Any, codes: Any, half: Any) -> Any:
    """The lower (0) or upper (1) four codes, which must be under 2**31."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = ir.Constant(
            ir.VectorType(_INT32, LANES), [half.literal_value * LANES + i for i in range(LANES)]
        )
        return builder.sitofp(builder.shuffle_vector(args[0], args[0], mask), _layout(_FLOATS))

    return (_FLOATS(_CODES, half), generate) if isinstance(half, types.IntegerLiteral) else None


Combine = Callable[[Any, _Vector, Any, Any], Any]


def _lanewise(combine: Combine) -> Any:
    @intrinsic
    def lanewise(typing: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda _, builder, __, args: combine(builder, left, *args)

    return lanewise


def _across(combine: Combine) -> Any:
    @intrinsic
    def across(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            folded, count = args[0], _layout(value).count
            for distance in (4, 2, 1) if count == CODE_LANES else (2, 1):
                swap = ir.Constant(ir.VectorType(_INT32, count), [i ^ distance for i in range(count)])
                folded = combine(builder, value, folded, builder.shuffle_vector(folded, folded, swap))
            return builder.extract_element(folded, _INT32(0))

        return value.element(value), generate

    return across


def _instruction(for_floats: str, for_codes: str) -> Combine:
    return lambda builder, kind, a, b: getattr(builder, for_floats if kind.is_float else for_codes)(a, b)


def _extreme(relation: str) -> Combine:
    return lambda builder, kind, a, b: builder.select(_compare(builder, kind, relation, a, b), a, b)


def _define_operator(python_operator: Any, for_floats: str, for_codes: str) -> None:
    lanewise = _lanewise(_instruction(for_floats, for_codes))

    @overload(python_operator)
    def implement(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        if isinstance(left, _Vector) and left == right:
            return lambda left, right: lanewise(left, right)
        return None


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "udiv")
_define_operator(operator.rshift, "", "lshr")
_define_operator(operator.lshift, "", "shl")
_define_operator(operator.and_, "", "and_")
_define_operator(operator.or_, "", "or_")
lane_or = _across(_instruction("", "or_"))
minimum = _lanewise(_extreme("<"))
maximum = _lanewise(_extreme(">"))
lane_min = _across(_extreme("<"))
lane_max = _across(_extreme(">"))
lane_sum = _across(_instruction("fadd", "add"))


@inline
def add_to(array: Any, slot: int, value: Any) -> None:
    store(array, slot, load(array, slot) + value)


@inline
def vectors_for(rows: int) -> int:
    return (rows + CODE_LANES - 1) >> 3
