"""How far new rows have moved from those that a model learnt from, by the population stability index."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..model.fitted import Model
from ..model.schema import Column, Level
from ..model.training_summary import TrainingSummary
from ..support.description import Block, Table, Text
from ..support.errors import HornbeamError, count_of, listing, quote
from ..support.results import Result
from ..support.text import number, percent
from .statistics import chi_squared_limit, z_score

SHIFTED = 0.1
"""The customary index from which a column has moved. 0.25 is a major shift."""
MOVED = 0.1
"""A base rate has moved by this share of itself, and a mean by this share of the outcomes' spread."""
ERROR_RATE = 0.01
BINS = 10
FEWEST_POINTS_OF_A_LEVEL = 3
MANY_NEW = 0.1
"""With this share of rows in new levels, a column gets no all-clear, whatever its index."""
FEWEST_ROWS = 30
ROWS_AT_ONCE = 10_000
"""A sample of this many rows stands for a larger batch."""
MOST_SHOWN = 10
MOST_NAMED = 4


@dataclass(frozen=True)
class ColumnShift:
    name: str
    psi: float
    shifted: bool  # by `SHIFTED` more than sampling noise would give
    importance: float  # the column's share of the model's gain
    cells: str  # those whose share has changed most, in words
    before: float  # their share in training
    now: float
    new_levels: float  # the share of rows whose level training never saw

    @property
    def change(self) -> str:
        return f"{self.cells}: {percent(self.before, 0)} of rows in training, {percent(self.now, 0)} here"


def with_indices(columns: list[ColumnShift]) -> str:
    named = ", ".join(f"{quote(each.name)} (PSI {each.psi:.2f})" for each in columns[:MOST_NAMED])
    return named + (f" and {len(columns) - MOST_NAMED:,} more" if len(columns) > MOST_NAMED else "")


@dataclass(frozen=True)
class BaseRate:
    outcome: Level | None  # the positive class, or of more, the one that has moved most; None for a mean
    before: float
    now: float
    shifted: bool

    def __str__(self) -> str:
        is_mean = self.outcome is None
        subject = "The mean of the target" if is_mean else f"The base rate of {quote(self.outcome)}"
        before, now = (number(each) if is_mean else percent(each) for each in (self.before, self.now))
        moved = "has moved: it " if self.shifted else ""
        return f"{subject} {moved}was {before} in training, and is {now} here."


@dataclass(frozen=True, repr=False)
class Shift(Result):
    rows: int
    columns: list[ColumnShift]  # the most important first; empty if there are too few rows to tell
    base_rate: BaseRate | None = None  # where outcomes are known

    @property
    def shifted(self) -> list[ColumnShift]:
        return [column for column in self.columns if column.shifted]

    @property
    def headline(self) -> str:
        if not self.columns:
            return (
                f"With {count_of(self.rows, 'row')}, there are too few to tell whether columns have shifted."
            )
        if shifted := self.shifted:
            return f"Shifted since training, the most important first: {with_indices(shifted)}."
        if doubtful := [each for each in self.columns if each.new_levels >= MANY_NEW]:
            most = max(doubtful, key=lambda each: each.new_levels)
            return (
                f"A shift cannot be ruled out in {listing([each.name for each in doubtful])}: "
                f"{percent(most.new_levels, 0)} of rows have a level of {quote(most.name)} that training never saw."
            )
        return "Over all these rows, no column has shifted since training."

    def describe(self) -> Iterator[Block]:
        yield Text(self.headline, "headline")
        if self.base_rate:
            yield Text(str(self.base_rate), "caution" if self.base_rate.shifted else "finding")
        rows = [
            (each.name, percent(each.importance), f"{each.psi:.2f}", each.change) for each in self.shifted
        ]
        cut = f" {MOST_SHOWN} of {len(rows)} are shown." if len(rows) > MOST_SHOWN else ""
        yield Table(
            rows[:MOST_SHOWN],
            ("column", "share of gain", "PSI", "largest change"),
            left=(0, 3),
            footnote=f"PSI is the population stability index: from 0.1 a shift, from 0.25 a major one.{cut}",
        )


