"""Conditions as SQL, for rules and for models."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .condition import Condition
from .derived import Derived
from .schema import FARTHEST_SECOND, SECONDS_PER_DAY, Column, Level
from .sql import dialect_named, is_among, literal
from .sql_values import Values


def where_clause(
    conditions: Iterable[Condition],
    reading: Mapping[str, Any],
    dialect: str | None = None,
    for_any_rows: bool = False,
) -> str:
    """True for exactly the rows that the conditions' text names, in the table that `reading` describes.

    The dialect is by default that of the table's database, or standard SQL for a file or a frame.
    With `for_any_rows` it is longer, and also right for cells of a kind that the table did not hold.
    """
    values = Values(
        dialect_named(dialect) if dialect else reading.get("database", "standard"), reading, for_any_rows
    )
    return " AND ".join(holds(each, values.of(each.column), values) for each in conditions) or "1 = 1"


def holds(condition: Condition, value: str, values: Values) -> str:
    """`value` stands for what `values` gives for the column. A row that fails gets false or NULL."""
    tests = _tests(condition, value, values)
    if tests is None:
        return f"{value} IS NULL" if condition.missing else "1 = 0"
    if not tests:
        return "1 = 1" if condition.missing else f"{value} IS NOT NULL"
    text = " AND ".join(tests)
    return f"({text} OR {value} IS NULL)" if condition.missing else text


def cells_meaning(column: Column, levels: Iterable[Level], values: Values) -> list[tuple[Level, Level]]:
    """Each way in which the table spells one of the levels, with that level."""
    if isinstance(column, Derived):
        return [(column.code_of[level], level) for level in levels]
    own = {level: level for level in levels}
    if not all(isinstance(level, str) for level in own):
        return list(own.items())
    return [*own.items(), *((cell, level) for cell, level in values.stored(column).spellings if level in own)]


def _tests(condition: Condition, value: str, values: Values) -> list[str] | None:
    """For cells that are present. None if none of them pass."""
    column = condition.column
    if column.kind == "category":
        levels, negated = condition.named_levels()
        if not levels:
            return [] if negated else None
        return [is_among(value, [cell for cell, _ in cells_meaning(column, levels, values)], negated)]
    if condition.low == math.inf:
        return None
    if column.kind == "number" and not column.clock and not values.for_any_rows:
        return [f"{value} {operator} {literal(bound)}" for operator, bound in condition.tests() or ()]
    bounds = condition.bounds(">", "<=")
    if column.kind == "date" and column.step and not values.for_any_rows:
        # "Before the next day" also holds for a later hour of the last one, and for dates kept as text.
        edges = condition.bounds(">=", "<")
        bounds = [(operator, (edge // column.step + 1) * column.step) for operator, edge in edges]
    return [
        f"{value} {operator} {literal(_bound(column, operator, bound, values))}" for operator, bound in bounds
    ]


def _bound(column: Column, operator: str, bound: float, values: Values) -> Level:
    if column.clock and values.dialect != "sqlite":
        return (
            _moment(min(max(bound, 0), SECONDS_PER_DAY - 1e-6), "us")
            .partition(" ")[2]
            .removesuffix(".000000")
        )
    if column.kind != "date":
        return column.decode(bound) if column.origin else bound
    if values.dialect == "sqlite" and values.stored(column).type == "text":
        return _moment(bound, "ms")
    moment = _moment(bound, "us").removesuffix(".000000")
    if column.utc:
        return moment + "+00:00"
    return moment.removesuffix(" 00:00:00") if operator in (">=", "<") else moment


def _moment(seconds: float, unit: str) -> str:
    """The last tick that is not later."""
    ticks_in_a_second = {"ms": 10**3, "us": 10**6}[unit]
    seconds = min(max(seconds, -FARTHEST_SECOND), FARTHEST_SECOND)
    ticks = round(seconds * ticks_in_a_second)
    ticks -= ticks / ticks_in_a_second > seconds
    return str(np.datetime64(ticks, unit)).replace("T", " ")  # type: ignore[call-overload]
