"""A model as one SELECT that adds a column `prediction`."""

import math
from typing import NamedTuple

import numpy as np

from ..model.condition import Condition
from ..model.decision import GroupThresholds
from ..model.ensemble import Tree
from ..model.fitted import Model
from ..model.paths import branch
from ..model.schema import FARTHEST_SECOND, LARGEST_FLOAT, SECONDS_PER_DAY, Column
from ..model.sql import identifier, literal
from ..support.errors import HornbeamError, quote
from .nodes import NodeFacts

DIALECTS = ("postgresql", "sqlite", "duckdb")
JULIAN_DAY_OF_1970 = 2440587.5
MOST_TERMS = 100
"""Databases limit the depth of an expression and the arguments of a function, so long lists are grouped."""


def to_sql(model: Model, table: str, dialect: str = "postgresql") -> str:
    dialect = {"postgres": "postgresql"}.get(dialect.lower(), dialect.lower())
    if dialect not in DIALECTS:
        raise HornbeamError(f"There is no SQL dialect {quote(dialect)}. Choose postgresql, sqlite or duckdb.")
    source = ".".join(map(identifier, table.split(".")))
    return f"SELECT t.*,\n{_Writer(model, dialect).prediction()} AS prediction\nFROM {source} AS t"


class _Case(NamedTuple):
    whens: list[str]  # from last to first
    otherwise: str
    nesting: int

    def text(self) -> str:
        if not self.whens:
            return self.otherwise
        return f"CASE {' '.join(reversed(self.whens))} ELSE {self.otherwise} END"


