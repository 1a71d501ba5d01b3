"""A model's measures for each period or group."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..fairness.rates import SMALL_GROUP, GroupRates
from ..metrics.class_measures import ClassificationMetrics
from ..metrics.measures import Evaluation, RegressionMetrics
from ..metrics.shift import ColumnShift, Shift, measure_shift, with_indices
from ..model.decision import Groups
from ..model.fitted import Model
from ..support.description import Block, Charts, Table, Text
from ..support.errors import listing, quote
from ..support.results import Result
from ..support.text import is_defined, number
from .labelled import Labelled

MOST_SHOWN = 40


def main_measure(metrics: Evaluation) -> tuple[str, float]:
    """One that can be compared between parts whose base rates differ."""
    if isinstance(metrics, RegressionMetrics):
        return "MAE", metrics.mae
    assert isinstance(metrics, ClassificationMetrics)
    return ("AUC", metrics.auc) if len(metrics.classes) == 2 else ("log loss", metrics.log_loss)


def _largest(sizes: dict[str, int]) -> set[str]:
    return set(sorted(sizes, key=lambda name: -sizes[name])[:MOST_SHOWN])


def _is_small(metrics: Evaluation) -> bool:
    if isinstance(metrics, ClassificationMetrics) and metrics.base_rate is not None:
        return GroupRates.is_small(metrics.rows, round(metrics.base_rate * metrics.rows))
    return metrics.rows < SMALL_GROUP


@dataclass(frozen=True, repr=False)
class Breakdown(Result):
    columns: list[str]
    groups: dict[str, Evaluation]  # periods and bands in their order; other groups, the largest first
    shifts: dict[str, Shift]  # of the largest since training, if the model holds a summary of it

    @property
    def shown(self) -> dict[str, Evaluation]:
        largest = _largest({name: metrics.rows for name, metrics in self.groups.items()})
        return {name: metrics for name, metrics in self.groups.items() if name in largest}

    @property
    def headline(self) -> str:
        measures = {name: main_measure(each) for name, each in self.groups.items() if not _is_small(each)}
        ranked = sorted((value, name, kind) for name, (kind, value) in measures.items() if is_defined(value))
        if len(ranked) < 2:
            return f"By {listing(self.columns)}, fewer than two groups have rows and cases enough to compare."
        (least, lowest, kind), (most, highest, _) = ranked[0], ranked[-1]
        return (
            f"By {listing(self.columns)}, the {kind} runs from {number(least)} in {quote(lowest)} "
            f"to {number(most)} in {quote(highest)}."
        )

    def other_columns(self, shift: Shift) -> list[ColumnShift]:
        """A group differs from the whole in its own column by definition."""
        return [column for column in shift.columns if column.name not in self.columns]

    def _shifts_table(self) -> Table:
        rows = []
        for name, shift in self.shifts.items():
            if moved := [each for each in self.other_columns(shift) if each.shifted]:
                rows.append((name, with_indices(moved)))
        return Table(
            rows,
            caption="Where each group differs from the training table as a whole, the most important first:",
            left=(0, 1),
        )

    def describe(self) -> Iterator[Block]:
        yield Text(self.headline, "headline")
        shown = self.shown
        cells = {name: metrics.in_brief() for name, metrics in shown.items()}
        rows = [
            (name + " *" * _is_small(metrics), f"{metrics.rows:,}", *cells[name].values())
            for name, metrics in shown.items()
        ]
        notes = (
            ["* Few rows or cases: its measures are rough."] if any(map(_is_small, shown.values())) else []
        )
        if len(shown) < len(self.groups):
            notes.append(f"The {len(shown)} largest of {len(self.groups):,} groups are shown.")
        yield Table(rows, ("", "rows", *next(iter(cells.values()))), footnote=" ".join(notes))
        yield self._shifts_table()
        yield Charts(self)


def break_down(model: Model, rows: Labelled, outcome: np.ndarray, groups: Groups) -> Breakdown:
    members = groups.members()
    watched = _largest({name: len(own) for name, own in members.items()}) if model.summary else ()
    return Breakdown(
        [column.name for column in groups.columns],
        {name: rows.take(own).measured(model, outcome[own]) for name, own in members.items()},
        {name: measure_shift(model, rows.matrix[own]) for name, own in members.items() if name in watched},
    )
