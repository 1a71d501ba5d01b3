"""Columns that name rows and say nothing about them."""

import numpy as np

from ..metrics.statistics import correlation, ranks
from ..problem.name_hints import NUMBER_WORDS, is_named_as_entity, is_named_as_key, is_named_as_time, words_of
from ..support.errors import quote
from .profile import Profile

NEARLY_UNIQUE = 0.9
FEWEST_ROWS = 10
ALL_BUT_UNIQUE = 0.999
LONG_NUMBER = 1e11
ACCOUNT_NUMBER = 1e7
SAME_LENGTH = 0.85
FEWEST_TO_SHOW_LENGTH = 100
FIRST_YEAR, LAST_YEAR = 1500, 2200
CLOCKLIKE = 0.9
CLOCK_ROWS = 5000
LEAST_DRIFT = 0.1


def id_evidence(profile: Profile, rows: int, is_key: bool, signal: np.ndarray) -> str | None:
    column, present = profile.column, rows - profile.missing
    if is_key:
        return "It is the table's primary key"
    if present < FEWEST_ROWS:
        return None
    share = profile.distinct / present
    counts = f"{profile.distinct:,} different values in {present:,} rows"
    words = words_of(column.name)
    is_named = is_named_as_key(column.name)
    if column.kind == "category":
        return f"It has {counts}" if share >= NEARLY_UNIQUE or (is_named and share > 0.5) else None
    if not column.step or is_named_as_time(column.name):
        return None
    low, high = column.low or 0, column.high or 0
    are_years = FIRST_YEAR <= low < high <= LAST_YEAR
    if profile.is_counter and not are_years:
        return f"It numbers the rows: {counts}"
    is_long = column.origin or abs(low) >= LONG_NUMBER
    is_long = is_long or (_is_of_one_length(profile) and not _drifts(profile, signal))
    is_named_as_number = not NUMBER_WORDS.isdisjoint(words[-1:]) or is_named_as_entity(column.name)
    if is_named or (share >= ALL_BUT_UNIQUE and (is_long or is_named_as_number)):
        return f"It is a whole-number key: {counts}"
    return None


def clock_remark(profile: Profile, others: list[Profile], signal: np.ndarray) -> str:
    """How an ID would act as a proxy for time, if it would."""
    if profile.column.kind != "number":
        return ""
    for other in others:
        is_clock = other.column.kind == "date" or (
            other.column.kind == "number" and is_named_as_time(other.name)
        )
        if is_clock and _run_together(profile, other):
            return f"; it runs with {quote(other.name)}, so it acts as a proxy for time"
    if _drifts(profile, signal):
        return "; the target drifts with it, so it acts as a proxy for time or file order"
    return ""


def _drifts(profile: Profile, signal: np.ndarray) -> bool:
    present = ~profile.is_missing
    drift = abs(correlation(ranks(profile.values[present]), signal[present]))
    return drift > max(LEAST_DRIFT, 5 / np.sqrt(len(signal)))  # five standard errors


def _is_of_one_length(profile: Profile) -> bool:
    """As account numbers are. Amounts of that size spread over several lengths."""
    values = profile.values[~profile.is_missing]
    if len(values) < FEWEST_TO_SHOW_LENGTH:
        return False
    shortest = 10 ** np.floor(np.log10(max(values.max(), 1)))
    return bool(shortest >= ACCOUNT_NUMBER and np.mean(values >= shortest) >= SAME_LENGTH)


def _run_together(first: Profile, second: Profile) -> bool:
    both = np.flatnonzero(~first.is_missing & ~second.is_missing)[:CLOCK_ROWS]
    if len(both) < FEWEST_ROWS:
        return False
    return abs(correlation(ranks(first.values[both]), ranks(second.values[both]))) > CLOCKLIKE
