"""ISO dates and times in labels, read without Polars. Each result ends with a gap, for the absent cells."""

import datetime
import operator
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..model.schema import Level

_CLOCK = r":[0-5]\d(:[0-5]\d(\.\d{1,9})?)?"
ISO_DATE = re.compile(rf"\d{{4}}-\d\d-\d\d([ T]\d\d{_CLOCK}(?P<zone>Z|[+\-]\d\d(:?\d\d)?)?)?", re.ASCII)
ISO_TIME = re.compile(rf"([01]?\d|2[0-3]){_CLOCK}", re.ASCII)


class Dates(NamedTuple):
    moments: np.ndarray
    utc: bool


def seconds_if_times(labels: Sequence[Level]) -> np.ndarray | None:
    if not labels or not all(ISO_TIME.fullmatch(str(label)) for label in labels):
        return None
    fields = (map(float, str(label).split(":")) for label in labels)
    return np.array([*(sum(map(operator.mul, each, (3600, 60, 1))) for each in fields), np.nan])


def moments_if_dates(labels: Sequence[Level]) -> Dates | None:
    is_zoned = False
    for label in labels:
        if not (match := ISO_DATE.fullmatch(str(label))):
            return None
        is_zoned |= bool(match["zone"])
    try:
        spelt = [_in_utc(str(label)) for label in labels] if is_zoned else labels
        return Dates(np.array([*spelt, "NaT"], "datetime64[us]"), is_zoned) if labels else None
    except (ValueError, OverflowError):
        return None


def _in_utc(text: str) -> str:
    moment = datetime.datetime.fromisoformat(text)
    return (moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())).isoformat()
