"""Columns that are weak overall, but bear the trace of the outcome in some of their rows."""

import numpy as np

from ..model.schema import Target
from ..support.errors import quote
from ..support.text import percent
from .leaks import outcomes_of
from .profile import Profile

PURE_FLAG = 0.98
MOST_USUAL = 0.6
BY_CHANCE = 1e-9
FEWEST_TAIL_ROWS = 20
PURE_TAIL = 0.995
MOST_KEYS = 20
MOST_PAIRS = 2000
FEWEST_PAIRS = 30
ALWAYS = 0.98


def find_traces(profiles: list[Profile], target: Target, actual: np.ndarray) -> dict[str, str]:
    """Evidence by name."""
    found = _left_one_out(profiles, target, actual) if len(target.classes) <= 2 else {}
    for profile in profiles:
        evidence = None
        if profile.column.kind == "date":
            evidence = _pure_tail(profile, target, actual) if target.classes else None
        elif profile.distinct == 2 and len(target.classes) <= 2:  # of many, a rare trait often marks one
            evidence = _pure_flag(profile, target, actual)
        if evidence:
            found[profile.name] = evidence
    return found


def _pure_flag(profile: Profile, target: Target, actual: np.ndarray) -> str | None:
    """A flag that is set only with one outcome is often a kind of that outcome, such as a mode of failure."""
    values, counts = np.unique(profile.values[~profile.is_missing], return_counts=True)
    if len(values) < 2:
        return None
    classes, names = outcomes_of(target, actual)
    flag = values[counts.argmin()]
    flagged = np.bincount(classes[profile.values == flag])
    outcome = int(flagged.argmax())
    purity, usual = flagged[outcome] / flagged.sum(), float(np.mean(classes == outcome))
    if purity < PURE_FLAG or usual > MOST_USUAL or usual ** flagged[outcome] > BY_CHANCE:
        return None
    column = profile.column
    shown = quote(column.levels[int(flag) - 1]) if column.kind == "category" else column.decode(flag)
    return (
        f"{percent(purity, 0)} of the rows where it is {shown} have {names[outcome]}, "
        f"against {percent(usual, 0)} of all rows"
    )


def _left_one_out(profiles: list[Profile], target: Target, actual: np.ndarray) -> dict[str, str]:
    """Within a group, the mean of the other rows' targets falls exactly as a row's own target rises."""
    low, high = actual.min(), actual.max()
    numbers = [each for each in profiles if each.column.kind == "number"]
    means = [each for each in numbers if low <= (each.column.low or 0) and (each.column.high or 0) <= high]
    keys = [each for each in profiles if each.distinct > 1 and each.could_be_codes]
    found: dict[str, str] = {}
    for key in sorted(keys, key=lambda each: -each.distinct)[: MOST_KEYS if means else 0]:
        order = np.argsort(key.values, kind="stable")
        pairs = np.flatnonzero(
            (key.values[order[1:]] == key.values[order[:-1]]) & (np.diff(actual[order]) != 0)
        )[:MOST_PAIRS]
        first, second = order[pairs], order[pairs + 1]
        rises = np.sign(actual[second] - actual[first])
        for mean in means if len(pairs) >= FEWEST_PAIRS else ():
            against = np.sign(mean.values[first] - mean.values[second]) * rises
            if np.mean(against > 0) >= ALWAYS:
                found.setdefault(
                    mean.name,
                    f"Within each {quote(key.name)} it falls whenever {quote(target.name)} rises, "
                    "as a mean of the other rows' targets does",
                )
    return found


def _pure_tail(profile: Profile, target: Target, actual: np.ndarray) -> str | None:
    """The latest rows all having one outcome usually means that the others had no time to happen."""
    present = np.flatnonzero(~profile.is_missing)
    latest_first = present[np.argsort(-profile.values[present], kind="stable")]
    dates = profile.values[latest_first]
    classes = actual[latest_first]
    outcome = np.bincount(classes[:FEWEST_TAIL_ROWS].astype(np.intp)).argmax() if len(classes) else 0
    hits = np.cumsum(classes == outcome)
    sizes = np.arange(1, len(classes) + 1)
    ends_a_date = np.diff(dates, append=np.nan) < 0
    ends = np.flatnonzero((hits >= PURE_TAIL * sizes) & (classes == outcome) & ends_a_date)
    if not len(ends):
        return None
    longest = sizes[ends[-1]]
    usual = float(np.mean(actual == outcome))
    could_be_chance = usual > 0.95 or usual**longest > BY_CHANCE
    if longest < max(0.01 * len(actual), FEWEST_TAIL_ROWS) or could_be_chance:
        return None
    spotless = ends[hits[ends] == sizes[ends]]
    end = spotless[-1] if len(spotless) and sizes[spotless[-1]] * 2 > longest else ends[-1]
    return (
        f"From {profile.column.decode(dates[end])} on, {percent(hits[end] / sizes[end], 0)} of the rows have "
        f"{quote(target.name)} = {quote(target.classes[outcome])}, against {percent(usual, 0)} of all rows"
    )
