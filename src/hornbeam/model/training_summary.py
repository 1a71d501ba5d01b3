"""What a model remembers of its training table, so that it can tell when new rows differ."""

from dataclasses import dataclass

import numpy as np

SAMPLE_ROWS = 2000
"""Enough to place each percentile within a point or two."""
PERCENTILES = 100
MOST_COLUMNS = 100


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    rows: int  # behind the percentiles
    places: tuple[int, ...]  # of the columns in the schema, the most important first
    percentiles: np.ndarray  # (points, places): each column's encoded cells in rising order, NaN last
    base_rates: tuple[float, ...]  # each class's share, or the target's mean alone

    def is_sound(self, columns: int, classes: int) -> bool:
        return (
            self.rows > 0
            and all(type(place) is int and 0 <= place < columns for place in self.places)
            and self.percentiles.shape[1:] == (len(self.places),)
            and len(self.percentiles) > 0
            and len(self.base_rates) == max(classes, 1)
        )


def summarise_training(
    sample: np.ndarray, places: np.ndarray, actual: np.ndarray, classes: int
) -> TrainingSummary:
    """`sample` holds some `SAMPLE_ROWS` random rows of the columns at `places`, encoded.

    `actual` may hold more: values or class numbers.
    """
    cells = np.array(sample.T, np.float64, order="C")
    cells.sort()
    points = min(PERCENTILES, len(sample))
    ends = np.arange(1, points + 1) * len(sample) // points - 1
    base_rates = (
        np.bincount(actual.astype(np.intp), minlength=classes) if classes else actual.sum(keepdims=True)
    )
    return TrainingSummary(
        len(sample), tuple(places.tolist()), cells.T[ends], tuple((base_rates / len(actual)).tolist())
    )
