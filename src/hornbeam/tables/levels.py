"""Matching labels to a model's levels, and saying which had no match."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress, repeat
from typing import TypeVar

import numpy as np

from ..model.schema import Column, Level
from ..support.errors import count_of, listing, quote
from ..support.progress import notify
from .cells import Cells
from .reading.names import fold

Fact = TypeVar("Fact")

MOST_UNSEEN_LEVELS = 100
"""So many are kept by name. The rows of any others count as the first one's."""
_WHOLE_NUMBER = re.compile(r"\s*(-?\d+)\.0*\s*")
_YES_OR_NO = {"true": 1, "t": 1, "1": 1, "false": 0, "f": 0, "0": 0}


def kept_on_column(find: Callable[[Column], Fact]) -> Callable[[Column], Fact]:
    """As a cached property would be. Going through many levels, even to hash them, outlasts a prediction."""

    def fact(column: Column) -> Fact:
        if find.__name__ not in vars(column):
            vars(column)[find.__name__] = find(column)
        return vars(column)[find.__name__]

    return fact


def codes_of(column: Column, labels: Sequence[Level]) -> list[int]:
    """A label that is no level may still match one up to case, spaces or a number's form."""
    known = column.code_of
    codes = list(map(known.get, labels, repeat(0)))
    if strangers := list(compress(range(len(codes)), map(operator.not_, codes))):
        loose, unseen = _loose_codes(column), column.unseen_code
        for place in strangers:
            text = str(labels[place])
            codes[place] = known.get(text) or loose.get(_key(text), unseen)
    return codes


@kept_on_column
def _loose_codes(column: Column) -> dict[str, int]:
    loose = {_key(str(level)): code for code, level in enumerate(column.levels, 1)}
    if loose.keys() <= {"true", "false"} or loose.keys() <= {"0", "1"}:
        by_truth = {_YES_OR_NO[key]: code for key, code in loose.items()}
        return {word: by_truth[truth] for word, truth in _YES_OR_NO.items() if truth in by_truth}
    return loose


def _key(label: str) -> str:
    whole = "." in label and _WHOLE_NUMBER.fullmatch(label)
    return whole[1] if whole else fold(label)


class UnseenLevels:
    """Counts them over one frame or many batches."""

    def __init__(self) -> None:
        self.rows: dict[str, Counter[str]] = {}

    def add(self, column: Column, cells: Cells, is_unseen: np.ndarray) -> None:
        cells = cells.as_category()
        places, sizes = np.unique(cells.values[is_unseen], return_counts=True)
        sizes[0] += sizes[MOST_UNSEEN_LEVELS:].sum()
        for place, size in zip(places[:MOST_UNSEEN_LEVELS].tolist(), sizes.tolist(), strict=False):
            self.count(column, str(cells.labels[place]), size)

    def count(self, column: Column, label: str, rows: int = 1) -> None:
        counts = self.rows.setdefault(column.name, Counter())
        counts[label if len(counts) < MOST_UNSEEN_LEVELS or label in counts else next(iter(counts))] += rows

    def report(self) -> None:
        for name, counts in sorted(self.rows.items()):
            notify(
                f"Column {quote(name)} has levels that the model never saw, in "
                f"{count_of(counts.total(), 'row')}: {listing(sorted(counts)[:5])}. They are treated as unknown."
            )
