"""A model as one SELECT that adds a column `prediction`."""

import math
import sys

import numpy as np

from ..errors import HornbeamError, quote
from ..model.condition import Condition
from ..model.decision import GroupThresholds
from ..model.ensemble import Tree
from ..model.fitted import Model
from ..model.paths import branch
from ..model.schema import Column
from ..model.sql_text import identifier, literal
from .nodes import NodeFacts

DIALECTS = ("postgresql", "sqlite", "duckdb")
MOST_TERMS = 100
"""Databases limit the depth of an expression and the arguments of a function, so long lists are grouped."""


def to_sql(model: Model, table: str, dialect: str = "postgresql") -> str:
    dialect = {"postgres": "postgresql"}.get(dialect.lower(), dialect.lower())
    if dialect not in DIALECTS:
        raise HornbeamError(f"There is no SQL dialect {quote(dialect)}. Choose postgresql, sqlite or duckdb.")
    source = ".".join(map(identifier, table.split(".")))
    return f"SELECT t.*,\n{_Writer(model, dialect).prediction()} AS prediction\nFROM {source} AS t"


class _Writer:
    def __init__(self, model: Model, dialect: str) -> None:
        self.model, self.dialect = model, dialect
        self.trees = [NodeFacts(model, number) for number in range(len(model.ensemble))]
        self.tests: dict[tuple[int, int, bool], str] = {}

    def prediction(self) -> str:
        ensemble, classes = self.model.ensemble, self.model.target.classes
        labels = [literal(label) for label in classes]
        if quantiles := self.model.target.quantiles:
            rows = " UNION ALL ".join(f"SELECT {self.score(output)} AS v" for output in range(len(quantiles)))
            ranked = [
                f"(SELECT v FROM ({rows}) AS q ORDER BY v LIMIT 1 OFFSET {place})"
                for place in range(len(quantiles))
            ]
            named = [
                f"{value} AS {identifier(f'quantile_{quantile}')}"
                for value, quantile in zip(ranked, quantiles, strict=True)
            ]
            return ",\n".join([*named, ranked[self.model.target.middle]])
        if not classes:
            slopes = zip(ensemble.slope_columns, ensemble.centres, strict=True)
            terms = [
                f"{self.score(output)} * {self.offset(self.model.schema.columns[place], centre)}"
                for output, (place, centre) in enumerate(slopes, 1)
            ]
            total = _grouped([self.score(0), *terms], "(", "\n+ ")
            return f"exp({total})" if ensemble.link == "exp" else total
        if self.model.thresholds:
            return self.by_group(self.model.thresholds, labels)
        if len(self.trees) == 1 and ensemble.averaged:
            facts = self.trees[0]
            return self.case(
                0, {leaf: labels[facts.probabilities(leaf).argmax()] for leaf in _leaves(facts.tree)}
            )
        if len(classes) <= 2:
            return f"CASE WHEN {self.score(0)} > {self.real(self.unlinked(0.5))} THEN {labels[-1]} ELSE {labels[0]} END"
        scores = [self.score(output) for output in range(len(classes))]
        greatest = _grouped(scores, "max(" if self.dialect == "sqlite" else "GREATEST(", ",\n")
        return (
            f"CASE {greatest}\n"
            + "\n".join(f"WHEN {score} THEN {label}" for score, label in zip(scores, labels, strict=True))
            + " END"
        )

    def unlinked(self, probability: float) -> float:
        if self.model.ensemble.link != "logistic":
            return probability
        return (
            math.log(probability / (1 - probability))
            if 0 < probability < 1
            else math.copysign(math.inf, probability - 0.5)
        )

    def by_group(self, rule: GroupThresholds, labels: list[str]) -> str:
        """NULL for a group that has no threshold."""
        positive, cases = self.model.target.positive, []
        for key, threshold in zip(rule.keys, rule.thresholds, strict=True):
            members = [
                Condition(column, codes=frozenset({code} - {0}), missing=not code)
                for column, code in zip(rule.columns, key, strict=True)
            ]
            cases.append(
                f"WHEN {' AND '.join(map(self.holds, members))} THEN "
                f"{self.real(self.unlinked(threshold if positive else 1 - threshold))}"
            )
        decided = f"{self.score(0)} {'>=' if positive else '<='} CASE {' '.join(cases)} END"
        return (
            f"CASE ({decided}) WHEN TRUE THEN {labels[positive]} WHEN FALSE THEN {labels[1 - positive]} END"
        )

    def offset(self, column: Column, centre: float) -> str:
        """A cell less its centre, in the column's encoding; 0 where it is missing or not finite."""
        value = f"t.{identifier(column.name)}"
        if column.kind == "date":
            value = (
                f"(julianday({value}) - 2440587.5) * 86400"
                if self.dialect == "sqlite"
                else f"extract(epoch FROM {value})"
            )
        value = f"({value} - {column.origin})" if column.origin else value
        return (
            f"CASE WHEN abs({value} + 0) <= {self.real(sys.float_info.max)} THEN {value} - "
            f"{self.real(centre)} ELSE 0 END"
        )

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
        return f"({text})::float8" if self.dialect == "postgresql" else f"({text})" if value < 0 else text

    def case(self, number: int, leaves: dict[int, str]) -> str:
        """Only the smaller side of a split is nested, so nesting grows with the logarithm of the leaves."""
        children = self.trees[number].tree.nodes["child"].tolist()
        # For each node: its WHEN clauses from last to first, its ELSE, and how deep it nests.
        chains: dict[int, tuple[list[str], str, int]] = {}

        def closed(chain: tuple[list[str], str, int]) -> str:
            return f"CASE {' '.join(reversed(chain[0]))} ELSE {chain[1]} END" if chain[0] else chain[1]

        for node in reversed(range(len(children))):
            if children[node] == node:
                chains[node] = ([], leaves[node], 0)
                continue
            left = chains.pop(children[node])
            right = chains.pop(children[node] + 1)
            nest_right = right[2] < left[2]
            nested, chain = (right, left) if nest_right else (left, right)
            if nested[0] or chain[0] or nested[1] != chain[1]:
                chain[0].append(f"WHEN {self.test(number, node, nest_right)} THEN {closed(nested)}")
                chain = (chain[0], chain[1], max(chain[2], nested[2] + 1))
            chains[node] = chain
        return closed(chains[0])

    def test(self, number: int, node: int, right: bool) -> str:
        if (number, node, right) not in self.tests:
            self.tests[number, node, right] = self.holds(
                branch(self.model, self.trees[number].tree, node, right)
            )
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
        is_number = (
            f"{cell} < 'NaN'::float8"
            if column.kind == "number" and self.dialect != "sqlite"
            else f"{cell} IS NOT NULL"
        )
        if condition.low is None:
            return is_number
        above = f"{cell} > {self.bound(column, condition.low)}"
        return above if is_number.endswith("NULL") else f"{above} AND {is_number}"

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
            return literal(str(np.datetime64(math.floor(value * 1e3), "ms")).replace("T", " "))
        return f"{'TIMESTAMPTZ' if column.utc else 'TIMESTAMP'} {literal(column.decode(value))}"


def _leaves(tree: Tree) -> list[int]:
    return np.flatnonzero(tree.is_leaf).tolist()


def _grouped(terms: list[str], opening: str, separator: str) -> str:
    while len(terms) > 1:
        groups = [terms[first : first + MOST_TERMS] for first in range(0, len(terms), MOST_TERMS)]
        terms = [group[0] if len(group) == 1 else f"{opening}{separator.join(group)})" for group in groups]
    return terms[0]
