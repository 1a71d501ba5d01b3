"""The time zone whose calendar a forecast keeps to."""

import numpy as np
import polars as pl

from ..model.schema import SECONDS_PER_DAY
from ..support.errors import HornbeamError, quote
from ..tables.reading.zones import in_local_zone
from .calendar import HOUR, in_zone


def check_zone(zone: str) -> None:
    try:
        pl.Series([], dtype=pl.Datetime).dt.replace_time_zone(zone)
    except (pl.exceptions.PolarsError, TypeError):
        raise HornbeamError(
            f'There is no time zone {quote(zone)}. Pass a name such as "Europe/Berlin".'
        ) from None


def with_zone(times: pl.Series, zone: str) -> pl.Series:
    """Moments are moved to the zone; clock times are taken to be its own."""
    if getattr(times.dtype, "time_zone", None):
        return times.dt.convert_time_zone(zone)
    return in_zone(times.cast(pl.Datetime("us")), zone)


def at_midnights(moments: pl.Series) -> pl.Series:
    """Days in UTC that begin an hour earlier in summer are some zone's midnights, and are moved to it."""
    if getattr(moments.dtype, "time_zone", None) != "UTC":
        return moments
    seconds, noon = moments.dt.epoch("s"), SECONDS_PER_DAY // 2
    offsets = noon - (seconds + noon) % SECONDS_PER_DAY
    distinct, gaps = offsets.drop_nulls().unique().to_numpy(), np.diff(seconds.drop_nulls().unique().sort())
    if len(distinct) != 2 or np.ptp(distinct) != HOUR or gaps.min() < 23 * HOUR:
        return moments
    return in_local_zone(moments, offsets // 60)
