"""One column of any frame or array, in one of three plain forms."""

import datetime
import json
import sys
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from ..model.schema import LARGEST_FLOAT, SECONDS_PER_DAY, Kind, Level
from ..support.errors import HornbeamError, quote
from .iso import moments_if_dates, seconds_if_times
from .periods import period_starts

ABSENT = -1
FEW_ROWS = 2000
"""Below this, a dictionary is quicker than the start of a Polars query."""
ROWS_FOR_A_LABEL = 50
"""Counting so many rows takes about as long as reading one label."""
_EPOCH_DAY = datetime.date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Cells:
    """Numbers of any dtype, dates as float seconds, or categories as places in `labels` (ABSENT if missing)."""

    kind: Kind
    values: np.ndarray
    labels: tuple[Level, ...] = ()
    missing: np.ndarray | None = None  # only for integers, which have no NaN
    utc: bool = False
    text: "Cells | None" = None  # the labels that dates or times were read from
    clock: bool = False  # numbers are times of day, in seconds since midnight

    def take(self, rows: np.ndarray | None) -> "Cells":
        if rows is None:
            return self
        missing = None if self.missing is None else self.missing[rows]
        return replace(
            self, values=self.values[rows], missing=missing, text=self.text and self.text.take(rows)
        )

    def is_missing(self) -> np.ndarray:
        if self.kind == "category":
            return self.values == ABSENT
        return np.isnan(self.values) if self.missing is None else self.missing

    def as_category(self) -> "Cells":
        if self.kind == "category" or self.text:
            return self.text or self
        present = ~self.is_missing()
        distinct, places = _distinct_and_places(self.values[present])
        codes = np.full(len(self.values), ABSENT)
        codes[present] = places
        if self.kind == "date":
            return Cells("category", codes, _date_levels(distinct))
        return Cells("category", codes, _as_levels(distinct.tolist()))


def cells_of(column: Any, name: str) -> Cells:
    """Read a Polars or pandas series, or a one-dimensional array."""
    if isinstance(column, Cells):
        return column
    polars = sys.modules.get("polars")
    pandas = sys.modules.get("pandas")
    if polars and isinstance(column, polars.Series):
        return _from_polars(column, name)
    # pandas does not pass through Polars, whose thread pool does not survive a fork.
    if pandas and isinstance(column, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
        return _from_pandas(column if isinstance(column, pandas.Series) else pandas.Series(column), name)
    return _from_numpy(np.asarray(column), name)


def _from_polars(series: Any, name: str) -> Cells:
    import polars as pl

    dtype = series.dtype
    if dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128):
        missing = series.is_null().to_numpy() if series.has_nulls() else None
        values = series if missing is None else series.fill_null(0)
        return Cells("number", values.to_numpy(), missing=missing)
    if dtype.is_numeric() or dtype == pl.Null:
        return Cells("number", series.cast(pl.Float64).to_numpy())
    if dtype == pl.Boolean:
        return Cells("category", series.cast(pl.Int8).fill_null(ABSENT).to_numpy(), (False, True))
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        cells = _polars_labels(series)
        return dates_if_iso(cells) if dtype == pl.String else cells
    if dtype == pl.Time:
        return replace(_from_numpy(series.cast(pl.Duration).to_numpy(), name), clock=True)
    if dtype.is_temporal():
        return replace(_from_numpy(series.to_numpy(), name), utc=bool(getattr(dtype, "time_zone", None)))
    if isinstance(dtype, pl.BaseExtension):
        return _from_polars(without_extension(series), name)
    if dtype == pl.Object:
        return _from_numpy(series.to_numpy(), name)
    raise HornbeamError(
        f"Column {quote(name)} holds {dtype}, not numbers, text or dates. Flatten or drop it."
    )


def without_extension(series: Any) -> Any:
    """An Arrow extension as a plain type, and a pandas period as its start."""
    import polars as pl

    name, storage = series.dtype.ext_name(), series.ext.storage()
    if name != "pandas.period":
        return storage
    starts = period_starts(storage.fill_null(0).to_numpy(), json.loads(series.dtype.ext_metadata())["freq"])
    return storage if starts is None else pl.Series(series.name, starts).set(storage.is_null(), None)


