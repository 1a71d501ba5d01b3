"""The codes of one feature, and the values that each stands for."""

from typing import NamedTuple

import numpy as np

from ...kernels.ranks import BLOCK, choose_bins, rank_values
from ...model.schema import Column
from .sketch import Sketch

BYTE_VALUES = 255
NARROW_VALUES = 65_535


class Bins(NamedTuple):
    column: Column
    lowest: np.ndarray  # the values that each code stands for, from MISSING on
    highest: np.ndarray

    @classmethod
    def of(cls, sketch: Sketch, most: int | None) -> "Bins":
        """With more values than `most`, neighbours share a code."""
        column, lowest, highest = sketch.column, sketch.lowest, sketch.highest
        if column.kind == "category":
            codes = np.arange(column.unseen_code if column.is_set else 2, dtype=np.float64)
            return cls(column, codes, codes)
        if most and len(lowest) > most:
            lasts = np.empty(most, np.int64)
            lasts = lasts[: choose_bins(sketch.ends, lasts)]
            lowest, highest = lowest[np.append(0, lasts[:-1] + 1)], highest[lasts]
        with_missing = np.append(np.nan, highest)
        return cls(column, with_missing if lowest is highest else np.append(np.nan, lowest), with_missing)

    @property
    def is_wide_category(self) -> bool:
        return self.column.kind == "category" and not self.column.is_set

    def code(self, values: np.ndarray, codes: np.ndarray) -> None:
        """Fill `codes`, from encoded cells. The table keeps a wide category's levels apart."""
        if self.column.kind == "category":
            codes[:] = values if self.column.is_set else 1
        else:
            values = np.require(values, np.float64, ["C", "W", "A"])
            rank_values(values, self.highest[1:], np.empty(BLOCK, np.uint32), codes)
