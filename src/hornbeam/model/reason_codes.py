"""A scorecard's coded lines, and those that cost a row most."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support.errors import count_of, printable
from .condition import Condition
from .fitted import Model
from .scorecard import points_of
from .term_text import STAR, is_reachable, line_text

USUAL_REASONS = 4
"""As many as a lender's notice of refusal gives."""
STAR_NOTE = (
    "* Also for missing cells or levels that training never saw: the best line that is not above average."
)


@dataclass(frozen=True)
class Line:
    code: str  # the column's letter and the line's number
    column: str
    text: str
    condition: Condition
    points: int
    rows: int  # in training


class CodedCard:
    """It holds no reference to the model, so it can be kept for as long as that lives."""

    def __init__(self, card: Model) -> None:
        assert card.additive
        self.schema, self.terms = card.schema, card.additive.terms
        self.start, self._points = points_of(card)
        self.lines = [self._lines(place) for place in range(len(self.terms))]
        """For each term, by cell. Levels come in the order of their points."""
        losses = [
            (max(each.points for each in lines.values()) - line.points, place, cell)
            for place, lines in enumerate(self.lines)
            for cell, line in lines.items()
        ]
        self.reasons: list[Line] = []
        """The lines below their column's best, the furthest first. A line's rank is its place here."""
        self.ranks = [np.full(len(points), sum(lost > 0 for lost, _, _ in losses)) for points in self._points]
        """For each term, by cell. A best line ranks just after the last reason."""
        self._texts: list[str | None] = []  # two for each rank: for a known cell, and for an unknown one
        for lost, place, cell in sorted((each for each in losses if each[0]), key=lambda each: -each[0]):
            self.ranks[place][cell] = len(self.reasons)
            self.reasons.append(line := self.lines[place][cell])
            self._texts += [_reason(line, lost, False), _reason(line, lost, True)]
        self._texts += [None, None]

    def _lines(self, place: int) -> dict[int, Line]:
        term, points = self.terms[place], self._points[place].tolist()
        conditions, name = term.axes[0].conditions(self.schema), term.name(self.schema)
        cells = [cell for cell, own in enumerate(conditions) if is_reachable((own,))]
        if conditions[0].column.kind == "category":
            cells.sort(key=points.__getitem__)
        letter, rows = chr(ord("A") + place % 26) * (place // 26 + 1), term.rows.tolist()
        return {
            cell: Line(
                f"{letter}{line}",
                name,
                line_text(conditions[cell]),
                conditions[cell],
                points[cell],
                rows[cell],
            )
            for line, cell in enumerate(cells, 1)
        }

    def _cells(self, matrix: np.ndarray) -> list[np.ndarray]:
        block = self.schema.with_derived(matrix)
        return [term.axes[0].entries(block) for term in self.terms]

    def _ranked(self, matrix: np.ndarray, cells: list[np.ndarray], count: int) -> np.ndarray:
        """(rows, at most `count`) places among the texts."""
        places = []
        for term, ranks, own in zip(self.terms, self.ranks, cells, strict=True):
            source = term.axes[0].source(self.schema)
            column, given = self.schema.columns[source], matrix[:, source]
            is_unknown = given % column.unseen_code == 0 if column.kind == "category" else np.isnan(given)
            places.append(2 * ranks[own] + is_unknown)
        return np.sort(np.column_stack(places))[:, :count]

    def of_row(self, row: np.ndarray) -> tuple[list[Line], int, list[str]]:
        """The lines, total and reasons of an encoded matrix of one row."""
        cells = self._cells(row)
        lines = [table[own.item()] for table, own in zip(self.lines, cells, strict=True)]
        texts = map(self._texts.__getitem__, self._ranked(row, cells, USUAL_REASONS)[0])
        return lines, self.start + sum(line.points for line in lines), list(filter(None, texts))

    def reason_table(self, matrix: np.ndarray, count: int) -> Any:
        """Columns `reason_1` and on. Null where no line is left that cost the row points."""
        import polars as pl  # nothing else here needs it

        ranked, words = (
            self._ranked(matrix, self._cells(matrix), count),
            pl.Series(self._texts, dtype=pl.String),
        )
        ranked = np.pad(ranked, [(0, 0), (0, count - ranked.shape[1])], constant_values=len(words) - 1)
        return pl.DataFrame({f"reason_{rank}": words.gather(own) for rank, own in enumerate(ranked.T, 1)})


def _reason(line: Line, lost: int, for_unknown: bool) -> str:
    text = line.text.removesuffix(STAR)
    if for_unknown and text != line.text:
        text = f"{printable(line.column)} is missing or new"
    return f"{line.code}: {text} ({count_of(lost, 'point')} below the best)"
