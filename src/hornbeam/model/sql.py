"""Users' names and values as SQL text."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

from ..support.errors import HornbeamError, quote
from .schema import LARGEST_FLOAT, Level

Dialect = Literal["postgresql", "sqlite", "duckdb", "standard"]
"""The standard is for a file, whose table may be loaded into any database."""

MOST_TERMS = 8
"""Longer lists are grouped: databases limit an expression's depth, and DuckDB's planning time grows with it."""


def dialect_named(name: str) -> Dialect:
    known: dict[str, Dialect] = {"postgresql": "postgresql", "sqlite": "sqlite", "duckdb": "duckdb"}
    if dialect := (known | {"postgres": known["postgresql"]}).get(name.lower()):
        return dialect
    raise HornbeamError(f"There is no SQL dialect {quote(name)}. Choose postgresql, sqlite or duckdb.")


def identifier(name: str) -> str:
    return '"' + _checked(name).replace('"', '""') + '"'


def literal(value: Level) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, str):
        return "'" + _checked(value).replace("'", "''") + "'"
    if isinstance(value, int):
        return str(value)
    # With an exponent, DuckDB reads a double and not a decimal, which would round differently.
    text = repr(float(value) if math.isfinite(value) else math.copysign(LARGEST_FLOAT, value))
    return text if "e" in text else f"{text}e0"


def table_name(name: str) -> str:
    """A dot separates its schema."""
    return ".".join(map(identifier, name.split(".")))


def cast(value: str, type_name: str) -> str:
    return f"CAST({value} AS {type_name})"


def is_among(value: str, choices: Sequence[Level], negated: bool = False) -> str:
    if len(choices) == 1:
        return f"{value} {'<>' if negated else '='} {literal(choices[0])}"
    return f"{value} {'NOT IN' if negated else 'IN'} ({', '.join(map(literal, choices))})"


def looked_up(key: str, results: Iterable[tuple[Level, str]], otherwise: str) -> str:
    whens = " ".join(f"WHEN {literal(cell)} THEN {result}" for cell, result in results)
    return f"CASE {key} {whens} ELSE {otherwise} END" if whens else otherwise


def grouped(terms: list[str], opening: str, separator: str) -> str:
    while len(terms) > 1:
        groups = [terms[first : first + MOST_TERMS] for first in range(0, len(terms), MOST_TERMS)]
        terms = [group[0] if len(group) == 1 else f"{opening}{separator.join(group)})" for group in groups]
    return terms[0]


def extreme(which: Literal["least", "greatest"], values: list[str], dialect: Dialect) -> str:
    function = {"least": "min", "greatest": "max"}[which] if dialect == "sqlite" else which.upper()
    return grouped(values, f"{function}(", ", ")


def _checked(text: str) -> str:
    if "\0" in text:
        raise HornbeamError(
            f"{quote(text)} holds a NUL character, which SQL cannot express. Clean the data first."
        )
    return text