def _polars_labels(series: Any) -> Cells:
    if len(series) < FEW_ROWS:
        places: dict[Any, int] = {None: ABSENT}
        codes = [places.setdefault(cell, len(places) - 1) for cell in series.to_list()]
        return Cells("category", np.array(codes, np.int32), tuple(places)[1:])
    numbers, labels = codes_and_labels(series)
    return Cells("category", numbers, tuple(labels.to_list()))


def codes_and_labels(series: Any) -> tuple[np.ndarray, Any]:
    """For Polars text: each cell's place among the labels, and those as a series."""
    import polars as pl

    if series.dtype == pl.Enum:
        labels = series.dtype.categories
    else:  # categories of its own, or the labels would be those of every column in the process
        series = series.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
        labels = series.dtype.categories.to_series()
    numbers = series.to_physical().cast(pl.Int32)
    return (numbers.fill_null(ABSENT) if numbers.has_nulls() else numbers).to_numpy(), labels


def _from_pandas(series: Any, name: str) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind not in "Ob":
        return _from_numpy(series.to_numpy(), name)
    if dtype.name == "category":
        return _from_categorical(series.array.codes, dtype.categories)
    if dtype.kind in "iu":
        values = series.to_numpy(dtype=f"{dtype.kind}8", na_value=0)
        return Cells("number", values, missing=series.isna().to_numpy())
    if dtype.kind == "f":
        return Cells("number", series.to_numpy(dtype=np.float64, na_value=np.nan))
    if dtype.name.startswith("period"):
        return _from_numpy(series.dt.start_time.to_numpy(), name)
    if dtype.name.startswith("datetime64"):
        return replace(_from_numpy(series.dt.tz_convert(None).to_numpy(), name), utc=True)
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError):
        return _from_numpy(series.to_numpy(), name)
    return _from_distinct(codes, distinct.tolist(), name)


def _from_categorical(codes: np.ndarray, categories: Any) -> Cells:
    if not (wanted := labels_to_read(codes, len(categories))).all():
        codes, categories = renumbered(codes, wanted), categories.array[wanted]
    return Cells("category", codes, _as_levels(categories.tolist()))


def labels_to_read(codes: np.ndarray, count: int) -> np.ndarray:
    """A few rows of a column keep all its labels. Where those are many, it pays to find the ones in use."""
    if count * ROWS_FOR_A_LABEL <= len(codes):
        return np.ones(count, bool)
    return rows_by_label(codes, count)[1:] > 0


def rows_by_label(codes: np.ndarray, count: int) -> np.ndarray:
    """With the absent cells first."""
    return np.bincount(codes.astype(np.intp) + 1, minlength=count + 1)


