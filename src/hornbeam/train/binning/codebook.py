"""One coding for every part, drawn up from their merged summaries."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...kernels.ranks import BLOCK, rank_values
from ...model.schema import Column
from ...support.errors import HornbeamError, quote
from ...tables.encoding import encode, encode_actual, encode_target
from ..boosting.losses import starting_stride
from ..outcome import Outcome, outcome_of
from .coded_table import CodedTable, Ranked, code_type, empty_cells, rank_levels, rank_numbers, table_of
from .layout import TRAINING, Layout
from .level_scores import score_levels
from .summary import Part, Sketch, Summary

LEVEL_SCORING_ROWS = 1_000_000


class Coded(NamedTuple):
    """A part's training rows."""

    codes: np.ndarray  # (columns, rows)
    values: np.ndarray  # as in `Outcome`


class HeldOut(NamedTuple):
    """The few rows that the one who leads the fit needs to see."""

    matrix: np.ndarray  # the rows that are not for training, encoded
    actual: np.ndarray
    uses: np.ndarray
    starting: np.ndarray  # the targets that boosting reads its start from


@dataclass(frozen=True)
class Codebook:
    layout: Layout
    named: bool
    columns: list[Column]
    ends: Outcome  # the least and the greatest target
    most_values: int
    ranked: list[Ranked] = field(default_factory=list)
    # For each wide category, the out-of-fold scores of the rows that its levels were scored on.
    own_scores: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def wide(self) -> list[int]:
        return [
            place for place, each in enumerate(self.columns) if each.kind == "category" and not each.is_set
        ]

    @property
    def _scoring_stride(self) -> int:
        return self.layout.rows // LEVEL_SCORING_ROWS + 1

    def _values(self, part: Part) -> np.ndarray:
        if not part.frame.rows:
            return np.empty(0)
        return encode_actual(self.ends.target, part.target) / self.ends.unit

    def scoring_sample(self, number: int, part: Part) -> np.ndarray:
        """For some training rows: their places in the sample, their targets and their wide categories."""
        places, skipped = np.divmod(self.layout.numbers(number), self._scoring_stride)
        rows = np.flatnonzero((skipped == 0) & (self.layout.uses(number) == TRAINING))
        levels = (encode(self.columns[place], part.frame.cells(place).take(rows)) for place in self.wide)
        return np.array([places[rows], self._values(part)[rows], *levels])

    def with_ranks(self, summary: Summary, size: int, scoring_sample: np.ndarray | None) -> "Codebook":
        scored, own_scores = {}, {}
        if scoring_sample is not None:
            places, values, *levels = scoring_sample
            for place, codes in zip(self.wide, levels, strict=True):
                column = self.columns[place]
                outcome = replace(self.ends, values=values)
                scores, own = score_levels(
                    codes.astype(np.intp), column.unseen_code + 1, outcome, "out_of_fold"
                )
                # A level that the sample lacks is taken to be average.
                present = slice(int(not column.has_missing), column.unseen_code)
                scores[present] = np.nan_to_num(scores[present])
                own_scores[place] = np.zeros(int(places.max()) + 1)
                own_scores[place][places.astype(np.intp)] = own
                every_score = np.append(own, scores[present])
                scored[place] = rank_numbers(column, every_score, self.most_values, scores)
        every = [
            scored.get(place) or _rank(sketch, size, self.most_values)
            for place, sketch in enumerate(summary.sketches[:-1])
        ]
        return replace(self, ranked=every, own_scores=own_scores)

    def code(self, number: int, part: Part) -> tuple[Coded, HeldOut]:
        if part.frame.rows != self.layout.sizes[number]:
            raise HornbeamError("The table changed while it was being read. Fit to a copy that holds still.")
        numbers = self.layout.numbers(number)
        uses = self.layout.uses(number)
        actual = self._values(part)
        others = np.flatnonzero(uses != TRAINING)
        training = np.flatnonzero(uses == TRAINING) if len(others) else slice(None)
        codes: np.ndarray = np.empty((len(self.ranked), len(uses) - len(others)), code_type(self.most_values))
        matrix = np.empty((len(others), len(self.ranked)))
        scratch = np.empty(BLOCK, np.uint32)
        for place, ranked in enumerate(self.ranked):
            values = encode(ranked.column, part.frame.cells(place))
            matrix[:, place] = values[others]
            values = np.require(values[training], requirements=["C", "W", "A"])
            if ranked.level_scores is not None:
                places, skipped = np.divmod(numbers[training], self._scoring_stride)
                values = ranked.level_scores[values.astype(np.intp)]
                values[skipped == 0] = self.own_scores[place][places[skipped == 0]]
            if ranked.column.is_set:
                codes[place] = values
            else:
                rank_values(values, ranked.highest[1:], scratch, codes[place])
        starting = actual[training][numbers[training] % starting_stride(self.layout.rows) == 0]
        aside = HeldOut(matrix, actual[others] * self.ends.unit, uses[others], starting)
        return Coded(codes, actual[training]), aside

    def assemble(self, parts: Iterable[Coded], rows: int, threads: int = 1) -> tuple[CodedTable, Outcome]:
        columns, start = len(self.ranked), 0
        cells = empty_cells(rows, columns, self.most_values)
        values = np.empty(rows)
        by_column = cells[: rows * columns].reshape(columns, rows)
        for part in parts:
            stop = start + len(part.values)
            by_column[:, start:stop] = part.codes
            values[start:stop] = part.values
            start = stop
        return table_of(self.ranked, self.named, cells, rows, threads), replace(self.ends, values=values)


def outline(summary: Summary, layout: Layout, classify: bool, most_values: int) -> Codebook:
    """A codebook that still lacks its ranks."""
    *inputs, target = summary.sketches
    name = target.column.name
    if target.column.has_missing:
        raise HornbeamError(
            f"The target {quote(name)} contains NaN or is missing in some rows. Drop them first."
        )
    ends = outcome_of(*encode_target(name, target.as_cells(), classify))
    return Codebook(layout, summary.named, [each.column for each in inputs], ends, most_values)


def join_held_out(asides: Iterable[HeldOut]) -> HeldOut:
    return HeldOut(*map(np.concatenate, zip(*asides, strict=True)))


def _rank(sketch: Sketch, size: int, most_values: int) -> Ranked:
    if sketch.column.is_set:
        return rank_levels(sketch.column)
    ranked = rank_numbers(sketch.column, sketch.values(), most_values)
    if len(sketch.hashes) <= size:
        return ranked
    # Values that the sample lacks lie between its own, so a bin starts right where the last one ends.
    lowest = np.append(ranked.lowest[:2], np.nextafter(ranked.highest[1:-1], np.inf))
    return ranked._replace(column=replace(ranked.column, step=0), lowest=lowest)
