"""What the training table's cells meant beyond their face value, so that new cells mean the same."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..model.schema import Schema
from ..model.stored import Stored, stored_in
from .frames import Frame
from .singles import SINGLES_TRIED, are_decimals, as_decimals

_SINGLE_TYPES = ("float32", "float[pyarrow]")


class Habits:
    """`reading` is a model's."""

    def __init__(self, schema: Schema, reading: Mapping[str, Any]) -> None:
        numbers = [place for place, column in enumerate(schema.columns) if column.is_plain]
        noted = reading.get("columns", {})
        self.decimals = [
            place
            for place in numbers
            if (name := schema.names[place]) in noted and stored_in(reading, name).type == "float32"
        ]
        self.missing = tuple(cell.strip() for cell in reading.get("missing", ()))
        self.sentinels: tuple[float, ...] = ()
        if self.missing:
            from .reading.sentinels import finite_sentinels

            self.sentinels = finite_sentinels(self.missing)
        self.with_sentinels = numbers if self.sentinels else []

    def applied(self, matrix: np.ndarray) -> np.ndarray:
        """Encoded rows, with float32 decimals widened and the numbers that mean missing emptied."""
        if not (self.decimals or self.with_sentinels):
            return matrix
        matrix = np.array(matrix, np.float64)
        for start in range(0, len(matrix), SINGLES_TRIED):
            rows = matrix[start : start + SINGLES_TRIED]
            if self.decimals:
                rows[:, self.decimals] = as_decimals(rows[:, self.decimals])
            if self.with_sentinels:
                cells = rows[:, self.with_sentinels]
                rows[:, self.with_sentinels] = np.where(np.isin(cells, self.sentinels), np.nan, cells)
        return matrix


def decimal_columns(frame: Frame, categorical: set[int]) -> list[str]:
    """The float32 columns of a data frame that hold short decimals."""
    if not frame.named:
        return []
    return [
        name
        for place, name in enumerate(frame.names)
        if place not in categorical
        and str(frame.column(place).dtype).lower() in _SINGLE_TYPES
        and are_decimals(frame.cells(place).values)
    ]


def with_decimals(frame: Frame, names: list[str]) -> Frame:
    if not (places := {place for place, name in enumerate(frame.names) if name in names}):
        return frame

    def column(place: int) -> Any:
        if place not in places:
            return frame.column(place)
        cells = frame.cells(place)
        return replace(cells, values=as_decimals(cells.values)) if cells.values.dtype.kind == "f" else cells

    return Frame(frame.names, frame.named, frame.rows, column)


def reading_of_decimals(names: list[str]) -> dict[str, Any]:
    """For a model that was fitted `with_decimals`."""
    return {"columns": {name: Stored(type="float32").to_dict() for name in names}} if names else {}
