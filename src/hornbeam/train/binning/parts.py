"""Coding a table that comes in parts, and is only ever held as codes: sketch them, agree on a codebook, code them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...model.training_summary import SAMPLE_ROWS
from ...support.errors import HornbeamError, quote
from ...tables.cells import Cells
from ...tables.encoding import describe, encode, encode_actual, encode_target
from ...tables.frames import Frame
from ..boosting.losses import starting_stride
from ..outcome import Outcome, outcome_of
from ..part_rows import TESTING, TRAINING, PartRows
from ..rows import scattered_folds
from ..wild_values import notify_of_wild, tame_range
from .bins import BYTE_VALUES, NARROW_VALUES, Bins
from .codebook import Codebook, Coding, Scored
from .coded_table import CodedTable, empty_cells
from .level_scores import FOLDS, NEW_ROWS
from .sketch import Sketch

LEVEL_SCORING_ROWS = 1_000_000
CELLS_BEHIND_A_BYTE = 16_384


class Part(NamedTuple):
    """Some rows of a table. Columns to be taken as categories, and a target of classes, are already so."""

    frame: Frame
    target: Cells


@dataclass(frozen=True)
class Summary:
    rows: list[int]  # in each part
    named: bool
    sketches: list[Sketch]  # the target's is last
    size: int

    @classmethod
    def of(cls, part: Part, target: str, coding: Coding) -> "Summary":
        size = CELLS_BEHIND_A_BYTE if (coding.most_values or NARROW_VALUES) <= BYTE_VALUES else NARROW_VALUES

        def sketch(name: str, cells: Cells) -> Sketch:
            column = describe(name, cells)
            return Sketch.of(column, encode(column, cells), size)

        frame = part.frame
        sketches = [sketch(name, frame.cells(place)) for place, name in enumerate(frame.names)]
        return cls([frame.rows], frame.named, [*sketches, sketch(target, part.target)], size)

    def merged(self, other: "Summary") -> "Summary":
        if [each.column.name for each in self.sketches] != [each.column.name for each in other.sketches]:
            raise HornbeamError("The parts of the table do not have the same columns in the same order.")
        pairs = zip(self.sketches, other.sketches, strict=True)
        return replace(
            self,
            rows=self.rows + other.rows,
            sketches=[first.merged(second, self.size) for first, second in pairs],
        )


class Coded(NamedTuple):
    """A part's training rows."""

    codes: np.ndarray  # (features, rows)
    levels: dict[int, np.ndarray]  # as in `CodedTable`
    values: np.ndarray  # as in `Outcome`

    def take(self, rows: np.ndarray) -> "Coded":
        return Coded(
            self.codes[:, rows], {place: own[rows] for place, own in self.levels.items()}, self.values[rows]
        )


