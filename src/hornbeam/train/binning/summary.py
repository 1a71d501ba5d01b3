"""What a part says about its columns, in a form that merges.

A column of numbers is summed up by those of its distinct values whose hashes are smallest. That is an even
sample of the distinct values, and the same one however the rows were divided.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...model.schema import Column
from ...support.errors import HornbeamError, quote
from ...tables.cells import Cells
from ...tables.encoding import describe, encode, level_order
from ...tables.frames import Frame

SCATTER = 0x9E3779B97F4A7C15
"""Odd, so multiplying by it modulo 2**64 can be undone."""


class Part(NamedTuple):
    """Some rows of a table. Columns to be taken as categories, and a target of classes, are already so."""

    frame: Frame
    target: Cells


@dataclass(frozen=True)
class Sketch:
    column: Column
    hashes: np.ndarray  # uint64, rising; one more than was asked for shows that there were more still
    ends: np.ndarray  # the least and greatest values, and the least and greatest finite ones

    @property
    def is_blank(self) -> bool:
        return not (self.column.levels or len(self.ends))

    def as_cells(self) -> Cells:
        """Each level once, or else the ends."""
        if levels := self.column.levels:
            return Cells("category", np.arange(len(levels)), levels)
        return Cells(self.column.kind, self.ends)

    def values(self) -> np.ndarray:
        sampled = (self.hashes * np.uint64(pow(SCATTER, -1, 2**64))).view(np.float64)
        missing = [np.nan] if self.column.has_missing else []
        return np.concatenate([sampled, self.ends, missing])


@dataclass(frozen=True)
class Summary:
    rows: list[int]  # in each part
    named: bool
    sketches: list[Sketch]  # the target's is last


def summarise(part: Part, target: str, size: int) -> Summary:
    frame = part.frame
    sketches = [_sketch(name, frame.cells(place), size) for place, name in enumerate(frame.names)]
    return Summary([frame.rows], frame.named, [*sketches, _sketch(target, part.target, 0)])


def merge(first: Summary, second: Summary, size: int) -> Summary:
    if [each.column.name for each in first.sketches] != [each.column.name for each in second.sketches]:
        raise HornbeamError("The parts of the table do not have the same columns in the same order.")
    sketches = [_merged(*pair, size) for pair in zip(first.sketches, second.sketches, strict=True)]
    return Summary(first.rows + second.rows, first.named, sketches)


def _sketch(name: str, cells: Cells, size: int) -> Sketch:
    column = describe(name, cells)
    if column.kind == "category":
        return Sketch(column, np.empty(0, np.uint64), np.empty(0))
    if column.origin:
        raise HornbeamError(
            f"Column {quote(name)} holds integers beyond 2**53, which a table in parts cannot tell apart. "
            "Drop it, or cast it to floats."
        )
    values = encode(column, cells) + 0.0  # which makes one value of 0.0 and -0.0
    missing = np.isnan(values)
    has_missing = bool(missing.any())
    if has_missing:
        values = values[~missing]
    hashes = _smallest(values.view(np.uint64) * np.uint64(SCATTER), size)
    return Sketch(replace(column, has_missing=has_missing), hashes, _ends(values))


def _merged(first: Sketch, second: Sketch, size: int) -> Sketch:
    if first.is_blank:
        first, second = second, first
    if first.column.kind != second.column.kind and not second.is_blank:
        raise HornbeamError(
            f"Column {quote(first.column.name)} is a {first.column.kind} in some parts of the table "
            f"and a {second.column.kind} in others. Give it one type."
        )
    column = replace(
        first.column,
        levels=tuple(sorted({*first.column.levels, *second.column.levels}, key=level_order)),
        has_missing=first.column.has_missing or second.column.has_missing,
    )
    hashes = _smallest(np.concatenate([first.hashes, second.hashes]), size)
    return Sketch(column, hashes, _ends(np.concatenate([first.ends, second.ends])))


def _smallest(hashes: np.ndarray, size: int) -> np.ndarray:
    hashes.sort()
    is_new = np.ones(len(hashes), bool)
    is_new[1:] = hashes[1:] != hashes[:-1]
    return hashes[np.flatnonzero(is_new)[: size + 1]]


def _ends(values: np.ndarray) -> np.ndarray:
    ends = np.array([values.min(), values.max()] if len(values) else [])
    return ends if np.isfinite(ends).all() else np.append(ends, _ends(values[np.isfinite(values)]))
