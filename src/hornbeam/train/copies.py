"""Finding rows that are copies of each other. Validating on a copy of a training row would reward memorising it."""

from dataclasses import replace

import numpy as np

from ..tables.cells import Cells
from ..tables.frames import Frame
from .outcome import Outcome
from .rows import SCATTER
from .tuning.constants import FEWEST_ROWS_TO_TUNE, MOST_COPIES_ON_AVERAGE, MOST_FROM_CHANCE

GLANCE_ROWS = 2000


def with_copies_grouped(frame: Frame, outcome: Outcome, out_of: int | None = None) -> Outcome:
    """Put identical rows in one group, unless the rows already have groups or times.

    A table with few possible rows repeats them by chance, and so will the rows to come. Those stay apart.
    The rows may be a sample `out_of` so many, if each was drawn with all its twins.
    """
    if outcome.groups is not None or outcome.times is not None or len(outcome) < FEWEST_ROWS_TO_TUNE:
        return outcome
    repeated, hashes, chance = _repeated_rows(frame, outcome)
    _, first, sets = np.unique(hashes, return_index=True, return_inverse=True)
    surplus = len(repeated) - len(first)
    distinct = len(outcome) - surplus
    if not surplus or distinct < max(len(outcome) / MOST_COPIES_ON_AVERAGE, FEWEST_ROWS_TO_TUNE):
        return outcome
    # Copies agree on the target, where rows that only happen to match differ much as any two do.
    values = outcome.values[repeated]
    differing = np.count_nonzero(values != values[first][sets]) / surplus
    pairs_by_chance = chance * len(outcome) * (out_of or len(outcome)) / 2
    if pairs_by_chance > MOST_FROM_CHANCE * surplus or differing > MOST_FROM_CHANCE * (
        1 - _chance_of_a_match(_glance(outcome.values))
    ):
        return outcome
    groups = np.arange(len(outcome))
    groups[repeated] = repeated[first][sets]
    return replace(outcome, groups=groups)


def _repeated_rows(frame: Frame, outcome: Outcome) -> tuple[np.ndarray, np.ndarray, float]:
    """The rows that have a twin, their hashes, and the chance that two rows match if columns are independent."""
    rows, hashes, chance = np.arange(len(outcome)), np.zeros(len(outcome), np.uint64), 1.0
    glanced = _glance(rows)
    for place in range(len(frame.names)):
        cells = frame.cells(place).take(outcome.rows)
        chance *= _chance_of_a_match(_comparable(cells.take(glanced)))
        hashes = (hashes ^ _comparable(cells.take(rows))) * SCATTER
        hashes ^= hashes >> np.uint64(32)
        # Once most rows should be told apart, only the others are followed further.
        if chance * len(rows) < 1 or place == len(frame.names) - 1:
            order = np.argsort(hashes)
            pairs = np.flatnonzero(np.diff(hashes[order]) == 0)
            has_twin = np.zeros(len(rows), bool)
            has_twin[order[pairs]] = has_twin[order[pairs + 1]] = True
            rows, hashes = rows[has_twin], hashes[has_twin]
        if not len(rows):
            break
    return rows, hashes, chance


def _comparable(cells: Cells) -> np.ndarray:
    values = cells.values + 0.0 if cells.values.dtype.kind == "f" else cells.values  # one zero, not two
    bits = values.astype(np.float64 if values.dtype.kind == "f" else np.int64).view(np.uint64)
    return np.where(cells.is_missing(), SCATTER, bits)


def _glance(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // GLANCE_ROWS + 1]


def _chance_of_a_match(values: np.ndarray) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(np.sum((counts / counts.sum()) ** 2))
