"""What screening knows about one column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..model.schema import Column
from ..problem.definition import Problem

MOST_BINS = 48
FEWEST_IN_A_BIN = 12
GLANCE_ROWS = 500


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

    @property
    def is_constant(self) -> bool:
        return self.distinct == 0 if self.missing else self.distinct <= 1

    @cached_property
    def could_be_codes(self) -> bool:
        values = self.values[~self.is_missing]
        return self.column.kind != "date" and bool((values == np.rint(values)).all())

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
    count = min(max(len(ordered) // FEWEST_IN_A_BIN, 2), MOST_BINS)
    has_few_values = len(np.unique(ordered[:: len(ordered) // GLANCE_ROWS + 1])) <= count
    edges = ordered if has_few_values else ordered[np.arange(count) * len(ordered) // count]
    # A value that is an edge has a bin to itself, so that a pile of zeros is not mixed with small amounts.
    edges = np.unique(edges)[: 4 * MOST_BINS]
    places = np.searchsorted(edges, values)
    exact = np.append(edges, np.nan)[places] == values
    rows_on_edge = np.searchsorted(ordered, edges, "right") - np.searchsorted(ordered, edges)
    is_pile = np.append(rows_on_edge >= len(ordered) / count / 2, False)
    return np.where(np.isnan(values), 0, 1 + 2 * places + (exact & is_pile[places]))


def profile_of(problem: Problem, name: str, sample: np.ndarray) -> Profile:
    column, values = problem.encoded(name)
    if column.kind == "category":
        missing = int(np.count_nonzero(values == 0))
        return Profile(column, missing, distinct=len(column.levels), is_counter=False, values=values[sample])
    present = values[~np.isnan(values)] if np.isnan(values).any() else values
    ordered = np.sort(present)
    distinct = int(np.count_nonzero(ordered[1:] != ordered[:-1])) + 1 if len(ordered) else 0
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
        missing=len(values) - len(present),
        distinct=distinct,
        is_counter=is_whole and _counts_rows(present, ordered, distinct),
        values=values[sample],
    )


def _counts_rows(values: np.ndarray, ordered: np.ndarray, distinct: int) -> bool:
    """Whether whole numbers were handed out one to a row. Measurements packed so closely would often tie."""
    if distinct < 0.99 * len(values):
        return False
    gaps = np.diff(ordered)
    expected_ties = len(values) / (1 + 2 * float(np.median(gaps)))
    is_even = bool((gaps == gaps[0]).all()) and (gaps[0] == 1 or bool((np.diff(values) > 0).all()))
    return is_even or expected_ties > 12 + 10 * (len(values) - distinct)
