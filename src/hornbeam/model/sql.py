"""Users' names and values as SQL text."""

import math

from ..support.errors import HornbeamError, quote
from .schema import LARGEST_FLOAT, Level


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


def _checked(text: str) -> str:
    if "\0" in text:
        raise HornbeamError(
            f"{quote(text)} holds a NUL character, which SQL cannot express. Clean the data first."
        )
    return text
