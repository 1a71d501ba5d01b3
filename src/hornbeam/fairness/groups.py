"""Reading the columns that say which group each row is in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..model.decision import Groups
from ..model.schema import Column
from ..support.errors import HornbeamError, listing, quote
from ..support.interface import worded
from ..support.progress import notify
from ..tables.cells import Cells, cells_of, name_of_column
from ..tables.encoding import describe, encode
from ..tables.frames import frame_of
from .bands import in_bands

MOST_GROUPS = 1000


def group_columns(features: Any) -> dict[str, Cells]:
    """One column, or several as a frame, a mapping or a two-dimensional array."""
    if features is None:
        raise HornbeamError("Pass sensitive_features: each row's group.")
    if isinstance(features, Mapping):
        return {str(name): cells_of(column, name) for name, column in features.items()}
    if isinstance(features, list | tuple):
        features = np.array(features, object)
    if len(getattr(features, "shape", ())) == 2:
        frame = frame_of(features)
        return {name: frame.cells(place) for place, name in enumerate(frame.names)}
    name = name_of_column(features, "group")
    return {name: cells_of(features, name)}


def find_groups(cells_by_name: Mapping[str, Cells], rows: int, banded: bool = False) -> Groups:
    """Missing cells form a group of their own. With `banded`, many numbers or dates make a few groups."""
    columns, of_row, ordered = [], np.zeros(rows, np.intp), False
    keys: list[tuple[int, ...]] = [()]
    for name, cells in cells_by_name.items():
        if len(cells.values) != rows:
            raise HornbeamError(f"There are {rows:,} rows, but {len(cells.values):,} in the group column.")
        ordered |= banded and cells.kind != "category"
        if banded and (bands := in_bands(cells)):
            if cells.kind == "number":
                remedy = worded(command="pass --categorical", python="pass them as text")
                notify(f"The numbers of {quote(name)} were put in bands. If they are codes, {remedy}.")
            cells, column = bands, Column(name, "category", bands.labels)
        else:
            column = describe(name, cells := cells.as_category())
        columns.append(column)
        if len(column.levels) <= MOST_GROUPS:
            crossed = of_row * column.unseen_code + encode(column, cells).astype(np.intp)
            occurs = np.bincount(crossed) > 0
            keys = [
                (*keys[each // column.unseen_code], each % column.unseen_code)
                for each in np.flatnonzero(occurs).tolist()
            ]
            of_row = (np.cumsum(occurs) - 1)[crossed]
        if max(len(column.levels), len(keys)) > MOST_GROUPS:
            raise HornbeamError(
                f"Grouping by {listing(cells_by_name)} makes over {MOST_GROUPS:,} groups, the limit. "
                "Merge some of the values first."
            )
    return Groups(tuple(columns), keys, of_row, ordered)
