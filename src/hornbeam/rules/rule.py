"""One rule, with its figures and their wording."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..model.condition import Condition
from ..model.schema import Level
from ..support.description import Block, Text
from ..support.errors import count_of, printable
from ..support.results import Result
from ..support.text import is_defined, number, percent

SAME_SIZE = 0.05
SMALL_SHARE = 0.05


@dataclass(frozen=True)
class Coverage:
    """Some of the rows that were measured."""

    rows: int
    share: float  # of all those rows
    rate: float
    case_share: float  # of all their cases, or of the target's total


@dataclass(frozen=True)
class Alternative:
    text: str
    instead_of: str
    overlap: float  # of the rows that either form of the rule matches, the share that both do

    def __str__(self) -> str:
        rows = "the same rows" if self.overlap == 1 else f"nearly the same rows ({percent(self.overlap, 0)})"
        return f"{rows} with {self.text} in place of {self.instead_of}"


@dataclass(frozen=True)
class Figures:
    rows: int
    value: list[int] | float  # rows of each class, or the mean
    impurity: float  # Gini, or the variance
    rate: float
    interval: tuple[float, float]
    average: float  # the rate among all the rows that were measured
    lift: float
    share: float
    case_share: float
    added: Coverage  # the rows that no earlier rule matches


@dataclass(frozen=True, repr=False)
class Rule(Figures, Result):
    """All figures but `all_rows` come from held-out rows."""

    text: str
    sql: str
    conditions: list[Condition]
    outcome: Level | None  # the class whose rate this is
    side: Literal["above", "below"]  # of the average
    all_rows: int
    formula: str | None = None  # of a linear leaf
    alternative: Alternative | None = None

    def describe(self) -> Iterator[Block]:
        yield Text(self.text)

    def shown(self, value: float) -> str:
        if self.outcome is None:
            return number(value)
        return percent(value, int(min(self.rate, 1 - self.rate) < SMALL_SHARE and self.rows > 100))

    @property
    def range(self) -> str:
        low, high = map(self.shown, self.interval)
        return f"{low} to {high}" if self.outcome is None else f"{low[:-1]}-{high}"

    @property
    def contrast(self) -> str:
        if is_defined(self.lift) and abs(self.lift - 1) > SAME_SIZE:
            return f"{number(self.lift, 2 if self.lift > 0.1 else 1)}x the average"
        if self.outcome is not None:
            return "about the average"
        difference = self.rate - self.average
        return f"{number(abs(difference))} {'above' if difference > 0 else 'below'} the average"

    @property
    def cases(self) -> str:
        return "total" if self.outcome is None else f'"{printable(str(self.outcome))}" rows'

    def finding(self, target: str, rows: str) -> str:
        """`rows` names one of the rows that were measured."""
        if not self.rows:
            return f"no {rows}s"
        name = printable(target)
        lead = f"mean {name}" if self.outcome is None else f"{name} = {printable(str(self.outcome))}:"
        formula = f"{name} = {self.formula}; " if self.formula else ""
        return f"{formula}{lead} {self.shown(self.rate)} ({self.range}), {self.contrast}, {count_of(self.rows, rows)}"

    def reach(self, rows: str) -> str:
        text = f"{percent(self.share, 0)} of {rows}s"
        if not math.isnan(self.case_share):
            text += f", {percent(self.case_share, 0)} of their {self.cases}"
        return text if self.added.rows == self.rows else f"{text}; {self.addition(rows)}"

    def addition(self, rows: str) -> str:
        if not self.added.rows:
            return f"adds no {rows}"
        return f"adds {count_of(self.added.rows, 'row')} at {self.shown(self.added.rate)}"