def renumbered(codes: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """As places among the labels that are kept. The others' cells become absent."""
    return np.append(np.where(is_kept, np.cumsum(is_kept) - 1, ABSENT), ABSENT).take(codes)


def _from_numpy(array: np.ndarray, name: str) -> Cells:
    kind = array.dtype.kind
    if kind in "fiu":
        return Cells("number", array)
    if kind == "b":
        return Cells("category", array.astype(np.int8), (False, True))
    if kind == "M":
        ticks = array if array.dtype == "datetime64[ns]" else array.astype("datetime64[us]")
        # Whole seconds and their fraction apart, so that every unit of time gives the same float.
        whole = ticks.astype("datetime64[s]")
        return Cells("date", whole.astype(np.int64) + (ticks - whole) / np.timedelta64(1, "s"))
    if kind == "m":
        return Cells("number", array / np.timedelta64(1, "s"))
    if kind == "c":
        raise HornbeamError(f"Complex data not supported: column {quote(name)} holds complex numbers.")
    places: dict[Any, int] = {}
    try:
        codes = [places.setdefault(cell, len(places)) for cell in array.tolist()]
    except TypeError:
        raise TypeError(
            f"Column {quote(name)} holds lists or objects; each argument must be a string or a number."
        ) from None
    return _from_distinct(np.array(codes, np.int64), list(places), name)


def _from_distinct(codes: np.ndarray, distinct: list[Any], name: str) -> Cells:
    """Type a column of Python objects by its distinct values."""
    values, types = distinct, set(map(type, distinct))
    if types != {str}:
        is_present = [type(value) is str or not _is_absent(value) for value in distinct]
        codes, values = renumbered(codes, np.array(is_present, bool)), list(compress(distinct, is_present))
        types = set(map(type, values))
    if values and all(issubclass(kind, datetime.timedelta | np.timedelta64) for kind in types):
        seconds = [np.timedelta64(value) / np.timedelta64(1, "s") for value in values]
        return Cells("number", np.array([*seconds, np.nan])[codes])
    if int in types and any(type(value) is int and abs(value) > LARGEST_FLOAT for value in values):
        raise HornbeamError(f"Column {quote(name)} holds a number too large for a float. Treat it as text.")
    if values and all(issubclass(kind, int | np.integer) and kind is not bool for kind in types):
        whole = np.array([*values, 0])
        if whole.dtype.kind in "iu":
            return Cells("number", whole[codes], missing=codes == ABSENT)
    if all(issubclass(kind, Real | Decimal) and kind is not bool for kind in types):
        return Cells("number", np.array([*values, np.nan], np.float64)[codes])
    if all(issubclass(kind, datetime.date) for kind in types):
        utc = any(getattr(value, "tzinfo", None) for value in values)
        return Cells("date", np.array([*map(seconds_since_1970, values), np.nan])[codes], utc=utc)
    if types <= {bool, np.bool_}:
        return Cells("category", np.array([*values, ABSENT], np.int8)[codes], (False, True))
    if types == {datetime.time}:
        return dates_if_iso(Cells("category", codes, tuple(map(str, values))))
    if types == {str}:
        return dates_if_iso(Cells("category", codes, tuple(values)))
    return Cells("category", codes, _as_levels(values))


def dates_if_iso(text: Cells) -> Cells:
    """Data frames often hold dates and times as text. As levels, every later one would be one never seen."""
    if (seconds := seconds_if_times(text.labels)) is not None:
        return Cells("number", seconds[text.values], text=text, clock=True)
    if not (dates := moments_if_dates(text.labels)):
        return text
    return Cells("date", _from_numpy(dates.moments, "").values[text.values], utc=dates.utc, text=text)


def _is_absent(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


def seconds_since_1970(moment: datetime.date) -> float:
    """The same float as a NumPy time gives."""
    whole = (moment.toordinal() - _EPOCH_DAY) * SECONDS_PER_DAY
    if not isinstance(moment, datetime.datetime):
        return whole
    whole += moment.hour * 3600 + moment.minute * 60 + moment.second
    if ahead := moment.utcoffset():
        whole -= int(ahead.total_seconds())
    return whole + (moment.microsecond * 1000 + getattr(moment, "nanosecond", 0)) / 1e9


def _as_levels(values: list[Any]) -> tuple[Level, ...]:
    are_plain = set(map(type, values)) <= {str, int, bool}
    return tuple(values if are_plain else map(_as_level, values))


def _as_level(value: Any) -> Level:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, Level) else str(value)


def name_of_column(column: Any, otherwise: str) -> str:
    """A Dask array's name is its task's, and does not count."""
    name = None if hasattr(column, "chunks") else getattr(column, "name", None)
    return name if isinstance(name, str) and name else otherwise


def _date_levels(seconds: np.ndarray) -> tuple[str, ...]:
    return tuple(np.datetime_as_string(np.round(seconds * 1e6).astype("datetime64[us]"), "auto").tolist())


def are_dates(levels: tuple[Level, ...]) -> bool:
    """Whether `as_category` could have made these levels of dates."""
    cells = dates_if_iso(Cells("category", np.arange(len(levels)), levels))
    return cells.kind == "date" and _date_levels(cells.values) == levels


def _distinct_and_places(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Small whole numbers, as classes and groups usually are, can be counted and need no sort."""
    if values.dtype.kind != "i" or not len(values) or values.min() < 0 or values.max() > len(values):
        return np.unique(values, return_inverse=True)
    occurs = np.bincount(values) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1).take(values)
