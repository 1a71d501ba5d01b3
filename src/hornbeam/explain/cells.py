"""An encoded cell as the user wrote it."""

import numpy as np

from ..model.schema import Column, Level

NEW_LEVEL = "(a new level)"


def decoded(column: Column, value: float) -> Level | None:
    if column.kind == "category":
        code = int(value)
        return NEW_LEVEL if code == column.unseen_code else column.levels[code - 1] if code else None
    if not np.isfinite(value):
        return None if np.isnan(value) else value
    return column.spell(value) if column.clock else column.decode(value)
