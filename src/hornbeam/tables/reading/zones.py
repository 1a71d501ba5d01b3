"""Naming the time zone that a column's offsets from UTC belong to, so that its local calendar can go on."""

import polars as pl

MOMENTS_TRIED = 2000
ZONES = (
    "Europe/Berlin Europe/London Europe/Helsinki Europe/Moscow Europe/Istanbul America/New_York America/Chicago "
    "America/Denver America/Los_Angeles America/Anchorage America/Halifax America/St_Johns America/Mexico_City "
    "America/Sao_Paulo America/Santiago Australia/Sydney Australia/Adelaide Australia/Darwin Pacific/Auckland "
    "Africa/Cairo Asia/Jerusalem Asia/Kolkata Asia/Kathmandu Asia/Tehran Asia/Kabul Asia/Yangon"
).split()
"""One for each common way of changing the clocks, and for each offset that is not whole hours."""


def in_local_zone(moments: pl.Series, minutes: pl.Series) -> pl.Series:
    """The same instants, in a zone that is so many minutes ahead of UTC at each. If none is, they stay in UTC."""
    known = pl.DataFrame({"moment": moments, "minutes": minutes}).drop_nulls()
    known = known.gather_every(known.height // MOMENTS_TRIED + 1)
    offsets = known["minutes"].unique().to_list()
    if offsets in ([], [0]):
        return moments
    if len(offsets) == 1 and offsets[0] % 60 == 0 and -12 <= offsets[0] / 60 <= 14:
        return moments.dt.convert_time_zone(f"Etc/GMT{-offsets[0] // 60:+}")  # its sign is reversed
    for zone in ZONES:
        local = known["moment"].dt.convert_time_zone(zone)
        if (
            (local.dt.base_utc_offset() + local.dt.dst_offset()).dt.total_minutes() == known["minutes"]
        ).all():
            return moments.dt.convert_time_zone(zone)
    return moments
