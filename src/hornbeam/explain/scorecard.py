"""A scorecard as one page, and the reason codes that go with it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ..model.condition import Condition
from ..model.fitted import Model
from ..model.schema import Level
from ..model.scorecard import points_of
from ..model.terms import Scale, entry_text, is_reachable
from ..support.description import Block, Table, Text, View, as_text
from ..support.errors import count_of, quote
from ..support.results import Result
from ..support.text import percent

MOST_TOTALS = 16


@dataclass(frozen=True)
class Line:
    code: str  # the column's letter and the line's number
    column: str
    text: str
    condition: Condition
    points: int
    rows: int  # in training


@dataclass(frozen=True)
class Total:
    points: int
    probability: float


@dataclass(frozen=True, repr=False)
class ScorecardSheet(Result):
    target: str
    positive: Level
    columns: list[str]
    start: int
    lines: list[Line]
    totals: list[Total]
    scale: Scale
    auc: float | None  # held out
    full_auc: float | None  # of the additive model that it was drawn from

    def describe(self) -> Iterator[Block]:
        outcome, scale = quote(self.positive), self.scale
        size = count_of(len(self.columns), "column")
        yield Text(f"A scorecard for {quote(self.target)} = {outcome}, of {size}.", "headline")
        yield Text(
            f"Start from {self.start} points and add one line for each column. More points make {outcome} less likely."
        )
        rows = sum(line.rows for line in self.lines) / len(self.columns)
        lines = Table(
            [(line.code, line.text, line.points, percent(line.rows / rows, 0)) for line in self.lines],
            ("code", "where", "points", "rows"),
            left=(0, 1),
            marked=[place for place, line in enumerate(self.lines) if self.columns.index(line.column) % 2],
            footnote="* Also for a missing cell or a new level that has no line of its own.",
        )
        totals = Table(
            [(total.points, percent(total.probability)) for total in self.totals],
            ("total", f"probability of {outcome}"),
            left=(),
        )
        yield View("scorecard", {"lines": lines, "totals": totals}, as_text([lines, totals]))
        if self.auc is not None and self.full_auc is not None:
            yield Text(
                f"Held-out AUC is {self.auc:.3f}, against {self.full_auc:.3f} for the whole additive model."
            )
        yield Text(
            f"At {scale.base_points:g} points the odds against {outcome} are {scale.base_odds:g} to 1, "
            f"and every {scale.points_to_double:g} more double them.",
            "method",
        )


def _lines(card: Model) -> list[dict[int, Line]]:
    """For each term, by cell. Levels come in the order of their points."""
    assert card.additive
    tables = []
    for place, (term, points) in enumerate(zip(card.additive.terms, points_of(card).by_term, strict=True)):
        conditions, name = term.conditions(card.schema), term.name(card.schema)
        cells = [cell for cell, own in enumerate(conditions) if is_reachable(own)]
        if conditions[0][0].column.kind == "category":
            cells.sort(key=points.__getitem__)
        letter = chr(ord("A") + place % 26) * (place // 26 + 1)
        tables.append(
            {
                cell: Line(
                    f"{letter}{line}",
                    name,
                    entry_text(conditions[cell]),
                    conditions[cell][0],
                    int(points[cell]),
                    int(term.rows[cell]),
                )
                for line, cell in enumerate(cells, 1)
            }
        )
    return tables


def scorecard_sheet(card: Model) -> ScorecardSheet:
    assert card.additive and card.additive.scale
    scale, (start, by_term) = card.additive.scale, points_of(card)
    highest = start + sum(int(points.max()) for points in by_term)
    step = _round_step((highest - start) / (MOST_TOTALS - 2))
    totals = np.unique([start, *range(-(-start // step) * step, highest, step), highest])
    chances = card.outputs.linked(scale.log_odds(totals))
    return ScorecardSheet(
        target=card.target.name,
        positive=card.target.classes[card.target.positive],
        columns=[term.name(card.schema) for term in card.additive.terms],
        start=start,
        lines=[line for table in _lines(card) for line in table.values()],
        totals=list(map(Total, totals.tolist(), chances.tolist())),
        scale=scale,
        auc=card.additive.auc,
        full_auc=card.additive.full_auc,
    )


def _round_step(least: float) -> int:
    power = 10 ** math.floor(math.log10(max(least, 1)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def reason_codes(card: Model, matrix: np.ndarray, count: int) -> Any:
    """The lines on which each row falls furthest below the column's most points. Null where none is left."""
    import polars as pl  # nothing else here needs it

    assert card.additive
    block, texts, lost, places = card.schema.with_derived(matrix), list[str | None](), list[int](), []
    for term, lines in zip(card.additive.terms, _lines(card), strict=True):
        source = term.axes[0].source(card.schema)
        column, cells = card.schema.columns[source], matrix[:, source]
        is_unknown = np.isin(cells, [0, column.unseen_code]) if column.kind == "category" else np.isnan(cells)
        places.append(len(texts) + 2 * term.cells(block) + is_unknown)
        best = max(line.points for line in lines.values())
        for line, for_unknown in product(map(lines.get, range(len(term.values))), (False, True)):
            lost.append(best - line.points if line else 0)
            texts.append(_reason(line, lost[-1], for_unknown) if line and lost[-1] else None)
    reached = np.column_stack(places)
    ranked = np.take_along_axis(reached, np.argsort(-np.array(lost)[reached], axis=1, kind="stable"), axis=1)
    ranked = np.pad(ranked[:, :count], [(0, 0), (0, max(count - len(places), 0))], constant_values=len(texts))
    words = pl.Series([*texts, None], dtype=pl.String)
    return pl.DataFrame({f"reason_{rank}": words.gather(own) for rank, own in enumerate(ranked.T, 1)})


def _reason(line: Line, lost: int, for_unknown: bool) -> str:
    text = line.text.removesuffix(" *")
    if for_unknown and text != line.text:
        text = f"{line.column} is missing or new"
    return f"{line.code}: {text} ({count_of(lost, 'point')} below the best)"