class HeldOut(NamedTuple):
    """The few rows that the one who leads the fit needs to see."""

    matrix: np.ndarray  # the rows that are not for training, encoded
    actual: np.ndarray
    uses: np.ndarray
    starting: np.ndarray  # the targets that boosting reads its start from
    sample: np.ndarray  # some of all the rows, encoded

    @classmethod
    def joined(cls, parts: Iterable["HeldOut"]) -> "HeldOut":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class PartCoder:
    book: Codebook
    rows: PartRows
    ends: Outcome  # the least and the greatest target that is learnt from

    @classmethod
    def of(cls, summary: Summary, rows: PartRows, classify: bool, coding: Coding) -> "PartCoder":
        """Its codebook still lacks level scores."""
        *inputs, target = summary.sketches
        name = target.column.name
        if target.column.has_missing:
            raise HornbeamError(
                f"The target {quote(name)} contains NaN or is missing in some rows. Drop them first."
            )
        book = Codebook.of(
            coding, summary.named, [Bins.of(each, coding.most_values) for each in inputs], None
        )
        return cls(book, rows, outcome_of(*encode_target(name, target.as_cells(), classify)))

    def tamed(self, target: Sketch) -> "PartCoder":
        values, counts = target.highest + target.column.origin, target.counts
        low, high = tame_range(values, counts)
        if not (is_wild := (values < low) | (values > high)).any():
            return self
        notify_of_wild(target.column.name, int(counts[is_wild].sum()), values[is_wild][-1], (low, high))
        return replace(
            self, ends=self.ends.with_values(np.array([min(low, target.lowest[~is_wild][0]), high]))
        )

    @property
    def wide(self) -> list[int]:
        return [place for place, bins in enumerate(self.book.columns) if bins.is_wide_category]

    def _values(self, part: Part) -> np.ndarray:
        return (
            encode_actual(self.ends.target, part.target) / self.ends.unit if part.frame.rows else np.empty(0)
        )

    def _folds(self, numbers: np.ndarray) -> np.ndarray:
        is_scored = numbers % (self.rows.rows // LEVEL_SCORING_ROWS + 1) == 0
        return np.where(is_scored, scattered_folds(numbers, FOLDS), NEW_ROWS)

    def scoring_sample(self, number: int, part: Part) -> np.ndarray:
        """For some training rows: their folds, their targets and their wide categories."""
        folds = self._folds(self.rows.numbers(number))
        rows = np.flatnonzero((folds != NEW_ROWS) & (self.rows.uses(number) == TRAINING))
        levels = (
            encode(self.book.columns[place].column, part.frame.cells(place).take(rows)) for place in self.wide
        )
        return np.array(
            [
                folds[rows],
                self._values(part)[rows].clip(self.ends.values.min(), self.ends.values.max()),
                *levels,
            ]
        )

    def with_scores(self, sample: np.ndarray) -> "PartCoder":
        folds, values, *levels = sample
        scored = Scored(
            dict(zip(self.wide, levels, strict=True)),
            replace(self.ends, values=values),
            folds.astype(np.intp),
        )
        return replace(self, book=Codebook.of(self.book.coding, self.book.named, self.book.columns, scored))

    def code(self, number: int, part: Part) -> tuple[Coded, HeldOut]:
        if part.frame.rows != self.rows.sizes[number]:
            raise HornbeamError("The table changed while it was being read. Fit to a copy that holds still.")
        book, uses, actual = self.book, self.rows.uses(number), self._values(part)
        actual = np.where(
            uses == TESTING, actual, actual.clip(self.ends.values.min(), self.ends.values.max())
        )
        others = np.flatnonzero(uses != TRAINING)
        training = np.flatnonzero(uses == TRAINING) if len(others) else slice(None)
        numbers = self.rows.numbers(number)[training]
        codes: np.ndarray = np.empty((len(book.features), len(numbers)), book.coding.code_type)
        matrix = np.empty((len(others), len(book.columns)))
        sampled = np.flatnonzero(self.rows.turns(number) < SAMPLE_ROWS)
        sample, operands = np.empty((len(sampled), len(book.columns))), {}
        for place, bins in enumerate(book.columns):
            values = encode(bins.column, part.frame.cells(place))
            matrix[:, place], sample[:, place] = values[others], values[sampled]
            bins.code(values[training], codes[place])
            if bins.is_wide_category or bins.column.kind == "date":
                operands[place] = values[training]
        book.code_derived(operands, self._folds(numbers) if self.wide else None, codes[len(book.columns) :])
        levels = {place: operands[place].astype(np.uint32) for place in self.wide}
        starting = actual[training][numbers % starting_stride(self.rows.rows) == 0]
        return Coded(codes, levels, actual[training]), HeldOut(
            matrix, actual[others] * self.ends.unit, uses[others], starting, sample
        )

    def assemble(self, parts: Iterable[Coded], rows: int, threads: int = 1) -> tuple[CodedTable, Outcome]:
        features, start = len(self.book.features), 0
        cells = empty_cells(rows, features, self.book.coding.code_type)
        by_column = cells[: rows * features].reshape(features, rows)
        values, levels = np.empty(rows), {place: np.empty(rows, np.uint32) for place in self.wide}
        for part in parts:
            own = slice(start, start + len(part.values))
            by_column[:, own], values[own], start = part.codes, part.values, own.stop
            for place, codes in part.levels.items():
                levels[place][own] = codes
        return CodedTable.of(self.book, cells, rows, levels, threads), replace(self.ends, values=values)
