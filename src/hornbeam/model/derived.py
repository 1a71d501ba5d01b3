"""Columns that a model computes for itself from the user's own, so that no table has to hold them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .schema import SECONDS_PER_DAY, Column

Operation = Literal[
    "hour", "weekday", "day", "month", "ratio", "difference", "sum", "product", "score", "count", "pair_score"
]

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = tuple(
    "January February March April May June July August September October November December".split()
)
SIGNS = {"ratio": "/", "difference": "-", "sum": "+", "product": "*"}
ARITHMETIC: dict[Operation, np.ufunc] = {
    "ratio": np.divide,
    "difference": np.subtract,
    "sum": np.add,
    "product": np.multiply,
}
DATE_PARTS: tuple[Operation, ...] = ("hour", "weekday", "day", "month")
LOOKUPS: tuple[Operation, ...] = ("score", "count", "pair_score")
"""These look a number up by one category's level, or by two."""
OPERAND_KINDS = (
    dict.fromkeys(ARITHMETIC, "number")
    | dict.fromkeys(DATE_PARTS, "date")
    | dict.fromkeys(LOOKUPS, "category")
)
NO_KEYS = np.empty(0, np.int64)
PAIRS_PER_SEARCH = 16
"""Filling this many cells of a table of all pairs costs less than searching for one."""
THURSDAY = 3  # the weekday of 1 January 1970
FARTHEST_DAY = 10**7
SHORTEST_SPANS = {"hour": 2, "weekday": 14, "day": 90, "month": 400}
"""In days. A part of a date says more than the date itself only once it has come round again."""


@dataclass(frozen=True, kw_only=True)
class Derived(Column):
    """It is encoded like any column of its kind. It is missing where an operand is, or a result is not finite."""

    operation: Operation
    operands: tuple[Column, ...]
    scores: np.ndarray = field(default_factory=lambda: np.empty(0), compare=False)  # by code, or for each key
    keys: np.ndarray = field(default_factory=lambda: NO_KEYS, compare=False)  # of pairs, rising

    @property
    def ranks_levels(self) -> bool:
        """Whether a threshold on it is a set of one category's levels."""
        return self.operation in LOOKUPS and len(self.operands) == 1

    def pairs(self) -> Iterator[tuple[int, int, float]]:
        """The two codes and the score of each pair that has one. Any other scores 0."""
        firsts, seconds = np.divmod(self.keys, self.operands[1].unseen_code + 1)
        return zip(firsts.tolist(), seconds.tolist(), self.scores.tolist(), strict=True)

    def recipe(self) -> dict[str, object]:
        return {"operation": self.operation, "of": [operand.name for operand in self.operands]}

    def compute(self, *operands: np.ndarray) -> np.ndarray:
        """From the operands' encoded cells."""
        if self.operation == "pair_score":
            wanted = pair_keys(self.operands[1], *operands)
            pairs = (self.operands[0].unseen_code + 1) * (self.operands[1].unseen_code + 1)
            if pairs <= PAIRS_PER_SEARCH * len(wanted):
                return np.bincount(self.keys, self.scores, pairs).take(wanted)
            places = np.searchsorted(self.keys, wanted).clip(max=len(self.keys) - 1)
            return np.where(self.keys[places] == wanted, self.scores[places], 0.0)
        if self.operation in LOOKUPS:
            return self.scores.take(operands[0].astype(np.intp))
        if self.operation in ARITHMETIC:
            with np.errstate(all="ignore"):
                values = ARITHMETIC[self.operation](*operands, dtype=np.float64)
            return np.where(np.isfinite(values), values, np.nan)
        known = np.abs(operands[0]) < FARTHEST_DAY * SECONDS_PER_DAY
        parts = _part_of(self.operation, np.floor(np.where(known, operands[0], 0)).astype(np.int64))
        return np.where(known, parts, 0.0 if self.kind == "category" else np.nan)


def _part_of(part: Operation, seconds: np.ndarray) -> np.ndarray:
    if part == "hour":
        return seconds // 3600 % 24
    days = seconds // SECONDS_PER_DAY
    if part == "weekday":
        return (days + THURSDAY) % 7 + 1
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    if part == "month":
        return months.astype(np.int64) % 12 + 1
    return days - months.astype("datetime64[D]").astype(np.int64) + 1


def date_part(part: Operation, date: Column) -> Derived:
    """Parts of an instant are read in UTC, and say so."""
    name = f"{'UTC ' * date.utc}{'day of the month' if part == 'day' else part} of {date.name}"
    if levels := {"weekday": WEEKDAYS, "month": MONTHS}.get(part):
        return Derived(name, "category", levels, date.has_missing, operation=part, operands=(date,))
    low, high = (0, 23) if part == "hour" else (1, 31)
    return Derived(name, "number", (), date.has_missing, low, high, step=1, operation=part, operands=(date,))


def date_parts(column: Column) -> list[Derived]:
    """The parts worth trying, for a column whose range and step are known."""
    if column.kind != "date" or column.low is None or column.high is None:
        return []
    days = (column.high - column.low) / SECONDS_PER_DAY
    parts = DATE_PARTS[1:] if column.step == SECONDS_PER_DAY else DATE_PARTS
    return [date_part(part, column) for part in parts if days >= SHORTEST_SPANS[part]]


def lookup(
    operation: Operation, operands: tuple[Column, ...], scores: np.ndarray, keys: np.ndarray = NO_KEYS
) -> Derived:
    names = ", ".join(operand.name for operand in operands)
    name = f"score of ({names})" if operation == "pair_score" else f"{operation} of {names}"
    return Derived(name, "number", operation=operation, operands=operands, scores=scores, keys=keys)


def pair_keys(second: Column, first_codes: np.ndarray, second_codes: np.ndarray) -> np.ndarray:
    return first_codes.astype(np.int64) * (second.unseen_code + 1) + second_codes.astype(np.int64)


def combination(operation: Operation, first: Column, second: Column) -> Derived:
    """Arithmetic on two plain numbers."""
    has_missing = first.has_missing or second.has_missing or operation == "ratio"
    name = f"{first.name} {SIGNS[operation]} {second.name}"
    return Derived(name, "number", has_missing=has_missing, operation=operation, operands=(first, second))


def derive(operation: Operation, *operands: Column) -> Derived:
    """Any derived column but a lookup."""
    return combination(operation, *operands) if operation in ARITHMETIC else date_part(operation, *operands)
