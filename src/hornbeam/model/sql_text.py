"""Numbers, dates and times that SQLite holds as text. It has no parsers of its own, and reads "n/a" as 0."""

from .sql import cast, literal, looked_up
from .stored import CLOCK, Stored

MOMENT = "'%Y-%m-%d %H:%M:%f'"
MONTH_NAMES = "'..janfebmaraprmayjunjulaugsepoctnovdec'"
"""A month's name starts at three times its number."""


def number_in(cell: str, stored: Stored) -> str:
    if stored.layout == CLOCK:
        return seconds_in(cell, stored)
    text = _replaced(cell, stored)
    native = f"WHEN typeof({cell}) <> 'text' THEN {cell} "
    return _or_spelt(
        cell, stored, f"CASE {native}WHEN {text} GLOB '*[0-9]*' THEN {cast(text, 'NUMERIC')} END"
    )


def seconds_in(cell: str, stored: Stored) -> str:
    """Of a time of day or a duration."""
    hour, minute, second = _clock(cell, 0)
    seconds = _of_fields(f"REPLACE(TRIM({cell}), ':', ' ')", f"{hour} * 3600 + {minute} * 60 + {second}")
    whens = f"WHEN typeof({cell}) <> 'text' THEN {cell} WHEN {cell} GLOB '*[0-9]:[0-9]*' THEN {seconds}"
    return _or_spelt(cell, stored, f"CASE {whens} END")


def moment_in(cell: str, stored: Stored) -> str:
    """ISO text to the millisecond, in UTC if the cell has a zone."""
    text = _replaced(f"TRIM({cell})", stored)
    if stored.layout:
        parts = dict(_date_part(letter, _field(place), stored) for place, letter in enumerate(stored.layout))
        fields = [parts["year"], parts["month"], parts.get("day", "1"), *_clock(cell, len(stored.layout))]
        text = _of_fields(text, f"printf('%04d-%02d-%02d %02d:%02d:%06.3f', {', '.join(fields)})")
    return _or_spelt(cell, stored, f"strftime({MOMENT}, {text})")


def _or_spelt(cell: str, stored: Stored, otherwise: str) -> str:
    return looked_up(cell, ((spelt, literal(value)) for spelt, value in stored.spellings), otherwise)


def _replaced(text: str, stored: Stored) -> str:
    for old, new in stored.replacements:
        text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
    return text


def _of_fields(text: str, result: str) -> str:
    """SQLite can split text only by way of JSON."""
    array = f"""'[' || REPLACE(json_quote({text}), ' ', '","') || ']'"""
    return f"(SELECT {result} FROM (SELECT {array} AS _fields))"


def _field(place: int) -> str:
    return f"json_extract(_fields, '$[{place}]')"


def _clock(cell: str, first: int) -> list[str]:
    hour, minute, second = (f"coalesce({_field(first + place)} + 0, 0)" for place in range(3))
    half_day = f"{hour} % 12 + 12 * ({cell} LIKE '%pm%')"
    return [f"CASE WHEN {cell} LIKE '%:%m%' THEN {half_day} ELSE {hour} END", minute, second]


def _date_part(letter: str, field: str, stored: Stored) -> tuple[str, str]:
    if letter == "b":
        return "month", f"instr({MONTH_NAMES}, lower(substr({field}, 1, 3))) / 3"
    if letter == "y":
        return "year", f"{field} + CASE WHEN {field} + 0 < {stored.century_pivot} THEN 2000 ELSE 1900 END"
    return {"Y": "year", "m": "month", "d": "day"}[letter], field
