"""Why the coming periods' total differs from that of as many periods before."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .calendar import Calendar


class Cause(NamedTuple):
    name: str
    is_input: bool = False


LEVEL, CYCLE = Cause("level and trend"), Cause("season")
YEARLY, HOLIDAYS = Cause("time of year"), Cause("public holidays")
NEGLIGIBLE = 5e-4
"""As a share of the total. A smaller effect is left with the level."""


@dataclass(frozen=True)
class Driver:
    name: str
    is_input: bool
    effect: float  # on the total


def effects_of(
    values: np.ndarray, put_back: Iterable[tuple[Cause, np.ndarray]], rows: np.ndarray
) -> list[tuple[Cause, float]]:
    """What the total of `rows` loses as each cause in turn is put back to what it was before."""
    totals = [(LEVEL, values[rows].sum()), *((cause, without[rows].sum()) for cause, without in put_back)]
    return [(cause, float(totals[place][1] - total)) for place, (cause, total) in enumerate(totals[1:])]


def rank_drivers(
    effects: Iterable[tuple[Cause, float]], total: float, total_before: float, calendar: Calendar, season: int
) -> list[Driver]:
    """Largest first. They add up to the change in the total: what no other cause explains is the level's."""
    sums: dict[Cause, float] = {}
    for cause, effect in effects:
        named = _cycle_name(calendar, season) if cause == CYCLE else cause
        sums[named] = sums.get(named, 0.0) + effect
    least = NEGLIGIBLE * max(abs(total), abs(total_before))
    sums = {cause: effect for cause, effect in sums.items() if abs(effect) > least}
    sums[LEVEL] = total - total_before - sum(sums.values())
    return sorted(
        (Driver(*cause, effect) for cause, effect in sums.items()), key=lambda each: -abs(each.effect)
    )


def _cycle_name(calendar: Calendar, season: int) -> Cause:
    if season != calendar.season:
        return CYCLE
    if calendar.week > 1:
        return Cause("day of the week" if calendar.week <= 7 else "hour and weekday")
    return YEARLY if calendar.unit == "month" or season == 52 else CYCLE
