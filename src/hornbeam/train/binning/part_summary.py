"""A part of a table, and a summary of it that merges with the other parts'."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...model.schema import Column
from ...support.errors import HornbeamError
from ...tables.cells import Cells
from ...tables.encoding import describe, encode
from ...tables.frames import Frame
from ..outcome import are_counts, check_weights, unit_of_weights
from ..split_keys import split_keys
from .bins import BYTE_VALUES, NARROW_VALUES
from .codebook import Coding
from .sketch import Sketch

CELLS_BEHIND_A_BYTE = 16_384


class Part(NamedTuple):
    """Some rows of a table. Columns to be taken as categories, and a target of classes, are already so."""

    frame: Frame
    target: Cells
    weights: np.ndarray | None = None
    groups: Cells | None = None  # or dates

    def with_weight(self) -> "Part":
        """Without the rows of weight 0."""
        if self.weights is None or self.weights.all():
            return self
        frame, rows = self.frame, np.flatnonzero(self.weights)
        taken = Frame(frame.names, frame.named, len(rows), lambda place: frame.cells(place).take(rows))
        return Part(taken, self.target.take(rows), self.weights[rows], self.groups and self.groups.take(rows))

    def keys(self, number: int) -> np.ndarray | None:
        return None if self.groups is None else split_keys(self.groups, number)


class WeightRange(NamedTuple):
    least: float = np.inf
    greatest: float = 0.0
    total: float = 0.0
    count_rows: bool = True

    @classmethod
    def of(cls, weights: np.ndarray | None) -> "WeightRange":
        if weights is None or not len(weights):
            return cls()
        check_weights(weights)
        return cls(weights.min(), weights.max(), weights.sum(), are_counts(weights))

    def merged(self, other: "WeightRange") -> "WeightRange":
        least, greatest, total, count_rows = zip(self, other, strict=True)
        return WeightRange(min(least), max(greatest), sum(total), all(count_rows))

    @property
    def varies(self) -> bool:
        return self.least < self.greatest

    def unit(self, rows: int) -> float:
        """As `Outcome.weight_unit`."""
        return unit_of_weights(self.total / rows, self.count_rows) if self.varies else self.greatest or 1.0


@dataclass(frozen=True)
class Summary:
    rows: list[int]  # in each part
    named: bool
    sketches: list[Sketch]  # the target's is last
    size: int
    weights: WeightRange
    keys: Sketch | None
    kinds_of_groups: frozenset[str]

    @classmethod
    def of(cls, number: int, whole: Part, target: str, coding: Coding) -> "Summary":
        size = CELLS_BEHIND_A_BYTE if (coding.most_values or NARROW_VALUES) <= BYTE_VALUES else NARROW_VALUES

        def sketch(name: str, cells: Cells) -> Sketch:
            column = describe(name, cells)
            return Sketch.of(column, encode(column, cells), size)

        part = whole.with_weight()
        frame, groups, keys = part.frame, part.groups, part.keys(number)
        sketches = [sketch(name, frame.cells(place)) for place, name in enumerate(frame.names)]
        # A class stays one even if none of its rows has weight.
        sketches.append(sketch(target, whole.target if whole.target.kind == "category" else part.target))
        return cls(
            [frame.rows],
            frame.named,
            sketches,
            size,
            WeightRange.of(part.weights),
            None if keys is None else Sketch.of(Column("groups", "number"), keys, size),
            frozenset([groups.kind] if groups and not groups.is_missing().all() else []),
        )

    def merged(self, other: "Summary") -> "Summary":
        if [each.column.name for each in self.sketches] != [each.column.name for each in other.sketches]:
            raise HornbeamError("The parts of the table do not have the same columns in the same order.")
        if len(kinds := self.kinds_of_groups | other.kinds_of_groups) > 1:
            raise HornbeamError(
                f"The groups are a {min(kinds)} in some parts of the table and a {max(kinds)} in others. "
                "Give them one type."
            )
        pairs = zip(self.sketches, other.sketches, strict=True)
        return replace(
            self,
            rows=self.rows + other.rows,
            sketches=[first.merged(second, self.size) for first, second in pairs],
            weights=self.weights.merged(other.weights),
            keys=self.keys and other.keys and self.keys.merged(other.keys, self.size),
            kinds_of_groups=kinds,
        )
