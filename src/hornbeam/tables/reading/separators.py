"""Telling what separates a text file's cells, from its first lines."""

import csv
from collections import Counter

import polars as pl

from .layout import value_cells
from .numbers import plain_numbers

SEPARATORS = "\t;|,"
"""In order of preference, since commas also turn up inside cells."""


def find_separator(lines: list[str]) -> str:
    """The one that splits most rows into the same number of cells. Commas win when nothing splits."""
    scores = {separator: _consistency(lines, separator) for separator in SEPARATORS}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return " " if _is_spaced(lines) else ","


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _consistency(lines: list[str], separator: str) -> int:
    widths = Counter(len(row) for row in _rows(lines, separator) if len(row) > 1)
    if widths.total() * 3 <= sum(1 for line in lines if line.strip()):
        return 0
    # Short rows count for a little, so that a file which leaves out empty last cells still shows its separator.
    return max(widths.values()) + widths.total()


def _is_spaced(lines: list[str]) -> bool:
    """Spaces turn up in most text, so every line must have as many cells, and some column must hold numbers."""
    content = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    rows = _rows(content, " ")
    if len(rows) < 3 or len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
        return False
    if len(value_cells([[line] for line in content])) * 2 > len(set(content)):  # such as 13 Mar 2024
        return False
    columns = zip(*rows[1:], strict=True)
    return any(plain_numbers(pl.Series(cells)) is not None for cells in columns)
