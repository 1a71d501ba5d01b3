"""How a source holds a column, where that differs from the clean values that a model learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from .schema import Level

StoredType = Literal["plain", "text", "float32", "money", "interval"]
"""Text holds numbers, dates, times or booleans. A float32 means its shortest decimal."""

CLOCK = "HMS"
DATE_LAYOUTS = [
    order.replace("m", month).replace("Y", year)
    for month in "mb"
    for year in "Yy"
    for order in ("dmY", "mdY", "Ymd", "Ym", "mY")
]
"""Fields as the letters of strftime."""
CENTURY_PIVOT = 69
"""As in POSIX, two-digit years from this one on are in the 1900s."""


@dataclass(frozen=True)
class Stored:
    """All that SQL needs to read the column as Hornbeam did."""

    name: str | None = None  # in the database, if the column was renamed
    type: StoredType = "plain"
    has_nan: bool = False
    has_infinity: bool = False
    is_mixed: bool = False  # labels are held as anything but text: numbers among text, an enum, JSON
    is_padded: bool = False  # spaces around labels mean nothing
    gaps: tuple[Level, ...] = ()  # cells that mean missing
    spellings: tuple[tuple[Level, ...], ...] = ()  # pairs: a cell, and the value that it means
    # Only SQLite's text is typed as a file's is, so the rest serves SQLite alone.
    replacements: tuple[
        tuple[str, ...], ...
    ] = ()  # pairs that leave a plain number, or fields with spaces between
    layout: str = ""  # of a date that is not ISO, or CLOCK for a duration
    century_pivot: int = CENTURY_PIVOT
    is_legible: bool = True  # False if the text has too many forms for SQL to read them all

    def __post_init__(self) -> None:
        if self.layout not in ("", CLOCK, *DATE_LAYOUTS) or any(
            len(pair) != 2 for pair in (*self.spellings, *self.replacements)
        ):
            raise ValueError("the way that a column is stored is malformed")

    def to_dict(self) -> dict[str, Any]:
        """Only what is unusual."""
        return {
            each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default
        }


AS_READ = Stored()


def stored_in(reading: Mapping[str, Any], name: str) -> Stored:
    """`reading` is a model's, or a table's `reading_of`."""
    return Stored(**reading.get("columns", {}).get(name, {}))
