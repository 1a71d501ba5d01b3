"""What a split means. Text, SQL, JSON and DOT are all rendered from here, and nothing is parsed back."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..support.errors import listing, printable, quote
from .derived import Derived
from .ensemble import levels_going_right, thresholds_of
from .schema import Column, Level

MOST_LEVELS_SHOWN = 12
FARTHEST_ON_GRID = 2**62


@dataclass(frozen=True)
class Condition:
    """Either low < value <= high, in the column's encoding, or a set of a category's codes."""

    column: Column
    low: float | None = None  # infinity leaves only missing cells
    high: float | None = None
    codes: frozenset[int] = frozenset()  # of levels, the unseen one included
    missing: bool = False

    @classmethod
    def of_split(cls, column: Column, node: np.void, right: bool, sets: np.ndarray) -> "Condition":
        """One side of a node that tests this feature. A threshold on a level score is said as its levels."""
        scores = None
        if isinstance(column, Derived) and column.ranks_levels:
            scores, column = column.scores, column.operands[0]
        missing = bool(node["missing_right"]) == right
        threshold = float(thresholds_of(node))
        if column.kind != "category":
            high = None if right or threshold == math.inf else threshold
            return cls(column, threshold if right else None, high, missing=missing)
        if scores is None:
            on_this_side = levels_going_right(node, sets)[: column.unseen_code + 1] == right
        else:
            on_this_side = np.where(np.isnan(scores), missing, (scores > threshold) == right)
        codes = set(np.flatnonzero(on_this_side).tolist())
        return cls(column, codes=frozenset(codes - {0}), missing=0 in codes)

    def __and__(self, other: "Condition") -> "Condition":
        low = max((bound for bound in (self.low, other.low) if bound is not None), default=None)
        high = min((bound for bound in (self.high, other.high) if bound is not None), default=None)
        if low is not None and low >= (math.inf if high is None else high):
            low, high = math.inf, None
        return Condition(self.column, low, high, self.codes & other.codes, self.missing and other.missing)

    def opposite(self) -> "Condition | None":
        """None for a range with two ends, whose opposite is not one condition."""
        column, missing = self.column, not self.missing
        if column.kind == "category":
            every_code = frozenset(range(1, column.unseen_code + 1))
            return Condition(column, codes=every_code - self.codes, missing=missing)
        if self.low is None:
            return Condition(column, low=math.inf if self.high is None else self.high, missing=missing)
        if self.high is None:
            return Condition(column, high=None if self.low == math.inf else self.low, missing=missing)
        return None

    def as_trained(self) -> "Condition":
        """The shortest condition that picks the same training rows. What training never saw goes unsaid."""
        return self.shortest(self.column.has_missing, has_unseen=False)

    def shortest(self, has_missing: bool, has_unseen: bool) -> "Condition":
        """The same for a table that may hold missing cells, or levels that training did not."""
        column, codes = self.column, self.codes
        if not has_unseen:
            codes -= {column.unseen_code}
            if len(codes) > max(len(column.levels) / 2, 1):  # naming the others is shorter
                codes |= {column.unseen_code}
        return replace(self, codes=codes, missing=bool(self.missing and has_missing))

    def matches(self, encoded: np.ndarray) -> np.ndarray:
        if self.column.kind == "category":
            chosen = np.zeros(self.column.unseen_code + 1, bool)
            chosen[list(self.codes)], chosen[0] = True, self.missing
            return chosen.take(encoded.astype(np.intp, copy=False))
        inside = encoded >= -math.inf if self.low is None else encoded > self.low
        if self.high is not None:
            inside &= encoded <= self.high
        return inside | np.isnan(encoded) if self.missing else inside

    def named_levels(self) -> tuple[list[Level], bool]:
        """The levels to name, and whether they are the ones left out."""
        negated = self.column.unseen_code in self.codes
        codes = set(range(1, self.column.unseen_code)) - self.codes if negated else self.codes
        return [self.column.levels[code - 1] for code in sorted(codes)], negated

    def tests(self) -> list[tuple[str, Any]] | None:
        """Operators and values in the user's units, for cells that are present. None if none of them pass."""
        column = self.column
        if column.kind == "category":
            levels, negated = self.named_levels()
            if levels:
                return [("not in" if negated else "in", levels)]
            return [] if negated else None
        if self.low == math.inf:
            return None
        bounds = self.bounds(">", "<=")
        if column.step and all(abs(bound) <= FARTHEST_ON_GRID for _, bound in bounds):
            return self._tests_on_grid()
        return [(operator, column.decode(bound)) for operator, bound in bounds]

    def _tests_on_grid(self) -> list[tuple[str, Any]]:
        """On a grid of whole numbers or days, the bounds are the nearest points inside."""
        column = self.column
        low = None if self.low is None else self._grid_point(self.low, above=True)
        high = None if self.high is None else self._grid_point(self.high, above=False)
        is_flag = column.kind == "number" and (column.low, column.high) == (0, 1) and not column.origin
        if is_flag and (low, high) in ((1, None), (None, 0)):
            return [("=", 1 if high is None else 0)]
        if low is not None and low == high:
            return [("=", low)]
        return [(operator, bound) for operator, bound in ((">=", low), ("<=", high)) if bound is not None]

    def _grid_point(self, bound: float, above: bool) -> str | int | float:
        """The first point above the bound, or else the last that is not, in the user's units."""
        steps = math.floor(bound / self.column.step) + int(above)
        return self.column.decode(steps * self.column.step)

    def bounds(self, low_name: str, high_name: str) -> list[tuple[str, float]]:
        """The ends that the range has, under the given names."""
        ends = ((low_name, self.low), (high_name, self.high))
        return [(name, bound) for name, bound in ends if bound is not None]

    def __str__(self) -> str:
        name, tests = printable(self.column.name), self.tests()
        if tests is None:
            return f"{name} is missing"
        if not tests:
            return f"{name} is anything" if self.missing else f"{name} is not missing"
        if self.column.clock:
            tests = [(operator, self.column.spell(bound)) for operator, bound in tests]
        if len(tests) == 2:
            (operator, low), (_, high) = tests
            text = f"{low} {'<' if operator == '>' else '<='} {name} <= {high}"
        else:
            text = f"{name} {_test_as_text(*tests[0])}"
        return f"({text} or missing)" if self.missing else text

    def to_dict(self) -> dict[str, Any]:
        """The exact meaning: `above` < value <= `at_most`, or the levels `in` or `not_in` a list."""
        column = self.column
        described: dict[str, Any] = {
            "column": column.name,
            "text": str(self.as_trained()),
            "missing": self.missing,
        }
        if isinstance(column, Derived):
            described["derived"] = column.recipe()
        if column.kind == "category":
            levels, negated = self.named_levels()
            return described | {"not_in" if negated else "in": levels}
        if self.low == math.inf:
            return described | {"in": []}
        return described | {key: column.decode(bound) for key, bound in self.bounds("above", "at_most")}


def _test_as_text(operator: str, value: Any) -> str:
    if operator not in ("in", "not in"):
        return f"{'is' if operator == '=' else operator} {value}"
    if len(value) == 1:
        return f"{'is' if operator == 'in' else 'is not'} {_shown(value[0])}"
    shown = listing(value, MOST_LEVELS_SHOWN) if isinstance(value[0], str) else ", ".join(map(_shown, value))
    return f"{operator} {{{shown}}}"


def _shown(level: Level) -> str:
    return quote(level) if isinstance(level, str) else str(level).lower()


def merge(conditions: list[Condition]) -> list[Condition]:
    """One condition for each column, in order of first mention."""
    merged: dict[str, Condition] = {}
    for condition in conditions:
        name = condition.column.name
        merged[name] = merged[name] & condition if name in merged else condition
    return list(merged.values())


def sentence(conditions: list[Condition]) -> str:
    return " and ".join(map(str, conditions)) or "all rows"
