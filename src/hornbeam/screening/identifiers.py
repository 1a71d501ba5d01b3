"""Columns that name rows and say nothing about them."""

import numpy as np

from ..errors import quote
from ..model.name_hints import KEY_WORDS, is_named_as_time, words_of
from ..scoring.statistics import correlation, ranks
from .profile import Profile

NEARLY_UNIQUE = 0.9
FEWEST_ROWS = 10
CLOCKLIKE = 0.9
_NUMBER_WORDS = frozenset({"no", "nr", "number", "num", "code", "ref"})


def id_evidence(profile: Profile, rows: int, is_key: bool) -> str | None:
    column, present = profile.column, rows - profile.missing
    if is_key:
        return "It is the table's primary key"
    if present < FEWEST_ROWS:
        return None
    share = profile.distinct / present
    counts = f"{profile.distinct:,} different values in {present:,} rows"
    words = words_of(column.name)
    is_named = (not KEY_WORDS.isdisjoint(words[-1:] + words[:1]) and words[-1] != "index") or words == [
        "index"
    ]
    if column.kind == "category":
        return f"It has {counts}" if share >= NEARLY_UNIQUE or (is_named and share > 0.5) else None
    if not column.step or is_named_as_time(column.name):
        return None
    if profile.is_counter and not 1500 <= (column.low or 0) < (column.high or 0) <= 2200:  # those are years
        return f"It numbers the rows: {counts}"
    is_long = column.origin or abs(column.low or 0) >= 1e11
    if is_named or (share >= 0.999 and (is_long or not _NUMBER_WORDS.isdisjoint(words[-1:]))):
        return f"It is a whole-number key: {counts}"
    return None


def clock_remark(profile: Profile, others: list[Profile], signal: np.ndarray) -> str:
    """How an ID would act as a proxy for time, if it would."""
    if profile.column.kind != "number":
        return ""
    for other in others:
        if other.column.kind == "date" or (is_named_as_time(other.name) and other.column.kind == "number"):
            both = np.flatnonzero(~profile.is_missing & ~other.is_missing)[:5000]
            if (
                len(both) >= FEWEST_ROWS
                and abs(correlation(ranks(profile.values[both]), ranks(other.values[both]))) > CLOCKLIKE
            ):
                return f"; it runs with {quote(other.name)}, so it acts as a proxy for time"
    present = ~profile.is_missing
    drift = abs(correlation(ranks(profile.values[present]), signal[present]))
    return (
        "; the target drifts with it, so it acts as a proxy for time or file order"
        if drift > max(0.1, 5 / np.sqrt(len(signal)))
        else ""
    )
