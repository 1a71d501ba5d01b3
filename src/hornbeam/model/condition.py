"""What a split means. Text, SQL, JSON and DOT are all rendered from here, and nothing is parsed back."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import listing, printable, quote
from .schema import Column, Level
from .sql_text import identifier, literal

MOST_LEVELS_SHOWN = 12


@dataclass(frozen=True)
class Condition:
    """Either low < value <= high, in the column's encoding, or a set of a category's codes."""

    column: Column
    low: float | None = None  # infinity leaves only missing cells
    high: float | None = None
    codes: frozenset[int] = frozenset()  # of levels, the unseen one included
    missing: bool = False

    @classmethod
    def of_split(cls, column: Column, node: Any, scores: np.ndarray | None, right: bool) -> "Condition":
        """One side of a node. `scores` are the column's level scores, if it has any."""
        missing = bool(node["missing_right"]) == right
        threshold = float(node["cut"].view(np.float64))
        if column.kind != "category":
            high = None if right or threshold == math.inf else threshold
            return cls(column, threshold if right else None, high, missing=missing)
        if scores is None:
            codes = {
                code for code in range(column.unseen_code + 1) if (int(node["cut"]) >> code & 1) == right
            }
        else:
            codes = set(
                np.flatnonzero(np.where(np.isnan(scores), missing, (scores > threshold) == right)).tolist()
            )
        return cls(column, codes=frozenset(codes - {0}), missing=0 in codes)

    def __and__(self, other: "Condition") -> "Condition":
        lows, highs = (
            [bound for bound in pair if bound is not None]
            for pair in ((self.low, other.low), (self.high, other.high))
        )
        low, high = max(lows, default=None), min(highs, default=None)
        if low is not None and low >= (math.inf if high is None else high):
            low, high = math.inf, None
        return Condition(self.column, low, high, self.codes & other.codes, self.missing and other.missing)

    def opposite(self) -> "Condition | None":
        """None for a range with two ends, whose opposite is not one condition."""
        if self.column.kind == "category":
            return Condition(
                self.column,
                codes=frozenset(range(1, self.column.unseen_code + 1)) - self.codes,
                missing=not self.missing,
            )
        if self.low is None:
            return Condition(
                self.column, math.inf if self.high is None else self.high, missing=not self.missing
            )
        return (
            None
            if self.high is not None
            else Condition(
                self.column, high=None if self.low == math.inf else self.low, missing=not self.missing
            )
        )

    def as_trained(self) -> "Condition":
        """The shortest condition that picks the same training rows. What training never saw goes unsaid."""
        return self.shortest(self.column.has_missing, has_unseen=False)

    def shortest(self, has_missing: bool, has_unseen: bool) -> "Condition":
        """The same for a table that may hold missing cells, or levels that training did not."""
        column, codes = self.column, self.codes
        if not has_unseen:
            codes -= {column.unseen_code}
            codes |= {column.unseen_code} if len(codes) > max(len(column.levels) / 2, 1) else set()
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

    def _tests(self) -> list[tuple[str, Any]] | None:
        """Operators and values in the user's units, for cells that are present. None if none of them pass."""
        column = self.column
        if column.kind == "category":
            levels, negated = self.named_levels()
            return [("not in" if negated else "in", levels)] if levels else [] if negated else None
        if self.low == math.inf:
            return None
        if not column.step or any(
            bound is not None and abs(bound) > 2**62 for bound in (self.low, self.high)
        ):
            return [
                (operator, column.decode(bound))
                for operator, bound in ((">", self.low), ("<=", self.high))
                if bound is not None
            ]
        # On a grid of whole numbers or days, the bounds are the nearest points inside.
        low = (
            None
            if self.low is None
            else column.decode((math.floor(self.low / column.step) + 1) * column.step)
        )
        high = None if self.high is None else column.decode(math.floor(self.high / column.step) * column.step)
        if (
            column.kind == "number"
            and (column.low, column.high) == (0, 1)
            and not column.origin
            and (low, high) in ((1, None), (None, 0))
        ):
            return [("=", int(high is None))]
        if low == high is not None:
            return [("=", low)]
        return [(operator, bound) for operator, bound in ((">=", low), ("<=", high)) if bound is not None]

    def __str__(self) -> str:
        name, tests = printable(self.column.name), self._tests()
        if not tests:
            return (
                f"{name} is missing"
                if tests is None
                else f"{name} is {'anything' if self.missing else 'not missing'}"
            )
        (operator, value), *upper = tests
        if upper:
            text = f"{value} {'<' if operator == '>' else '<='} {name} <= {upper[0][1]}"
        elif operator.endswith("in") and len(value) == 1:
            text = f"{name} is {'not ' * (operator != 'in')}{_shown(value[0])}"
        elif operator.endswith("in"):
            shown = (
                listing(value, MOST_LEVELS_SHOWN)
                if isinstance(value[0], str)
                else ", ".join(map(_shown, value))
            )
            text = f"{name} {operator} {{{shown}}}"
        else:
            text = f"{name} {'is' if operator == '=' else operator} {value}"
        return f"({text} or missing)" if self.missing else text

    def sql(self, cell: str | None = None) -> str:
        """Standard SQL that is true for exactly the rows that the text names."""
        cell, tests = cell or identifier(self.column.name), self._tests()
        if not tests:
            return f"{cell} IS NULL" if tests is None else "1 = 1" if self.missing else f"{cell} IS NOT NULL"
        if self.column.kind == "date" and self.column.step:
            # "Before the next day" also holds for a later hour of the last one, and for dates kept as text.
            edges = ((">=", self.low), ("<", self.high))
            step = self.column.step
            tests = [
                (operator, self.column.decode((math.floor(edge / step) + 1) * step))
                for operator, edge in edges
                if edge is not None
            ]
        parts = []
        for operator, value in tests:
            if operator.endswith("in") and len(value) > 1:
                parts.append(f"{cell} {operator.upper()} ({', '.join(map(literal, value))})")
            elif operator.endswith("in"):
                parts.append(f"{cell} {'=' if operator == 'in' else '<>'} {literal(value[0])}")
            else:
                parts.append(f"{cell} {operator} {literal(value)}")
        return f"({' AND '.join(parts)} OR {cell} IS NULL)" if self.missing else " AND ".join(parts)

    def to_dict(self) -> dict[str, Any]:
        """The exact meaning: `above` < value <= `at_most`, or the levels `in` or `not_in` a list."""
        column = self.column
        described: dict[str, Any] = {
            "column": column.name,
            "text": str(self.as_trained()),
            "missing": self.missing,
        }
        if column.kind == "category":
            levels, negated = self.named_levels()
            return described | {"not_in" if negated else "in": levels}
        if self.low == math.inf:
            return described | {"in": []}
        bounds = (("above", self.low), ("at_most", self.high))
        return described | {key: column.decode(bound) for key, bound in bounds if bound is not None}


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