class _Bins:
    """One column's bins. The last holds missing numbers. A category's last two hold its rare and its new levels."""

    def __init__(self, column: Column, percentiles: np.ndarray) -> None:
        self.column = column
        if column.kind == "category":
            codes, points = np.unique(percentiles, return_counts=True)
            self.marks = codes[points >= FEWEST_POINTS_OF_A_LEVEL]
        else:
            known = percentiles[np.isfinite(percentiles)]
            self.marks = (
                np.unique(known[(np.arange(1, BINS) * len(known) - 1) // BINS]) if len(known) else known
            )
            # A value that fills whole bins, such as the 0 of a flag, must not share one with those below it.
            heavy = [mark for mark in self.marks if np.mean(percentiles == mark) >= 1 / BINS]
            below = [known[known < mark].max() for mark in heavy if known[0] < mark]
            self.marks = np.union1d(self.marks, below)
        self.before = self.count(percentiles) / len(percentiles)

    def count(self, cells: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.marks, cells)
        if self.column.kind == "category":
            rare, is_apart = len(self.marks), np.append(self.marks, np.nan)[places] != cells
            places = np.where(is_apart, rare + (cells == self.column.unseen_code), places)
        else:
            places = np.where(np.isnan(cells), len(self.marks) + 1, places)
        return np.bincount(places, minlength=len(self.marks) + 2)

    def expected(self, now: np.ndarray, training_rows: int) -> np.ndarray:
        """The shares in training, where new levels may stand in for rare ones as far as chance allows.

        By Good and Turing, new levels are as common as those that were seen once: at most one row for each level.
        """
        if self.column.kind != "category" or not now[-1]:
            return self.before
        rare = self.before[-2:].sum()
        by_chance = self.before[-1] + len(self.column.levels) / training_rows
        new = min(rare * now[-1] / now[-2:].sum(), by_chance)
        return np.append(self.before[:-2], [rare - new, new])

    def largest_change(self, now: np.ndarray) -> tuple[str, float, float]:
        column, before = self.column, self.before
        if column.kind == "category":
            levels = ["missing", *map(quote, column.levels), "a new level"]
            words = [
                *(levels[min(int(code), len(levels) - 1)] for code in self.marks),
                "rare levels",
                "new levels",
            ]
        else:
            words = [*(f"up to {_short(column, mark)}" for mark in self.marks), "missing"]
            before, now = (np.append(np.cumsum(each[:-2]), each[-1]) for each in (before, now))
        place = int(np.abs(now - before).argmax())
        return words[place], float(before[place]), float(now[place])


def _short(column: Column, mark: float) -> str:
    value = column.decode(mark)
    return f"{value:.6g}" if isinstance(value, float) and not column.clock else column.spell(value)


class ShiftMeter:
    """Takes encoded rows a batch at a time."""

    def __init__(self, model: Model, summary: TrainingSummary) -> None:
        self.importances, self.summary = model.importances, summary
        self.bins = {
            place: _Bins(model.schema.columns[place], percentiles)
            for place, percentiles in zip(summary.places, summary.percentiles.T, strict=True)
        }
        self.counts = {place: np.zeros(len(bins.before)) for place, bins in self.bins.items()}
        self.rows = self.sampled_rows = 0
        self.random = np.random.default_rng(0)

    def add(self, matrix: np.ndarray) -> None:
        rows = len(matrix)
        if rows > ROWS_AT_ONCE:
            matrix = matrix[np.sort(self.random.integers(rows, size=ROWS_AT_ONCE))]
        for place, bins in self.bins.items():
            self.counts[place] += bins.count(matrix[:, place].astype(np.float64)) * (rows / len(matrix))
        self.rows += rows
        self.sampled_rows += len(matrix)

    def result(self) -> Shift:
        return Shift(self.rows, list(map(self._of_column, self.bins)) if self.rows >= FEWEST_ROWS else [])

    def _of_column(self, place: int) -> ColumnShift:
        bins, now = self.bins[place], self.counts[place] / self.rows
        # An empty bin may hold anything below the finest share that its side can show.
        floor = 0.5 / min(len(self.summary.percentiles), self.rows)
        was, has = np.maximum(bins.expected(now, self.summary.rows), floor), np.maximum(now, floor)
        psi = math.fsum((has - was) * np.log(has / was))
        limit = chi_squared_limit(
            ERROR_RATE / len(self.bins), max(int(np.count_nonzero(bins.before + now)) - 1, 1)
        )
        noise = limit * (1 / self.summary.rows + 1 / self.sampled_rows)
        importance = float(self.importances[place])
        new_levels = float(now[-1]) if bins.column.kind == "category" else 0.0
        return ColumnShift(
            bins.column.name,
            psi,
            bool(psi > SHIFTED + noise),
            importance,
            *bins.largest_change(now),
            new_levels,
        )


def measure_shift(model: Model, matrix: np.ndarray, actual: np.ndarray | None = None) -> Shift:
    if model.summary is None:
        raise HornbeamError(
            "This model holds no summary of its training columns. Fit it again to measure shift."
        )
    meter = ShiftMeter(model, model.summary)
    meter.add(matrix)
    return replace(
        meter.result(), base_rate=None if actual is None else _base_rate(model, model.summary, actual)
    )


def _base_rate(model: Model, summary: TrainingSummary, actual: np.ndarray) -> BaseRate:
    target, place = model.target, 0
    if target.classes:
        shares = np.bincount(actual.astype(np.intp), minlength=len(target.classes)) / len(actual)
        place = target.positive if len(shares) == 2 else int(np.abs(shares - summary.base_rates).argmax())
        actual = actual == place
    before, now = summary.base_rates[place], float(actual.mean())
    variance = max(float(actual.var()), before * (1 - before) if target.classes else 0)
    noise = z_score(ERROR_RATE / len(summary.base_rates)) * math.sqrt(
        variance / len(actual) + variance / summary.rows
    )
    size = min(before, 1 - before) if target.classes else math.sqrt(variance)
    has_moved = len(actual) >= FEWEST_ROWS and abs(now - before) > max(noise, MOVED * size)
    return BaseRate(target.classes[place] if target.classes else None, before, now, has_moved)
