"""A frame or an array as named columns that are read one at a time."""

import sys
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import HornbeamError, listing
from .cells import Cells, cells_of


@dataclass(frozen=True)
class Frame:
    names: list[str]
    named: bool  # False when the names are made up
    rows: int
    column: Callable[[int], Any]
    matrix: np.ndarray | None = None  # the whole table, when it is one array of numbers

    def cells(self, place: int) -> Cells:
        return cells_of(self.column(place), self.names[place])

    def with_categories(self, places: Collection[int]) -> "Frame":
        def column(place: int) -> Any:
            return self.cells(place).as_category() if place in places else self.column(place)

        return Frame(self.names, self.named, self.rows, column)


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") or hasattr(data, "__arrow_c_stream__")


def frame_of(data: Any) -> Frame:
    """Accept a pandas or Polars frame, anything that exports an Arrow table, or a two-dimensional array."""
    pandas = sys.modules.get("pandas")
    if isinstance(data, np.ndarray):
        return _from_array(data)
    if pandas and isinstance(data, pandas.DataFrame):
        columns = [series for _, series in data.items()]
        named = all(isinstance(name, str) for name in data.columns)
        names = list(data.columns) if named else _made_up_names(len(columns))
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise HornbeamError(
                f"These column names repeat: {listing(repeated)}. Rename or drop the repeats."
            )
        return Frame(names, named, len(data), columns.__getitem__)
    import polars as pl

    table = data if isinstance(data, pl.DataFrame) else pl.DataFrame(data)
    return Frame(table.columns, named=True, rows=table.height, column=table.get_columns().__getitem__)


def _made_up_names(count: int) -> list[str]:
    return [f"x{place}" for place in range(count)]


def _from_array(array: np.ndarray) -> Frame:
    if array.dtype.kind == "b":
        array = array.view(np.uint8)

    def column(place: int) -> np.ndarray:
        cells = array[:, place]
        if cells.dtype.kind in "US":
            # An array has one dtype, so one column of text turns the numbers beside it into text.
            try:
                return cells.astype(np.float64)
            except ValueError:
                return cells.astype(str)
        return cells

    matrix = array if array.dtype.kind in "fiu" else None
    return Frame(_made_up_names(array.shape[1]), named=False, rows=len(array), column=column, matrix=matrix)
