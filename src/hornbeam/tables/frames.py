"""A frame or an array as named columns that are read one at a time."""

import sys
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support.errors import HornbeamError, listing
from .cells import Cells, cells_of


@dataclass(frozen=True)
class Frame:
    names: list[str]
    named: bool  # False when the names are made up
    rows: int
    column: Callable[[int], Any]
    matrix: np.ndarray | None = None  # the whole table, when it is one array of numbers
    # A data frame's library can turn all its columns of numbers into one matrix far faster than one at a time.
    is_number: Callable[[], list[bool]] | None = None
    stack: Callable[[list[int], dict[int, np.ndarray]], np.ndarray] | None = (
        None  # places, and cells for some
    )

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
        return _from_pandas(data)
    import polars as pl

    from .reading.arrow import from_arrow

    table = data if isinstance(data, pl.DataFrame) else from_arrow(data)
    names = table.columns

    def stack(places: list[int], replacements: dict[int, np.ndarray]) -> np.ndarray:
        columns = table.get_columns()
        for place, values in replacements.items():
            columns[place] = pl.Series(names[place], values)
        return pl.DataFrame([columns[place] for place in places]).to_numpy(order="c")

    def is_number() -> list[bool]:
        return [dtype in (pl.Float64, pl.Float32, pl.Int64, pl.Int32) for dtype in table.dtypes]

    return Frame(names, True, table.height, table.to_series, is_number=is_number, stack=stack)


def _from_pandas(table: Any) -> Frame:
    labels = table.columns.tolist()
    named = all(isinstance(label, str) for label in labels)
    names = labels if named else _made_up_names(len(labels))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise HornbeamError(f"These column names repeat: {listing(repeated)}. Rename or drop the repeats.")

    def column(place: int) -> Any:
        return table[labels[place]] if named else table.iloc[:, place]

    def stack(places: list[int], replacements: dict[int, np.ndarray]) -> np.ndarray:
        replaced = table.copy(deep=False)
        for place, values in replacements.items():
            replaced.isetitem(place, values)
        return replaced.iloc[:, places].to_numpy(np.float64)

    def is_number() -> list[bool]:
        return [isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in table.dtypes]

    return Frame(names, named, len(table), column, is_number=is_number, stack=stack)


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
