"""What a column's name suggests that it holds."""

import re
from collections.abc import Iterable

KEY_WORDS = frozenset({"id", "ids", "key", "pk", "uuid", "guid", "nbr", "index", "idx", "rowid", "serial"})
_ENTITY_WORDS = frozenset(
    """account acct applicant borrower client cust customer device driver employee household machine member
    participant patient person player pupil respondent speaker student subject subscriber user""".split()
)
NUMBER_WORDS = frozenset({"no", "nr", "number", "num", "code", "ref"})
_TIME_WORDS = frozenset("t time timestamp ts epoch date year yr quarter month week day period".split())
_MOMENT_WORDS = frozenset("time stamp step point unix utc event created updated order transaction".split())


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def time_columns(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(is_named_as_passing_time, names))


def is_named_as_passing_time(name: str) -> bool:
    """As "time", "order_date" and "fiscal_year" are, but not "air_time", "day_of_week" or "hours_per_week"."""
    words = set(words_of(name))
    is_clock_or_duration = words & _TIME_WORDS == {"time"} and not words <= _MOMENT_WORDS
    return is_named_as_time(name) and not is_clock_or_duration and words.isdisjoint({"of", "per"})


def is_named_as_time(name: str) -> bool:
    return not _TIME_WORDS.isdisjoint(words_of(name)) and KEY_WORDS.isdisjoint(words_of(name))


def is_named_as_key(name: str) -> bool:
    words = words_of(name)
    if words[-1:] == ["index"]:
        return len(words) == 1  # a price index is a measurement
    return not KEY_WORDS.isdisjoint(words[:1] + words[-1:])


def is_named_as_entity(name: str) -> bool:
    """As "store_id", "patient", "account_no" and "USERID" are, but not "patient_age"."""
    suffixes = "|".join([*NUMBER_WORDS, "id", "name"])
    stem = re.sub(f"({suffixes})$", "", "".join(words_of(name)))
    return is_named_as_key(name) or stem in _ENTITY_WORDS
