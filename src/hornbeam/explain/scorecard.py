"""A scorecard as one page."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..model.decision import ALL_ROWS
from ..model.fitted import Model
from ..model.reason_codes import STAR_NOTE, CodedCard, Line
from ..model.schema import Level
from ..model.scorecard import cut_off, points_of
from ..model.term_text import all_levels
from ..model.terms import Scale
from ..support.description import Block, Table, Text, View, as_text
from ..support.errors import count_of, quote
from ..support.interface import worded
from ..support.results import Result
from ..support.text import percent

MOST_TOTALS = 16


@dataclass(frozen=True)
class Total:
    points: int
    probability: float


@dataclass(frozen=True, repr=False)
class ScorecardSheet(Result):
    target: str
    positive: Level
    negative: Level
    columns: list[str]
    start: int
    lines: list[Line]
    totals: list[Total]
    cut_offs: dict[str, int | None]  # the highest total that is positive, for "all" or for each group
    scale: Scale
    auc: float | None  # held out
    full_auc: float | None  # of the additive model that it was drawn from

    def describe(self) -> Iterator[Block]:
        yield from self._card()
        for line in self.lines:
            if levels := all_levels(line.condition):
                yield Text(f"Line {line.code} in full: {levels}.")
        if self.auc is not None and self.full_auc is not None:
            yield Text(
                f"Cross-validated AUC is {self.auc:.3f}, against {self.full_auc:.3f} for the whole additive model."
            )
        yield self._scaling()

    def beside_metrics(self) -> Iterator[Block]:
        """For a result that has measured the card's AUC itself."""
        yield from self._card()
        if any(all_levels(line.condition) for line in self.lines):
            way = worded(command="run `hornbeam export MODEL`", python="print the card")
            yield Text(f"To read every level of the long lines, {way}.")
        if self.auc is not None and self.full_auc is not None:
            gap = self.full_auc - self.auc
            yield Text(
                f"In cross-validation, the whole additive model's AUC was {abs(gap):.3f} "
                f"{'higher' if gap >= 0 else 'lower'} than the card's."
            )
        yield self._scaling()

    def _card(self) -> Iterator[Block]:
        outcome = quote(self.positive)
        size = count_of(len(self.columns), "column")
        yield Text(f"A scorecard for {quote(self.target)} = {outcome}, of {size}.", "headline")
        yield Text(
            f"Start from {self.start} points and add one line for each column. More points make {outcome} less likely."
        )
        for group, total in self.cut_offs.items():
            whose = "" if list(self.cut_offs) == [ALL_ROWS] else f" for {quote(group)}"
            yield Text(f"The decision{whose} is {self._decision(total)}.")
        rows = sum(line.rows for line in self.lines) / len(self.columns)
        lines = Table(
            [(line.code, line.text, line.points, percent(line.rows / rows, 0)) for line in self.lines],
            ("code", "where", "points", "rows"),
            left=(0, 1),
            marked=[place for place, line in enumerate(self.lines) if self.columns.index(line.column) % 2],
            footnote=STAR_NOTE,
        )
        totals = Table(
            [(total.points, percent(total.probability)) for total in self.totals],
            ("total", f"probability of {outcome}"),
            left=(),
        )
        yield View("scorecard", {"lines": lines, "totals": totals}, as_text([lines, totals]))

    def _decision(self, cut: int | None) -> str:
        positive, negative = quote(self.positive), quote(self.negative)
        if cut is None or cut == self.totals[-1].points:
            return f"{negative if cut is None else positive} at every total"
        return f"{positive} at {cut} points or fewer, and {negative} at {cut + 1} or more"

    def _scaling(self) -> Text:
        outcome, scale = quote(self.positive), self.scale
        return Text(
            f"At {scale.base_points:g} points the odds against {outcome} are {scale.base_odds:g} to 1, "
            f"and every {scale.points_to_double:g} more double them.",
            "method",
        )


def scorecard_sheet(card: Model) -> ScorecardSheet:
    assert card.additive and card.additive.scale
    scale, (start, by_term) = card.additive.scale, points_of(card)
    highest = start + sum(int(points.max()) for points in by_term)
    step = _round_step((highest - start) / (MOST_TOTALS - 2))
    totals = np.unique([start, *range(-(-start // step) * step, highest, step), highest])
    chances = card.outputs.linked(scale.log_odds(totals))
    thresholds = card.thresholds.by_name() if card.thresholds else {ALL_ROWS: None}
    return ScorecardSheet(
        target=card.target.name,
        positive=card.target.classes[card.target.positive],
        negative=card.target.classes[1 - card.target.positive],
        columns=[term.name(card.schema) for term in card.additive.terms],
        start=start,
        lines=[line for table in CodedCard(card).lines for line in table.values()],
        totals=list(map(Total, totals.tolist(), chances.tolist())),
        cut_offs={group: cut_off(card, threshold) for group, threshold in thresholds.items()},
        scale=scale,
        auc=card.additive.auc,
        full_auc=card.additive.full_auc,
    )


def _round_step(least: float) -> int:
    power = 10 ** math.floor(math.log10(max(least, 1)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
