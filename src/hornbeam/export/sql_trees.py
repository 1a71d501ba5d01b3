"""A model's trees as CASE expressions over its cleaned inputs."""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..model.condition import Condition
from ..model.derived import Derived
from ..model.fitted import Model
from ..model.paths import branch
from ..model.schema import Column
from ..model.sql import grouped, literal, looked_up
from ..model.sql_conditions import cells_meaning, holds
from ..model.sql_values import Values
from .nodes import NodeFacts
from .sql_steps import Steps

LONGEST_LIST = {"duckdb": 4, "postgresql": 62, "sqlite": 62}
"""Of levels. DuckDB makes a join of each longer list, and its time grows with the square of their number."""


class _Case(NamedTuple):
    whens: list[str]  # from last to first
    otherwise: str
    nesting: int

    def text(self) -> str:
        if not self.whens:
            return self.otherwise
        return f"CASE {' '.join(reversed(self.whens))} ELSE {self.otherwise} END"


class Trees:
    """Whatever it needs of the table's row, it names in the current step."""

    def __init__(self, model: Model, values: Values, steps: Steps) -> None:
        self.model, self.values, self.steps = model, values, steps
        self.trees = [NodeFacts(model, number) for number in range(len(model.ensemble))]
        self._tests: dict[tuple[int, int, bool], str] = {}
        self._inputs: dict[str, str] = {}
        self._codes: dict[str, str] = {}

    def real(self, value: float) -> str:
        text = literal(float(value))
        if self.values.dialect == "postgresql":
            return f"({text})::float8"
        return f"({text})" if value < 0 else text

    def sum(self, output: int) -> str:
        ensemble = self.model.ensemble
        terms = [self._case(facts, output) for facts in self.trees if facts.values[:, output].any()]
        total = grouped(terms or [self.real(0.0)], "(", "\n    + ")
        if ensemble.averaged and len(ensemble) > 1:
            total = f"{total} / {len(ensemble)}"
        return f"({total} + {self.real(ensemble.base[output])})" if ensemble.base[output] else total

    def holds(self, condition: Condition) -> str:
        column = condition.column
        if column.kind == "category" and self._count_named(condition) > LONGEST_LIST[self.values.dialect]:
            flags = condition.matches(np.arange(column.unseen_code + 1)).astype(np.uint8) + ord("0")
            return f"substr('{flags.tobytes().decode()}', {self._place(column)}, 1) = '1'"
        if column.name not in self._inputs:
            if isinstance(column, Derived) and column.operation == "pair_score":
                value = self._pair_score(column)
            else:
                value = self.values.of(column)
            self._inputs[column.name] = self.steps.name(column.name, value)
        return holds(condition, self._inputs[column.name], self.values)

    def _pair_score(self, feature: Derived) -> str:
        first, second = feature.operands
        by_first = groupby(feature.pairs(), key=itemgetter(0))
        inner = {
            code: self._by_level(second, {each: self.real(score) for _, each, score in pairs})
            for code, pairs in by_first
        }
        return self._by_level(first, inner)

    def _by_level(self, column: Column, by_code: dict[int, str]) -> str:
        """The expression that goes with the row's code, or else 0."""
        value, zero = self.values.of(column), self.real(0.0)
        spelt = cells_meaning(column, [column.levels[code - 1] for code in by_code if code], self.values)
        otherwise = f"CASE WHEN {value} IS NULL THEN {by_code[0]} ELSE {zero} END" if 0 in by_code else zero
        return looked_up(value, ((cell, by_code[column.code_of[level]]) for cell, level in spelt), otherwise)

    def _count_named(self, condition: Condition) -> int:
        return len(cells_meaning(condition.column, condition.named_levels()[0], self.values))

    def _place(self, column: Column) -> str:
        """A category's code plus 1, which is its place in a string of flags."""
        if column.name not in self._codes:
            value = self.values.of(column)
            spelt = cells_meaning(column, column.levels, self.values)
            places = ((cell, str(column.code_of[level] + 1)) for cell, level in spelt)
            otherwise = f"CASE WHEN {value} IS NULL THEN 1 ELSE {column.unseen_code + 1} END"
            self._codes[column.name] = self.steps.name(column.name, looked_up(value, places, otherwise))
        return self._codes[column.name]

    def _case(self, facts: NodeFacts, output: int) -> str:
        """Only the smaller side of a split is nested, so nesting grows with the logarithm of the leaves."""
        children = facts.tree.nodes["child"].tolist()
        cases: dict[int, _Case] = {}
        for node in reversed(range(len(children))):
            if children[node] == node:
                cases[node] = _Case(whens=[], otherwise=self.real(facts.values[node, output]), nesting=0)
                continue
            left = cases.pop(children[node])
            right = cases.pop(children[node] + 1)
            nest_right = right.nesting < left.nesting
            inner, outer = (right, left) if nest_right else (left, right)
            if inner.whens or outer.whens or inner.otherwise != outer.otherwise:
                outer.whens.append(f"WHEN {self._test(facts, node, nest_right)} THEN {inner.text()}")
                outer = _Case(outer.whens, outer.otherwise, max(outer.nesting, inner.nesting + 1))
            cases[node] = outer
        return cases[0].text()

    def _test(self, facts: NodeFacts, node: int, right: bool) -> str:
        key = facts.number, node, right
        if key not in self._tests:
            self._tests[key] = self.holds(branch(self.model, facts.tree, node, right))
        return self._tests[key]
