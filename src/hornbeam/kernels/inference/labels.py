"""A byte for each row of a tile, held in vector registers, and the two ways in which a split changes them."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from ..runtime.vectors import has_avx2, has_avx512

_WIDTH = 64 if has_avx512() else 32
TILE = 8 * _WIDTH
"""Eight registers, whose waits for each other's results overlap."""
TABLE_BYTES = 16
IN_EVERY_BYTE = 0x01010101
"""Bytes come four times over in a word, which a load alone can spread across a register."""
_BYTE, _WORD = ir.IntType(8), ir.IntType(32)
_BYTES, _TABLE = ir.VectorType(_BYTE, _WIDTH), ir.VectorType(_BYTE, TABLE_BYTES)
_REGISTERS = ir.ArrayType(_BYTES, TILE // _WIDTH)


class _Labels(types.Type):
    def __init__(self) -> None:
        super().__init__(name="hornbeam_labels")


@register_model(_Labels)
class _LabelsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Labels) -> None:
        super().__init__(manager, kind, _REGISTERS)


_LABELS = _Labels()


def _slots(
    context: Any, builder: Any, kind: Any, array: Any, start: Any, layout: Any, count: int
) -> list[Any]:
    """The addresses of `count` vectors, from byte `start` of a flat array."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        last = builder.add(start, start.type(count * layout.count - 1))
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    first = builder.bitcast(builder.gep(array.data, [start]), layout.as_pointer())
    return [builder.gep(first, [_WORD(number)]) for number in range(count)]


def _shuffle(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_WORD, len(places)), places))


def _spread(builder: Any, word: Any) -> Any:
    alone = builder.insert_element(ir.Constant(ir.VectorType(_WORD, 1), ir.Undefined), word, _WORD(0))
    return builder.bitcast(_shuffle(builder, alone, alone, [0] * (_WIDTH // 4)), _BYTES)


def _look_up(context: Any, builder: Any, table: Any, places: Any) -> Any:
    width = 2 * TABLE_BYTES if has_avx2(context) else TABLE_BYTES
    parts = [
        _shuffle(builder, places, places, list(range(first, first + width)))
        for first in range(0, _WIDTH, width)
    ]
    parts = [_look_up_part(builder, table, part) for part in parts]
    while len(parts) > 1:
        whole = list(range(2 * parts[0].type.count))
        parts = [_shuffle(builder, *pair, whole) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _look_up_part(builder: Any, table: Any, places: Any) -> Any:
    if places.type.count > TABLE_BYTES:
        kind = ir.FunctionType(places.type, [places.type, places.type])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pshuf.b")
        return builder.call(function, [_shuffle(builder, table, table, [*range(TABLE_BYTES)] * 2), places])
    found = ir.Constant(_TABLE, ir.Undefined)
    for lane in map(_WORD, range(TABLE_BYTES)):  # the form in which LLVM knows a table lookup
        byte = builder.extract_element(table, builder.extract_element(places, lane))
        found = builder.insert_element(found, byte, lane)
    return found


def _relabel(
    builder: Any, labels: Any, source: Any, destination: Any, goes_right: Callable[[int], Any]
) -> Any:
    source, destination = _spread(builder, source), _spread(builder, destination)
    for number in range(_REGISTERS.count):
        own = builder.extract_value(labels, number)
        moves = builder.and_(builder.icmp_unsigned("==", own, source), goes_right(number))
        labels = builder.insert_value(labels, builder.select(moves, destination, own), number)
    return labels


@intrinsic
def zero_labels(typing: Any) -> Any:
    return _LABELS(), lambda *_: ir.Constant(_REGISTERS, None)


@intrinsic
def move_above(
    typing: Any, labels: Any, source: Any, destination: Any, keys: Any, start: Any, cut: Any
) -> Any:
    """Give `destination` to the rows labelled `source` whose signed key, from `start` on, is above `cut`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slots = _slots(context, builder, keys, args[3], args[4], _BYTES, _REGISTERS.count)
        cuts = _spread(builder, args[5])

        def is_above(number: int) -> Any:
            return builder.icmp_signed(">", builder.load(slots[number], align=1, typ=_BYTES), cuts)

        return _relabel(builder, args[0], args[1], args[2], is_above)

    return _LABELS(labels, types.uint32, types.uint32, keys, types.int64, types.uint32), generate


@intrinsic
def move_members(
    typing: Any, labels: Any, source: Any, destination: Any, keys: Any, start: Any, tables: Any, table: Any
) -> Any:
    """As `move_above`, for the rows whose bit is set in the table that starts at byte `table`.

    One line of keys gives each row's byte of the table, and the next line its bit, as a mask.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slots = _slots(context, builder, keys, args[3], args[4], _BYTES, 2 * _REGISTERS.count)
        (address,) = _slots(context, builder, tables, args[5], args[6], _TABLE, 1)
        bits = builder.load(address, align=1, typ=_TABLE)

        def is_member(number: int) -> Any:
            places, masks = (
                builder.load(slot, align=1, typ=_BYTES) for slot in slots[number :: _REGISTERS.count]
            )
            found = builder.and_(_look_up(context, builder, bits, places), masks)
            return builder.icmp_unsigned("!=", found, ir.Constant(_BYTES, None))

        return _relabel(builder, args[0], args[1], args[2], is_member)

    return _LABELS(labels, types.uint32, types.uint32, keys, types.int64, tables, types.int64), generate


@intrinsic
def store_labels(typing: Any, array: Any, start: Any, labels: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for number, slot in enumerate(
            _slots(context, builder, array, args[0], args[1], _BYTES, _REGISTERS.count)
        ):
            builder.store(builder.extract_value(args[2], number), slot, align=1)
        return context.get_dummy_value()

    return types.void(array, types.int64, labels), generate
