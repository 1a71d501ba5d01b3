"""Picking the likeliest rows out of batches, without holding the batches."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ..metrics.ranking import Budget
from ..support.errors import count_of
from ..support.interface import option
from ..support.progress import notify


class Scored(NamedTuple):
    carried: pl.DataFrame  # the input's columns that go into the output
    matrix: np.ndarray
    outcome: np.ndarray
    decided: np.ndarray | None  # class numbers; None for a numeric target

    def take(self, rows: np.ndarray) -> "Scored":
        decided = None if self.decided is None else self.decided[rows]
        return Scored(self.carried[rows], self.matrix[rows], self.outcome[rows], decided)


def with_top_positive(batches: Iterable[Scored], budget: Budget, positive: int) -> Iterator[Scored]:
    """The batches again, with exactly the budget's likeliest rows decided positive.

    A source such as a pipe can be read only once, so they wait in a nameless file until every score is known.
    """
    with tempfile.TemporaryFile() as waiting:
        scores = []
        for batch in batches:
            pickle.dump(batch, waiting, pickle.HIGHEST_PROTOCOL)
            scores.append(batch.outcome[:, positive].copy())
        is_top = _highest(np.concatenate(scores), budget)
        waiting.seek(0)
        for own in np.split(is_top, np.cumsum(list(map(len, scores)))[:-1]):
            yield pickle.load(waiting)._replace(decided=np.where(own, positive, 1 - positive))


def _highest(scores: np.ndarray, budget: Budget) -> np.ndarray:
    count = budget.rows_of(len(scores))
    if count < budget.amount:
        notify(f"The data has only {count_of(count, 'row')}, so {option('top')} takes them all.")
    lowest = np.partition(scores, -count)[-count]
    is_top, tied = scores > lowest, np.flatnonzero(scores == lowest)
    places_left = count - int(np.count_nonzero(is_top))
    if places_left < len(tied):
        notify(
            f"{len(tied):,} rows share the lowest probability that {option('top')} reaches; "
            f"it takes the first {places_left:,}."
        )
    is_top[tied[:places_left]] = True
    return is_top


def positives_by_rank(batches: Iterable[Scored], positive: int) -> Scored:
    """The rows that are decided positive, the likeliest first."""
    carried, *arrays = zip(
        *(batch.take(np.flatnonzero(batch.decided == positive)) for batch in batches), strict=True
    )
    chosen = Scored(pl.concat(carried, how="vertical_relaxed"), *map(np.concatenate, arrays))
    if not len(chosen.outcome):
        notify(
            f"No row is decided positive, so the list is empty. Pass {option('top')} or {option('threshold')}."
        )
    return chosen.take(np.argsort(-chosen.outcome[:, positive], kind="stable"))
