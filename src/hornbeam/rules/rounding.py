"""The roundest cut point that fits the data about as well as the best one."""

import math

import numpy as np

from ..model.schema import Column

SMALLEST_EXPONENT = -320
CLOCK_STEPS = (3600, 1800, 900, 300, 60)  # seconds


def cut_point(
    values: np.ndarray, strengths: np.ndarray, column: Column, is_lower: bool, slack: float | np.ndarray
) -> float:
    """`strengths[i]` is that of a cut between `values[i]` and the next value."""
    best = int(strengths.argmax())
    weak = np.flatnonzero(strengths < strengths[best] - slack - 1e-9)
    low = values[weak[weak < best].max(initial=-1) + 1]
    high = values[weak[weak > best].min(initial=len(strengths))]
    aim = values[best] / 2 + values[best + 1] / 2
    if column.kind == "date":
        cut = _midnight(low, high, aim)
    elif column.clock:
        cut = _round_time(low, high, aim, is_lower and bool(column.step))
    else:
        cut = _round_number(low, high, aim, is_whole=bool(column.step), is_lower=is_lower)
    return float(values[best] if cut is None else cut)


def _midnight(low: float, high: float, aim: float) -> float | None:
    if not np.isfinite(aim):
        return None
    for unit in ("Y", "M", "D"):  # the start of a year or a month, if the data allows
        start = np.datetime64(round(aim), "s").astype(f"datetime64[{unit}]")
        starts = np.array([start, start + np.timedelta64(1, unit)]).astype("datetime64[s]").astype(np.int64)
        for cut in sorted(starts - 0.5, key=lambda each: abs(each - aim)):
            if low <= cut < high:
                return cut
    return None


def _round_time(low: float, high: float, aim: float, is_first_inside: bool) -> float | None:
    for step in CLOCK_STEPS:
        for multiple in sorted((aim // step, aim // step + 1), key=lambda each: abs(each * step - aim)):
            if low <= (cut := multiple * step - 0.5 * is_first_inside) < high:
                return cut
    return None


def _round_number(low: float, high: float, aim: float, is_whole: bool, is_lower: bool) -> float | None:
    if not np.isfinite(high - low):
        return None
    # Whole numbers print as "at least" a lower bound, so there it is the first value inside that should be round.
    shift = 0.5 if is_whole and is_lower else 0.0
    largest_exponent = math.ceil(math.log10(max(abs(low), abs(high))))
    for exponent in range(largest_exponent, -1 if is_whole else SMALLEST_EXPONENT, -1):
        step_tenths = (10,) if is_whole and exponent == 0 else (10, 5)
        for tenths in step_tenths:
            step = tenths * 10.0 ** (exponent - 1)
            neighbours = math.floor(aim / step), math.ceil(aim / step)
            for multiple in sorted(neighbours, key=lambda each: abs(each * step - aim)):
                # Parsed from text, since multiplying would give 0.30000000000000004.
                cut = float(f"{multiple * tenths}e{exponent - 1}") - shift
                if low <= cut < high:
                    return cut
    return None
