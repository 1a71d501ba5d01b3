"""Any library's data frame as a Polars frame."""

from typing import Any

import polars as pl

from ...support.errors import HornbeamError
from ..cells import cells_of, without_extension
from ..frames import frame_of, is_frame
from ..writing import as_series
from .arrow import from_arrow
from .zones import in_local_zone


def as_polars(data: Any) -> pl.DataFrame:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if not (is_frame(data) or isinstance(data, dict)):
        raise HornbeamError(
            f"The data must be a path, a database URL or a data frame, not {type(data).__name__}."
        )
    if type(data).__module__.startswith("pandas"):
        frame = frame_of(data.rename(columns=str))
        data = [_from_pandas(frame.column(place), name) for place, name in enumerate(frame.names)]
    table = from_arrow(data)
    table = table.with_columns(
        without_extension(cells) for cells in table if isinstance(cells.dtype, pl.BaseExtension)
    )
    if table.is_empty():
        raise HornbeamError("The data has no rows.")
    return table


def _from_pandas(column: Any, name: str) -> pl.Series:
    try:
        cells = cells_of(column, name)
    except TypeError:  # lists or records, which a job leaves out
        return pl.Series(name, [[str(cell)] for cell in column], pl.List(pl.String))
    series = as_series(name, cells.text if cells.text and not cells.clock else cells)
    if getattr(column.dtype, "tz", None) is None:
        return series
    if zone := getattr(column.dtype.tz, "key", None) or getattr(column.dtype.tz, "zone", None):
        return series.dt.convert_time_zone(zone)
    ahead = column.dt.tz_localize(None) - column.dt.tz_convert(None)
    return in_local_zone(series, pl.Series(ahead.to_numpy()).dt.total_minutes())
