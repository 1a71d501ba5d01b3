"""The periods of pandas, which Parquet holds as counts since 1970."""

import re

import numpy as np

_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()
_WEEKDAYS = "SUN MON TUE WED THU FRI SAT".split()
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_UNITS = {
    "D": "D",
    "h": "h",
    "H": "h",
    "min": "m",
    "T": "m",
    "s": "s",
    "S": "s",
    "ms": "ms",
    "us": "us",
    "ns": "ns",
}
_START_OF_WEEK_ZERO = -10
"""In days since 1970, for weeks that end on a Sunday."""


def period_starts(counts: np.ndarray, frequency: str) -> np.ndarray | None:
    """None for a frequency that is not known here."""
    unit, _, end = re.sub(r"^\d+", "", frequency).partition("-")
    if unit in _MONTHS_IN:
        months_early = 11 - _MONTHS.index(end or "DEC")
        return (counts * _MONTHS_IN[unit] - months_early).astype("datetime64[M]").astype("datetime64[D]")
    if unit == "W":
        return (counts * 7 + _START_OF_WEEK_ZERO + _WEEKDAYS.index(end or "SUN")).astype("datetime64[D]")
    if unit == "B":
        return np.busday_offset(np.datetime64(0, "D"), counts)
    if unit not in _UNITS:
        return None
    return counts.astype(f"datetime64[{_UNITS[unit]}]").astype(
        "datetime64[D]" if unit == "D" else "datetime64[us]"
    )
