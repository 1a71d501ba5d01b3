"""A few target values that lie far beyond all the others, as a slip of the keyboard or a code for "unknown" does.

Under squared error, one such value outweighs every other row: tuning would smooth the whole model to suit it.
"""

import numpy as np

from ..support.errors import count_of, quote
from ..support.progress import notify
from ..support.text import number
from .outcome import Outcome
from .tuning.constants import MOST_WILD_VALUES, WILD_GAP


def tame_range(values: np.ndarray, counts: np.ndarray | None = None) -> tuple[float, float]:
    """The least and the greatest value that is not wild. With `counts`, the values are distinct and rising."""
    if counts is None:
        ordered = np.partition(values, [*range(MOST_WILD_VALUES + 1), *range(-MOST_WILD_VALUES - 1, 0)])
    else:
        ordered = np.repeat(values, np.minimum(counts, MOST_WILD_VALUES + 1))
    lowest, highest = ordered[: MOST_WILD_VALUES + 1], ordered[: -MOST_WILD_VALUES - 2 : -1]
    return _last_tame(lowest, highest[-1]), _last_tame(highest, lowest[-1])


def _last_tame(extremes: np.ndarray, other_end: float) -> float:
    """`extremes` run inward from one end of the values."""
    reaches = np.abs(extremes - other_end)
    gaps = np.flatnonzero((reaches[:-1] > WILD_GAP * reaches[1:]) & (reaches[1:] > 0))
    return float(extremes[gaps[-1] + 1 if len(gaps) else 0])


def tamed(outcome: Outcome) -> Outcome:
    values = outcome.actual
    low, high = tame_range(values)
    if not (wild := values[(values < low) | (values > high)]).size:
        return outcome
    notify_of_wild(outcome.target.name, len(wild), wild[np.abs(wild).argmax()], (low, high))
    return outcome.with_values(values.clip(low, high))


def notify_of_wild(target: str, count: int, example: float, tame: tuple[float, float]) -> None:
    notify(
        f"The target {quote(target)} has {count_of(count, 'value')} far beyond all others, "
        f"such as {number(example, 6)}. The model learnt from the nearest ordinary value instead, "
        f"within {number(tame[0], 4)} to {number(tame[1], 4)}."
    )
