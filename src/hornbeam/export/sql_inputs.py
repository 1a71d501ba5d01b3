"""What a model's SQL asks of a table's row: tests on its cleaned cells, and lookups by their levels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from ..model.condition import Condition
from ..model.derived import Derived
from ..model.schema import Column
from ..model.sql import literal, looked_up
from ..model.sql_conditions import cells_meaning, holds
from ..model.sql_values import Values
from .sql_steps import Steps

LONGEST_LIST = {"duckdb": 4, "postgresql": 62, "sqlite": 62}
"""Of levels. DuckDB makes a join of each longer list, and its time grows with the square of their number."""


class Inputs:
    """Whatever it needs of the table's row, it names in the current step."""

    def __init__(self, values: Values, steps: Steps) -> None:
        self.values, self.steps = values, steps
        self._cells: dict[str, str] = {}
        self._places: dict[str, str] = {}

    def real(self, value: float) -> str:
        text = literal(float(value))
        if self.values.dialect == "postgresql":
            return f"({text})::float8"
        return f"({text})" if value < 0 else text

    def holds(self, condition: Condition) -> str:
        column = condition.column
        if column.kind == "category" and self._count_named(condition) > LONGEST_LIST[self.values.dialect]:
            flags = condition.matches(np.arange(column.unseen_code + 1)).astype(np.uint8) + ord("0")
            return f"substr('{flags.tobytes().decode()}', {self._place(column)}, 1) = '1'"
        return holds(condition, self._cell(column), self.values)

    def case(self, lines: Sequence[tuple[Condition, str]]) -> str:
        """The result of the one line that the row meets. A number's ranges come rising."""
        *tried, (_, last) = lines
        whens = " ".join(
            f"WHEN {self.holds(own if own.high is None else replace(own, low=None))} THEN {result}"
            for own, result in tried
        )
        return f"CASE {whens} ELSE {last} END" if tried else last

    def look_up(self, lines: Sequence[tuple[Condition, str]]) -> str:
        """As `case`, but each level stands beside its result, as in a printed table. That suits short results."""
        column = lines[0][0].column
        if column.kind != "category":
            return self.case(lines)
        by_code = {code: result for own, result in lines for code in [0] * own.missing + sorted(own.codes)}
        unseen = by_code.pop(column.unseen_code)
        return self._by_level(column, self._cell(column), by_code, unseen)

    def _cell(self, column: Column) -> str:
        if column.name not in self._cells:
            if isinstance(column, Derived) and column.operation == "pair_score":
                value = self._pair_score(column)
            else:
                value = self.values.of(column)
            self._cells[column.name] = self.steps.name(column.name, value)
        return self._cells[column.name]

    def _pair_score(self, feature: Derived) -> str:
        (first, second), zero = feature.operands, self.real(0.0)
        inner = {
            code: self._by_level(
                second, self.values.of(second), {each: self.real(score) for _, each, score in pairs}, zero
            )
            for code, pairs in groupby(feature.pairs(), key=itemgetter(0))
        }
        return self._by_level(first, self.values.of(first), inner, zero)

    def _place(self, column: Column) -> str:
        """A category's code plus 1, which is its place in a string of flags."""
        if column.name not in self._places:
            places = {code: str(code + 1) for code in range(column.unseen_code)}
            place = self._by_level(column, self.values.of(column), places, str(column.unseen_code + 1))
            self._places[column.name] = self.steps.name(column.name, place)
        return self._places[column.name]

    def _by_level(self, column: Column, cell: str, by_code: Mapping[int, str], otherwise: str) -> str:
        """The expression that goes with the row's code."""
        spelt = cells_meaning(column, [column.levels[code - 1] for code in by_code if code], self.values)
        if by_code.get(0, otherwise) != otherwise:
            otherwise = f"CASE WHEN {cell} IS NULL THEN {by_code[0]} ELSE {otherwise} END"
        return looked_up(cell, ((text, by_code[column.code_of[level]]) for text, level in spelt), otherwise)

    def _count_named(self, condition: Condition) -> int:
        return len(cells_meaning(condition.column, condition.named_levels()[0], self.values))
