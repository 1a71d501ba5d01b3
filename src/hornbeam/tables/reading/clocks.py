"""Times of day and durations as people write them. Either means a number of seconds."""

import datetime

import polars as pl

from ...model.schema import SECONDS_PER_DAY

_CLOCK = r"(?i)^(?<hour>[0-9]{1,6}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?\s?(?<half>[ap]m)?$"
_ISO_DURATION = r"^PT([0-9]+)H([0-9]{2})M([0-9.]+)S$"
"""As OpenDocument writes more than a day."""


def looks_like_clock(cells: pl.Expr) -> pl.Expr:
    return cells.str.contains(_CLOCK) | cells.str.contains(_ISO_DURATION)


def read_seconds(cells: pl.Series) -> pl.Series:
    """Null where a cell is no clock's reading."""
    hour, minute, second = (pl.col(name).cast(pl.Float64) for name in ("hour", "minute", "second"))
    parts = cells.str.replace(_ISO_DURATION, "${1}:${2}:${3}").str.extract_groups(_CLOCK).struct.unnest()
    hours = hour_of_day(hour, pl.col("half").str.to_lowercase())
    return parts.select(hours * 3600 + minute * 60 + second.fill_null(0)).to_series().rename(cells.name)


def hour_of_day(hour: pl.Expr, half: pl.Expr) -> pl.Expr:
    """`half` is "am", "pm" or null. Null for an hour such as 13 am."""
    is_of_twelve = half.is_not_null() & (hour <= 12)
    return pl.when(is_of_twelve).then(hour % 12 + 12 * (half == "pm")).when(half.ne_missing("am")).then(hour)


def are_times_of_day(seconds: pl.Series) -> bool:
    return bool((seconds < SECONDS_PER_DAY).all())


def as_times(seconds: pl.Series) -> pl.Series:
    return ((seconds * 1e6).round().cast(pl.Int64) * 1000).cast(pl.Time)


def spell_duration(span: datetime.timedelta) -> str:
    """As a spreadsheet shows it, such as 36:00:00."""
    minutes, rest = divmod(abs(span), datetime.timedelta(minutes=1))
    fraction = f".{rest.microseconds:06}" if rest.microseconds else ""
    return f"{'-' * (span.days < 0)}{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}{fraction}"
