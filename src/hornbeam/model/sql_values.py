"""A column's clean value as an SQL expression, whatever form its table holds it in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..support.errors import HornbeamError, quote
from ..support.progress import notify
from .derived import SIGNS, Derived
from .schema import LARGEST_FLOAT, Column, Level
from .sql import Dialect, cast, identifier, is_among, literal
from .sql_text import moment_in, number_in, seconds_in
from .stored import Stored, stored_in

DOUBLE = "DOUBLE PRECISION"
PART_NAMES = {"hour": "HOUR", "weekday": "ISODOW", "day": "DAY", "month": "MONTH"}
SQLITE_PARTS = {"hour": "'%H'", "weekday": "'%w'", "day": "'%d'", "month": "'%m'"}


@dataclass(frozen=True)
class Values:
    """Every expression is NULL where the cell is missing.

    A rule's are as short as the table that it was found in allows. A model's must suit rows that are yet to come.
    """

    dialect: Dialect
    reading: Mapping[str, Any]
    for_any_rows: bool = False
    prefix: str = ""  # such as "t."

    def stored(self, column: Column) -> Stored:
        stored = stored_in(self.reading, column.name)
        if not stored.is_legible and self.dialect == "sqlite":
            fault = (
                f"Column {quote(column.name)} is text in more forms than SQL can read. Store it in one form."
            )
            if self.for_any_rows:
                raise HornbeamError(fault)
            notify(fault)
        if not self.for_any_rows or column.kind == "category":
            return stored
        # A cast that reads text does no harm to a clean value.
        stored_type = "text" if stored.type == "plain" else stored.type
        return replace(stored, type=stored_type, has_nan=True, has_infinity=True)

    def of(self, column: Column) -> str:
        """A label, a number, a moment or a time of day. For a weekday or a month, its number from 1."""
        if isinstance(column, Derived):
            return self._arithmetic(column) if column.operation in SIGNS else self._date_part(column)
        stored = self.stored(column)
        cell = self.prefix + identifier(stored.name or column.name)
        if column.kind == "category" and all(isinstance(level, str) for level in column.levels):
            return self._label(cell, stored)
        if words := [gap for gap in stored.gaps if isinstance(gap, str)]:
            cell = _without(cell if self.dialect == "sqlite" else cast(cell, "TEXT"), words)
            stored = replace(stored, gaps=tuple(gap for gap in stored.gaps if gap not in words))
        if self.dialect == "sqlite":
            return self._in_sqlite(cell, column, stored)
        if column.kind == "date" or column.clock:
            wanted = "TIME" if column.clock else "TIMESTAMPTZ" if column.utc else "TIMESTAMP"
            return cast(cell, wanted) if stored.type == "text" else cell
        return self._number(cell, column, stored)

    def number(self, column: Column) -> str:
        """As the model encodes a number, a date or a time of day, in double precision."""
        value = self.of(column)
        if column.kind == "date" and self.dialect == "sqlite":
            # Whole seconds and their fraction apart, since a Julian day is too coarse.
            return f"(strftime('%s', substr({value}, 1, 19)) + {cast(f'substr({value}, 20)', 'REAL')})"
        if (column.kind == "date" or column.clock) and self.dialect != "sqlite":
            value = f"EXTRACT(EPOCH FROM {value})"
        return cast(f"{value} - ({column.origin})" if column.origin else value, DOUBLE)

    def _label(self, cell: str, stored: Stored) -> str:
        cell = cast(cell, "TEXT") if stored.is_mixed else cell
        return _without(f"TRIM({cell})" if stored.is_padded else cell, stored.gaps)

    def _in_sqlite(self, cell: str, column: Column, stored: Stored) -> str:
        if stored.type != "text":
            return _without(cell, stored.gaps)
        if column.kind == "date":
            return moment_in(cell, stored)
        if column.clock:
            return seconds_in(cell, stored)
        if column.levels and all(isinstance(level, bool) for level in column.levels):
            return f"CASE lower(TRIM({cell})) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END"
        return _without(number_in(cell, stored), stored.gaps)

    def _number(self, cell: str, column: Column, stored: Stored) -> str:
        if stored.type == "interval":
            cell = f"EXTRACT(EPOCH FROM {cell})"
        elif stored.type == "money" and self.dialect == "postgresql":
            cell = cast(cell, "NUMERIC")
        elif stored.type == "float32":
            cell = cast(cell, "TEXT")
        if not column.origin:  # or else they are integers that a double would round
            cell = cell if stored.type == "plain" else cast(cell, DOUBLE)
            # PostgreSQL and DuckDB rank NaN above every number.
            cell = f"NULLIF({cell}, 'NaN')" if stored.has_nan else cell
        return _without(cell, stored.gaps)

    def _arithmetic(self, column: Derived) -> str:
        first, second = map(self.number, column.operands)
        if column.operation == "ratio":
            second = f"NULLIF({second}, 0)"
        value = f"({first} {SIGNS[column.operation]} {second})"
        return finite(value) if any(self.stored(each).has_infinity for each in column.operands) else value

    def _date_part(self, column: Derived) -> str:
        (date,) = column.operands
        moment = self.of(date)
        if self.dialect == "sqlite":
            part = cast(f"strftime({SQLITE_PARTS[column.operation]}, {moment})", "INTEGER")
            return f"(({part} + 6) % 7 + 1)" if column.operation == "weekday" else part
        moment = f"({moment} AT TIME ZONE 'UTC')" if date.utc else moment
        return f"EXTRACT({PART_NAMES[column.operation]} FROM {moment})"


def finite(value: str) -> str:
    return f"CASE WHEN ABS({value}) <= {literal(LARGEST_FLOAT)} THEN {value} END"


def _without(value: str, gaps: Sequence[Level]) -> str:
    if len(gaps) > 1:
        return f"CASE WHEN {is_among(value, gaps, negated=True)} THEN {value} END"
    return f"NULLIF({value}, {literal(gaps[0])})" if gaps else value
