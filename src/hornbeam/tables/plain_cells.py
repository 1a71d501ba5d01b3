"""Encoding one Python value at a time, as `encode` would. Each reader gives None for a cell that is not plain."""

import datetime
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..model.schema import EXACT_INTEGERS, Column
from .cells import seconds_since_1970
from .iso import ISO_DATE

Reader = Callable[[Any], float | None]

_FLOATS = frozenset({float, np.float64, np.float32})
_INTEGERS = frozenset({int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])})
_LABELS = frozenset({str, bool, float, np.float64, np.str_, np.bool_, *_INTEGERS})


def reader_for(column: Column) -> Reader:
    if column.kind == "category":
        return _level_reader(column)
    if column.kind == "date":
        return _seconds
    return _number if column.is_plain else lambda cell: None


def _number(cell: Any) -> float | None:
    if type(cell) in _FLOATS or (type(cell) in _INTEGERS and -EXACT_INTEGERS <= cell <= EXACT_INTEGERS):
        return cell
    return math.nan if cell is None else None


def _level_reader(column: Column) -> Reader:
    code_of = column.code_of.get

    def code(cell: Any) -> float | None:
        if type(cell) in _LABELS:
            return code_of(cell) if cell == cell else 0
        return 0 if cell is None else None

    return code


def _seconds(cell: Any) -> float | None:
    if type(cell) is str and ISO_DATE.fullmatch(cell):
        try:
            cell = datetime.datetime.fromisoformat(cell)
        except ValueError:
            return None
    if not isinstance(cell, datetime.date):
        return math.nan if cell is None else None
    return seconds_since_1970(cell) if cell == cell else math.nan
