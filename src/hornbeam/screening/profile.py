"""What screening knows about one column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..model.schema import Column
from .problem import Problem

MOST_BINS = 48


@dataclass(frozen=True)
class Profile:
    column: Column
    missing: int  # these three count all rows
    distinct: int
    is_counter: bool
    values: np.ndarray  # encoded, for the sampled rows

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def is_missing(self) -> np.ndarray:
        return self.values == 0 if self.column.kind == "category" else np.isnan(self.values)

    @cached_property
    def bins(self) -> np.ndarray:
        """Each sampled row's level, or its range of values. Missing cells are bin 0."""
        return self.values.astype(np.intp) if self.column.kind == "category" else bins_of(self.values)


def bins_of(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    count = min(max(len(ordered) // 12, 2), MOST_BINS)
    edges = (
        np.unique(ordered)
        if len(np.unique(ordered[:: len(ordered) // 500 + 1])) <= count
        else ordered[np.arange(count) * len(ordered) // count]
    )
    # A value that is an edge has a bin to itself, so that a pile of zeros is not mixed with small amounts.
    edges = np.unique(edges)[: 4 * MOST_BINS]
    places = np.searchsorted(edges, values)
    exact = np.append(edges, np.nan)[places] == values
    is_pile = np.append(
        np.searchsorted(ordered, edges, "right") - np.searchsorted(ordered, edges)
        >= len(ordered) / count / 2,
        False,
    )
    return np.where(np.isnan(values), 0, 1 + 2 * places + (exact & is_pile[places]))


def profile_of(problem: Problem, name: str, sample: np.ndarray) -> Profile:
    column, values = problem.encoded(name)
    if column.kind == "category":
        return Profile(column, int(np.count_nonzero(values == 0)), len(column.levels), False, values[sample])
    present = values[~np.isnan(values)] if np.isnan(values).any() else values
    ordered = np.sort(present)
    distinct = int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))
    is_whole = (
        column.kind == "number"
        and distinct * 2 > len(ordered) > 2
        and bool(np.isfinite(ordered).all() and (ordered == np.rint(ordered)).all())
    )
    described = Column(
        name,
        column.kind,
        step=int(is_whole),
        origin=column.origin,
        utc=column.utc,
        low=float(ordered[0]) if distinct else None,
        high=float(ordered[-1]) if distinct else None,
    )
    return Profile(
        described,
        len(values) - len(present),
        distinct,
        is_whole and _counts_rows(present, ordered, distinct),
        values[sample],
    )


def _counts_rows(values: np.ndarray, ordered: np.ndarray, distinct: int) -> bool:
    """Whether whole numbers were handed out one to a row. Measurements packed so closely would often tie."""
    gaps = np.diff(ordered)
    if distinct < 0.99 * len(values):
        return False
    expected_ties = len(values) / (1 + 2 * float(np.median(gaps)))
    is_even = bool((gaps == gaps[0]).all()) and (gaps[0] == 1 or bool((np.diff(values) > 0).all()))
    return is_even or expected_ties > 12 + 10 * (len(values) - distinct)
