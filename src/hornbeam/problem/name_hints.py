"""What a column's name suggests that it holds."""

import re
from collections.abc import Iterable

KEY_WORDS = frozenset({"id", "ids", "key", "pk", "uuid", "guid", "nbr", "index", "idx", "rowid", "serial"})
_TIME_WORDS = frozenset("t time timestamp ts epoch date year yr quarter month week day period".split())


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def time_columns(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(is_named_as_time, names))


def is_named_as_time(name: str) -> bool:
    return not _TIME_WORDS.isdisjoint(words_of(name)) and KEY_WORDS.isdisjoint(words_of(name))