class _Writer:
    def __init__(self, model: Model, dialect: str) -> None:
        self.model, self.dialect = model, dialect
        self.trees = [NodeFacts(model, number) for number in range(len(model.ensemble))]
        self.tests: dict[tuple[int, int, bool], str] = {}

    def prediction(self) -> str:
        if self.model.target.quantiles:
            return self.quantiles()
        return self.label() if self.model.target.classes else self.value()

    def quantiles(self) -> str:
        """A column for each, sorted so that they never cross, and then the middle one."""
        target = self.model.target
        outputs = range(len(target.quantiles))
        rows = " UNION ALL ".join(f"SELECT {self.score(output)} AS v" for output in outputs)
        ranked = [f"(SELECT v FROM ({rows}) AS q ORDER BY v LIMIT 1 OFFSET {place})" for place in outputs]
        names = [identifier(f"quantile_{quantile}") for quantile in target.quantiles]
        named = [f"{value} AS {name}" for value, name in zip(ranked, names, strict=True)]
        return ",\n".join([*named, ranked[target.middle]])

    def value(self) -> str:
        slopes = zip(self.model.slopes.columns, self.model.slopes.centres, strict=True)
        terms = [
            f"{self.score(output)} * {self.offset(self.model.schema.columns[place], centre)}"
            for output, (place, centre) in enumerate(slopes, 1)
        ]
        total = _grouped([self.score(0), *terms], "(", "\n+ ")
        return f"exp({total})" if self.model.link == "exp" else total

    def label(self) -> str:
        labels = [literal(label) for label in self.model.target.classes]
        if self.model.thresholds:
            return self.by_group(self.model.thresholds, labels)
        if len(self.trees) == 1 and self.model.outputs.scores_are_shares:
            facts = self.trees[0]
            leaves = {leaf: labels[facts.probabilities[leaf].argmax()] for leaf in _leaves(facts.tree)}
            return self.case(0, leaves)
        if len(labels) <= 2:
            even = self.real(self.model.outputs.score_at(0.5))
            return f"CASE WHEN {self.score(0)} > {even} THEN {labels[-1]} ELSE {labels[0]} END"
        scores = [self.score(output) for output in range(len(labels))]
        greatest = _grouped(scores, "max(" if self.dialect == "sqlite" else "GREATEST(", ",\n")
        whens = "\n".join(f"WHEN {score} THEN {label}" for score, label in zip(scores, labels, strict=True))
        return f"CASE {greatest}\n{whens} END"

    def by_group(self, rule: GroupThresholds, labels: list[str]) -> str:
        """NULL for a group that has no threshold."""
        positive, cases = self.model.target.positive, []
        for key, threshold in zip(rule.keys, rule.thresholds, strict=True):
            members = [
                Condition(column, codes=frozenset({code} - {0}), missing=not code)
                for column, code in zip(rule.columns, key, strict=True)
            ]
            cutoff = self.real(self.model.outputs.score_at(threshold if positive else 1 - threshold))
            cases.append(f"WHEN {' AND '.join(map(self.holds, members))} THEN {cutoff}")
        decided = f"{self.score(0)} {'>=' if positive else '<='} CASE {' '.join(cases)} END"
        yes, no = labels[positive], labels[1 - positive]
        return f"CASE ({decided}) WHEN TRUE THEN {yes} WHEN FALSE THEN {no} END"

    def offset(self, column: Column, centre: float) -> str:
        """A cell less its centre, in the column's encoding; 0 where it is missing or not finite."""
        value = f"t.{identifier(column.name)}"
        if column.kind == "date" and self.dialect == "sqlite":
            value = f"(julianday({value}) - {JULIAN_DAY_OF_1970}) * {SECONDS_PER_DAY}"
        elif column.kind == "date":
            value = f"extract(epoch FROM {value})"
        if column.origin:
            value = f"({value} - {column.origin})"
        is_finite = f"abs({value} + 0) <= {self.real(LARGEST_FLOAT)}"
        return f"CASE WHEN {is_finite} THEN {value} - {self.real(centre)} ELSE 0 END"

    def score(self, output: int) -> str:
        """One output before the link."""
        ensemble = self.model.ensemble
        terms = [
            self.case(number, {leaf: self.real(facts.values[leaf, output]) for leaf in _leaves(facts.tree)})
            for number, facts in enumerate(self.trees)
            if facts.values[:, output].any()
        ]
        total = _grouped(terms or [self.real(0.0)], "(", "\n+ ")
        if ensemble.averaged and len(ensemble) > 1:
            total = f"{total} / {len(ensemble)}"
        return f"({total} + {self.real(ensemble.base[output])})" if ensemble.base[output] else total

    def real(self, value: float) -> str:
        text = literal(float(value))
        if self.dialect == "postgresql":
            return f"({text})::float8"
        return f"({text})" if value < 0 else text

    def case(self, number: int, leaves: dict[int, str]) -> str:
        """Only the smaller side of a split is nested, so nesting grows with the logarithm of the leaves."""
        children = self.trees[number].tree.nodes["child"].tolist()
        cases: dict[int, _Case] = {}
        for node in reversed(range(len(children))):
            if children[node] == node:
                cases[node] = _Case(whens=[], otherwise=leaves[node], nesting=0)
                continue
            left = cases.pop(children[node])
            right = cases.pop(children[node] + 1)
            nest_right = right.nesting < left.nesting
            inner, outer = (right, left) if nest_right else (left, right)
            if inner.whens or outer.whens or inner.otherwise != outer.otherwise:
                outer.whens.append(f"WHEN {self.test(number, node, nest_right)} THEN {inner.text()}")
                outer = _Case(outer.whens, outer.otherwise, max(outer.nesting, inner.nesting + 1))
            cases[node] = outer
        return cases[0].text()

    def test(self, number: int, node: int, right: bool) -> str:
        if (number, node, right) not in self.tests:
            condition = branch(self.model, self.trees[number].tree, node, right)
            self.tests[number, node, right] = self.holds(condition)
        return self.tests[number, node, right]

    def holds(self, condition: Condition) -> str:
        """One side of a split, true for exactly the rows that `predict` sends there."""
        column = condition.column
        if column.kind == "category":
            return condition.sql(self.cell(column)) if condition.codes or condition.missing else "1 = 0"
        if condition.missing:
            opposite = condition.opposite()
            assert opposite is not None
            return f"({self.holds(opposite)}) IS NOT TRUE"
        cell = self.cell(column)
        if condition.high is not None:
            return f"{cell} <= {self.bound(column, condition.high)}"
        # PostgreSQL and DuckDB rank NaN above every number; here it is missing.
        has_nan = column.kind == "number" and self.dialect != "sqlite"
        is_present = f"{cell} < 'NaN'::float8" if has_nan else f"{cell} IS NOT NULL"
        if condition.low is None:
            return is_present
        above = f"{cell} > {self.bound(column, condition.low)}"
        return f"{above} AND {is_present}" if has_nan else above

    def cell(self, column: Column) -> str:
        # The table's name makes a misspelt column an error; alone, SQLite would read it as a string.
        cell = f"t.{identifier(column.name)}"
        if self.dialect != "sqlite" or column.kind == "category":
            return cell
        return f"strftime('%Y-%m-%d %H:%M:%f', {cell})" if column.kind == "date" else f"({cell} + 0)"

    def bound(self, column: Column, value: float) -> str:
        if column.kind != "date":
            return literal(column.decode(value) if column.origin else value)
        if self.dialect == "sqlite":
            return literal(
                str(
                    np.datetime64(math.floor(np.clip(value, -FARTHEST_SECOND, FARTHEST_SECOND) * 1e3), "ms")
                ).replace("T", " ")
            )
        return f"{'TIMESTAMPTZ' if column.utc else 'TIMESTAMP'} {literal(column.decode(value))}"


def _leaves(tree: Tree) -> list[int]:
    return np.flatnonzero(tree.is_leaf).tolist()


def _grouped(terms: list[str], opening: str, separator: str) -> str:
    while len(terms) > 1:
        groups = [terms[first : first + MOST_TERMS] for first in range(0, len(terms), MOST_TERMS)]
        terms = [group[0] if len(group) == 1 else f"{opening}{separator.join(group)})" for group in groups]
    return terms[0]
