"""How a table's cells become codes. One codebook serves a frame, or every part of a larger table."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...model.derived import Derived, date_parts, lookup
from ...model.schema import MOST_COLUMNS, Column, Schema
from ...support.errors import HornbeamError
from ..outcome import Outcome
from ..tuning.constants import SCORE_BINS
from .bins import BYTE_VALUES, NARROW_VALUES, Bins
from .level_scores import NEW_ROWS, Scoring, score_levels
from .sketch import Sketch
from .wide_levels import common_levels

MOST_ROWS = 2**30


@dataclass(frozen=True)
class Coding:
    """What a method asks of its codes."""

    most_values: int | None = NARROW_VALUES  # for one feature; None keeps every value apart
    scoring: Scoring = "out_of_fold"
    categorical: frozenset[int] = frozenset()  # the places of numbers to take as levels
    underived: frozenset[str] = frozenset()  # columns that nothing is derived from, as a constraint must hold
    holds_rows_out: bool = False
    known: tuple[Column, ...] = ()  # the columns of an earlier model, whose encoding must be kept

    @property
    def code_type(self) -> type:
        return np.uint8 if self.most_values is not None and self.most_values <= BYTE_VALUES else np.uint16


class Scored(NamedTuple):
    """The rows that level scores are read from."""

    levels: Mapping[int, np.ndarray]  # each wide category's codes, by its place
    outcome: Outcome
    folds: np.ndarray


@dataclass(frozen=True)
class Codebook:
    coding: Coding
    named: bool
    columns: list[Bins]
    derived: list[Bins]
    fold_scores: dict[int, np.ndarray]  # for each wide category, as `score_levels` gives them
    common: dict[int, np.ndarray]  # and its levels that sets can tell apart

    @classmethod
    def of(cls, coding: Coding, named: bool, columns: list[Bins], scored: Scored | None) -> "Codebook":
        derived = [
            _part_bins(part, coding)
            for bins in columns
            if bins.column.name not in coding.underived
            for part in date_parts(bins.column)
        ]
        fold_scores = {}
        for place, codes in scored.levels.items() if scored else ():
            assert scored is not None
            column = columns[place].column
            fold_scores[place] = score_levels(
                codes, column.unseen_code + 1, scored.outcome, scored.folds, coding.scoring
            )
            derived.append(_score_bins(column, fold_scores[place], codes, scored.folds, coding))
        check_size(0, len(columns) + len(derived))
        common = {place: common_levels(codes) for place, codes in scored.levels.items()} if scored else {}
        return cls(coding, named, columns, derived, fold_scores, common)

    @cached_property
    def features(self) -> list[Bins]:
        return self.columns + self.derived

    @cached_property
    def schema(self) -> Schema:
        derived = tuple(bins.column for bins in self.derived if isinstance(bins.column, Derived))
        return Schema(tuple(bins.column for bins in self.columns), self.named, derived)

    def code_derived(
        self, operands: Mapping[int, np.ndarray], folds: np.ndarray | None, codes: np.ndarray
    ) -> None:
        """Fill `codes` (derived features, rows), from the encoded columns that they are derived from."""
        for bins, feature, sources, own in zip(
            self.derived, self.schema.derived, self.schema.sources, codes, strict=True
        ):
            if feature.operation == "score":
                bins.code(self.fold_scores[sources[0]][operands[sources[0]].astype(np.intp), folds], own)
            else:
                bins.code(feature.compute(*(operands[source] for source in sources)), own)


def check_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise HornbeamError(
            f"The table has {columns:,} columns, derived ones included; the limit is {MOST_COLUMNS:,}."
        )
    if rows > MOST_ROWS:
        raise HornbeamError(f"The table has {rows:,} rows; the limit is {MOST_ROWS:,}.")


def _part_bins(part: Derived, coding: Coding) -> Bins:
    values = np.arange(part.low or 0, (part.high or 0) + 1, dtype=np.float64)
    return Bins.of(Sketch.of(part, values), coding.most_values)._replace(column=part)


def _score_bins(
    category: Column, scores: np.ndarray, codes: np.ndarray, folds: np.ndarray, coding: Coding
) -> Bins:
    """Out of fold, the bins are coarse: a fine score would tell a row's level and fold, and so the labels left out."""
    feature = lookup("score", (category,), scores[:, NEW_ROWS].copy())
    most = (
        min(SCORE_BINS, coding.most_values or SCORE_BINS)
        if coding.scoring == "out_of_fold"
        else coding.most_values
    )
    return Bins.of(Sketch.of(feature, scores[codes.astype(np.intp), folds]), most)._replace(column=feature)
