"""The columns that a model knows.

Every cell is encoded as one float. A number is itself, less the column's `origin`. A date is seconds since
1970. A category is 0 when missing, 1 + its place in `levels`, or `unseen_code`. Other missing cells are NaN.
"""

import math
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from .derived import Derived

Kind = Literal["number", "category", "date"]
Level = str | int | float | bool

MOST_COLUMNS = 65_535
MOST_CLASSES = 10_000
MOST_SET_LEVELS = 62
"""With the missing and the unseen level, this many fit the 64 bits of a split."""

SECONDS_PER_DAY = 86_400
FARTHEST_SECOND = 1e12  # in microseconds, it still fits 64 bits
EXACT_INTEGERS = 2**53
LARGEST_FLOAT = sys.float_info.max


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    has_missing: bool = False
    low: float | None = None  # the finite training range, encoded
    high: float | None = None
    step: int = 0  # every training value was a multiple of this; 0 for none
    origin: int = 0  # keeps integers beyond 2**53 apart
    utc: bool = False  # dates are instants, not readings of a local clock
    clock: bool = False  # numbers are times of day, in seconds since midnight

    @property
    def unseen_code(self) -> int:
        return len(self.levels) + 1

    @property
    def is_plain(self) -> bool:
        """Whether its cells are their own encoding."""
        return self.kind == "number" and not self.origin

    @property
    def is_set(self) -> bool:
        """Whether it is a category whose sets of levels fit one word. One with more levels is wide."""
        return self.kind == "category" and len(self.levels) <= MOST_SET_LEVELS

    @property
    def set_words(self) -> int:
        """For a wide category, the 64-bit words that hold a bit for each code; otherwise 0."""
        return self.unseen_code // 64 + 1 if self.kind == "category" and not self.is_set else 0

    def decode(self, value: float) -> str | int | float:
        """An encoded number or date in the user's units. Dates are ISO text."""
        if self.kind == "date":
            seconds = min(max(value, -FARTHEST_SECOND), FARTHEST_SECOND)
            moment = str(np.datetime64(round(seconds * 1e6), "us")).replace("T", " ").removesuffix(".000000")
            return moment + "+00:00" if self.utc else moment.removesuffix(" 00:00:00")
        if self.origin:
            return self.origin + math.floor(value)
        if abs(value) < EXACT_INTEGERS and value == int(value):
            return int(value)
        return max(float(value), -LARGEST_FLOAT)

    def spell(self, value: str | int | float) -> str:
        """A decoded value as people read it."""
        if not self.clock or isinstance(value, str) or not 0 <= value < SECONDS_PER_DAY:
            return str(value)
        moment = str(np.datetime64(math.floor(value * 1e6), "us"))
        return moment.partition("T")[2].removesuffix(".000000").removesuffix(":00")

    @cached_property
    def code_of(self) -> dict[Level, int]:
        """Levels by value and by their text, since 7 and "7" are one code to a file."""
        by_text: dict[Level, int] = {str(level): code for code, level in enumerate(self.levels, 1)}
        return by_text | {level: code for code, level in enumerate(self.levels, 1)}


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    named: bool  # False when the names were made up for an array
    derived: tuple["Derived", ...] = ()

    @cached_property
    def features(self) -> tuple[Column, ...]:
        """What splits test: the user's columns, and then those derived from them."""
        return (*self.columns, *self.derived)

    @cached_property
    def sources(self) -> list[list[int]]:
        """For each derived feature, the places of its operands."""
        places = {name: place for place, name in enumerate(self.names)}
        return [[places[operand.name] for operand in each.operands] for each in self.derived]

    def features_from(self, places: Collection[int]) -> list[int]:
        """Some columns, and the features that are derived from those alone."""
        derived = enumerate(self.sources, len(self.columns))
        return [*sorted(places), *(feature for feature, sources in derived if set(sources) <= set(places))]

    def with_derived(self, matrix: np.ndarray) -> np.ndarray:
        """Encoded rows as the kernels read them: contiguous, writable float64, one cell for each feature."""
        if not self.derived:
            return np.require(matrix, np.float64, ["C", "W", "A", "E"])
        block = np.empty((len(matrix), len(self.features)))
        block[:, : len(self.columns)] = matrix
        for place, (feature, sources) in enumerate(
            zip(self.derived, self.sources, strict=True), len(self.columns)
        ):
            block[:, place] = feature.compute(*(block[:, source] for source in sources))
        return block

    def by_column(self, by_feature: np.ndarray) -> np.ndarray:
        """Gains or contributions along axis 0, with each derived feature's shared among its operands."""
        totals = by_feature[: len(self.columns)].copy()
        for own, sources in zip(by_feature[len(self.columns) :], self.sources, strict=True):
            totals[sources] += own / len(sources)
        return totals

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def is_plain(self) -> bool:
        """Whether a matrix of floats is already encoded."""
        return all(column.is_plain for column in self.columns)


@dataclass(frozen=True)
class Target:
    name: str
    classes: tuple[Level, ...] = ()  # empty for regression
    positive: int = 1  # of two classes, the one that results speak of
    quantiles: tuple[float, ...] = ()  # when several are predicted at once

    @property
    def outputs(self) -> int:
        """How many numbers a leaf can hold. Two classes need only the second one's."""
        return len(self.classes) if len(self.classes) > 2 else len(self.quantiles) or 1

    @property
    def middle(self) -> int:
        """Which of the quantiles is nearest the median."""
        return min(range(len(self.quantiles)), key=lambda place: abs(self.quantiles[place] - 0.5), default=0)


def rest_label(label: Level) -> str:
    """The class that stands for all classes but one."""
    return f"not {label}"
