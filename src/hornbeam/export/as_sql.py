"""A model as one query that adds `prediction`, with its probabilities or quantiles, to a table's rows."""

from collections.abc import Callable
from functools import partial

from ..model.condition import Condition
from ..model.decision import GroupThresholds
from ..model.fitted import Model
from ..model.outputs import LOWEST_LOG_ODDS
from ..model.schema import LARGEST_FLOAT, Column
from ..model.sql import (
    MOST_TERMS,
    dialect_named,
    extreme,
    grouped,
    identifier,
    literal,
    looked_up,
    table_name,
)
from ..model.sql_values import Values, finite
from ..support.interface import worded
from ..support.progress import notify
from .sql_card import card_steps
from .sql_inputs import Inputs
from .sql_steps import Steps
from .sql_terms import term_cases
from .sql_trees import Trees

LARGE_QUERY = 10**6  # characters


def to_sql(model: Model, table: str, dialect: str = "postgresql") -> str:
    # The table's name makes a misspelt column an error; alone, SQLite would read it as a string.
    values = Values(dialect_named(dialect), model.reading, for_any_rows=True, prefix="t.")
    query = _Writer(model, values).select(table_name(table))
    if len(query) > LARGE_QUERY:
        smaller = worded(
            command="with --model additive, or with fewer --trees",
            python="an additive model, or lower n_estimators",
        )
        notify(
            f"The query is {len(query.encode()) / 1e6:.1f} MB, so a database will be slow to plan it, however "
            f"few the rows. For a smaller one, fit {smaller}."
        )
    return query


class _Writer:
    """It follows `Outputs` and `decide`, step for step."""

    def __init__(self, model: Model, values: Values) -> None:
        self.model, self.values, self.steps = model, values, Steps(values.dialect)
        self.inputs = Inputs(values, self.steps)

    def select(self, table: str) -> str:
        model, target = self.model, self.model.target
        threshold = self._threshold(model.thresholds) if model.thresholds else None
        scores, extras = (
            card_steps(model, self.inputs) if model.method == "scorecard" else (self._scores(), {})
        )
        outcome = self._outcome(self._step("score", scores))
        if target.classes:
            (prediction,) = self._step("class", [self._decided(outcome, threshold)])
        else:
            prediction = outcome[target.middle]

        def results(reach: Callable[[str], str]) -> dict[str, str]:
            added = {
                identifier(label): reach(name)
                for label, name in zip(model.outputs.labels, outcome, strict=False)
            }
            if not target.classes:
                return added | {"prediction": reach(prediction)}
            added |= {label: reach(name) for label, name in extras.items()}
            labels = enumerate(map(literal, target.classes))
            return added | {"prediction": looked_up(reach(prediction), labels, "NULL")}

        return self.steps.select(table, results)

    def _step(self, hint: str, values: list[str]) -> list[str]:
        self.steps.next()
        return [self.steps.name(hint, value) for value in values]

    def _scores(self) -> list[str]:
        model, slopes = self.model, self.model.slopes
        cases = partial(term_cases, model, self.inputs) if model.additive else Trees(model, self.inputs).cases
        by_output = [cases(output) for output in range(len(model.ensemble.base))]
        if self.values.dialect == "duckdb":
            self.steps.next()
            by_output = list(map(self._subtotals, by_output))
        sums = list(map(self._sum, by_output, model.ensemble.base))
        if not slopes:
            return sums
        terms = sums[:1]
        for slope, place, centre in zip(sums[1:], slopes.columns, slopes.centres, strict=True):
            value = finite(self.values.number(model.schema.columns[place]))
            terms.append(f"{slope} * coalesce({value} - {self.inputs.real(centre)}, 0)")
        return [grouped(terms, "(", "\n    + ")]

    def _subtotals(self, cases: list[str]) -> list[str]:
        """DuckDB's time grows faster than an expression's size. The other databases limit a step's columns."""
        if len(cases) <= MOST_TERMS:
            return cases
        parts = (cases[first : first + MOST_TERMS] for first in range(0, len(cases), MOST_TERMS))
        return [self.steps.name("subtotal", grouped(part, "(", "\n    + ")) for part in parts]

    def _sum(self, cases: list[str], base: float) -> str:
        ensemble = self.model.ensemble
        total = grouped(cases or [self.inputs.real(0.0)], "(", "\n    + ")
        if ensemble.averaged and len(ensemble) > 1:
            total = f"{total} / {len(ensemble)}"
        return f"({total} + {self.inputs.real(base)})" if base else total

    def _outcome(self, scores: list[str]) -> list[str]:
        link, classes = self.model.link, len(self.model.target.classes)
        if link == "softmax":
            (top,) = self._step("top", [self._greatest(scores)])
            odds = self._step("odds", [self._exp(f"{score} - {top}") for score in scores])
            (total,) = self._step("total", [grouped(odds, "(", " + ")])
            return self._step("probability", [f"{each} / {total}" for each in odds])
        if link == "sorted":
            rows = " UNION ALL ".join(f"SELECT {score} AS _value" for score in scores)
            ranked = f"SELECT _value FROM ({rows}) AS _values ORDER BY _value LIMIT 1 OFFSET"
            return self._step("quantile", [f"({ranked} {place})" for place in range(len(scores))])
        if link == "exp":
            return self._step("amount", [self._exp(scores[0]) + self._times_exposure()])
        if not 0 < classes <= 2:
            return scores
        if link == "logistic":
            second = f"1 / (1 + {self._exp(f'-{self._greatest([scores[0], str(LOWEST_LOG_ODDS)])}')})"
        else:
            second = f"CASE WHEN {scores[0]} > 1 THEN 1e0 WHEN {scores[0]} < 0 THEN 0e0 ELSE {scores[0]} END"
        return self._step("probability", [f"1 - {second}", second][:classes])

    def _times_exposure(self) -> str:
        """A query cannot refuse a negative or infinite one, as `predict` does, so it gives NULL."""
        if not self.model.exposure:
            return ""
        value = self.values.number(Column(self.model.exposure, "number"))
        return f" * CASE WHEN {value} BETWEEN 0 AND {literal(LARGEST_FLOAT)} THEN {value} END"

    def _exp(self, power: str) -> str:
        """PostgreSQL takes a result that is too small for an error."""
        return f"exp({self._greatest([power, str(LOWEST_LOG_ODDS)])})"

    def _greatest(self, values: list[str]) -> str:
        return extreme("greatest", values, self.values.dialect)

    def _threshold(self, rule: GroupThresholds) -> str:
        """NULL for a group that has none."""
        if rule.shared is not None:
            return self.inputs.real(rule.shared)
        whens = []
        for key, threshold in zip(rule.keys, rule.thresholds, strict=True):
            members = [
                Condition(column, codes=frozenset({code} - {0}), missing=not code)
                for column, code in zip(rule.columns, key, strict=True)
            ]
            whens.append(
                f"WHEN {' AND '.join(map(self.inputs.holds, members))} THEN {self.inputs.real(threshold)}"
            )
        return f"CASE {' '.join(whens)} END"

    def _decided(self, shares: list[str], threshold: str | None) -> str:
        """The class's number."""
        if threshold is None:
            whens = " ".join(f"WHEN {share} THEN {number}" for number, share in enumerate(shares))
            return f"CASE {self._greatest(shares)} {whens} END"
        positive = self.model.target.positive
        is_positive = f"({shares[positive]} >= {threshold})"
        return f"CASE {is_positive} WHEN TRUE THEN {positive} WHEN FALSE THEN {1 - positive} END"
