"""Coding a table that comes in parts, and is only ever held as codes: agree on a codebook, and code each part."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...model.training_summary import SAMPLE_ROWS
from ...support.errors import HornbeamError, quote
from ...tables.encoding import encode, encode_actual, encode_target
from ..boosting.losses import starting_stride
from ..outcome import Outcome, outcome_of
from ..part_rows import TESTING, TRAINING, VALIDATION, PartRows
from ..split_keys import group_numbers
from ..wild_values import notify_of_wild, tame_range
from .bins import Bins
from .codebook import Codebook, Coding, Scored
from .coded_table import CodedTable, empty_cells
from .part_summary import Part, Summary
from .sketch import Sketch


class Coded(NamedTuple):
    """A part's training rows."""

    codes: np.ndarray  # (features, rows)
    levels: dict[int, np.ndarray]  # as in `CodedTable`
    per_row: dict[str, np.ndarray]  # float64: "values", and any "weights" and "keys"

    @property
    def rows(self) -> int:
        return self.codes.shape[1]

    def take(self, rows: np.ndarray) -> "Coded":
        return Coded(self.codes[:, rows], _taken(self.levels, rows), _taken(self.per_row, rows))


class HeldOut(NamedTuple):
    """The few rows that the one who leads the fit needs to see."""

    matrix: np.ndarray  # the validation and testing rows, encoded
    uses: np.ndarray
    per_row: dict[str, np.ndarray]  # theirs, as in `Coded`
    starting: dict[str, np.ndarray]  # the same, for the rows that boosting reads its start from
    sample: np.ndarray  # some of all the rows, encoded
    training_sizes: np.ndarray  # for each part

    @classmethod
    def joined(cls, parts: Iterable["HeldOut"]) -> "HeldOut":
        return cls._make(map(_joined, zip(*parts, strict=True)))


def _taken(arrays: dict[Any, np.ndarray], rows: np.ndarray | slice) -> dict[Any, np.ndarray]:
    return {name: own[rows] for name, own in arrays.items()}


def _joined(pieces: tuple[Any, ...]) -> Any:
    if isinstance(pieces[0], dict):
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    return np.concatenate(pieces)


@dataclass(frozen=True)
class PartCoder:
    book: Codebook
    rows: PartRows
    ends: Outcome  # the least and the greatest target that is learnt from
    is_weighted: bool
    keeps_keys: bool = False  # with the training rows, for a forest's bags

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
        ends = outcome_of(*encode_target(name, target.as_cells(), classify))
        ends = replace(ends, weight_unit=summary.weights.unit(rows.rows))
        return cls(book, rows, ends, summary.weights.varies)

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

    def outcome(self, per_row: dict[str, np.ndarray]) -> Outcome:
        outcome = replace(self.ends, values=per_row["values"], weights=per_row.get("weights"))
        if (keys := per_row.get("keys")) is None:
            return outcome
        return (
            replace(outcome, times=keys)
            if self.rows.in_time
            else replace(outcome, groups=group_numbers(keys))
        )

    def _per_row(self, number: int, part: Part) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """With each row's use."""
        if part.frame.rows != self.rows.sizes[number]:
            raise _changed_while_read()
        ends, keys = self.ends, part.keys(number)
        uses = self.rows.uses(number, keys)
        values = encode_actual(ends.target, part.target) / ends.unit if len(uses) else np.empty(0)
        tame = values.clip(ends.values.min(), ends.values.max())
        per_row = {"values": np.where(uses == TESTING, values, tame)}
        if part.weights is not None and self.is_weighted:
            per_row["weights"] = part.weights / ends.weight_unit
        if keys is not None:
            per_row["keys"] = keys
        return per_row, uses

    def scoring_sample(self, number: int, part: Part) -> np.ndarray:
        """For some training rows: their folds, targets, weights and wide categories."""
        part = part.with_weight()
        per_row, uses = self._per_row(number, part)
        rows = np.flatnonzero(self.rows.scores_levels(number) & (uses == TRAINING))
        levels = (
            encode(self.book.columns[place].column, part.frame.cells(place).take(rows)) for place in self.wide
        )
        folds = self.rows.folds(number, per_row.get("keys"))
        weights = per_row["weights"][rows] if self.is_weighted else np.ones(len(rows))
        return np.array([folds[rows], per_row["values"][rows], weights, *levels])

    def with_scores(self, sample: np.ndarray) -> "PartCoder":
        folds, values, weights, *levels = sample
        scored = Scored(
            dict(zip(self.wide, levels, strict=True)),
            replace(self.ends, values=values, weights=weights),
            folds.astype(np.intp),
        )
        return replace(self, book=Codebook.of(self.book.coding, self.book.named, self.book.columns, scored))

    def code(self, number: int, part: Part) -> tuple[Coded, HeldOut]:
        book, part = self.book, part.with_weight()
        per_row, uses = self._per_row(number, part)
        others = np.flatnonzero((uses == VALIDATION) | (uses == TESTING))
        training = np.flatnonzero(uses == TRAINING) if uses.any() else slice(None)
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
        folds = self.rows.folds(number, per_row.get("keys"))[training] if self.wide else None
        book.code_derived(operands, folds, codes[len(book.columns) :])
        levels = {place: operands[place].astype(np.uint32) for place in self.wide}
        kept = {name: own[training] for name, own in per_row.items() if name != "keys" or self.keeps_keys}
        starting = _taken(kept, numbers % starting_stride(self.rows.rows) == 0)
        held_out = HeldOut(
            matrix, uses[others], _taken(per_row, others), starting, sample, np.array([len(numbers)])
        )
        return Coded(codes, levels, kept), held_out

    def assemble(self, parts: Iterable[Coded], rows: int, threads: int = 1) -> tuple[CodedTable, Outcome]:
        features, start = len(self.book.features), 0
        cells = empty_cells(rows, features, self.book.coding.code_type)
        by_column = cells[: rows * features].reshape(features, rows)
        per_row = defaultdict(partial(np.empty, rows), values=np.empty(rows))
        levels = {place: np.empty(rows, np.uint32) for place in self.wide}
        for part in parts:
            own = slice(start, start := start + part.rows)
            if start > rows:
                break
            by_column[:, own] = part.codes
            for name, numbers in part.per_row.items():
                per_row[name][own] = numbers
            for place, codes in part.levels.items():
                levels[place][own] = codes
        if start != rows:
            raise _changed_while_read()
        return CodedTable.of(self.book, cells, rows, levels, threads), self.outcome(per_row)


def _changed_while_read() -> HornbeamError:
    return HornbeamError("The table changed while it was being read. Fit to a copy that holds still.")
