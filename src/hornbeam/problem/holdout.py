"""Setting rows aside to test on."""

from typing import NamedTuple

import numpy as np

from ..support.errors import HornbeamError, quote
from ..train import rows
from .definition import Problem


class Holdout(NamedTuple):
    training: np.ndarray
    testing: np.ndarray
    description: str
    groups: np.ndarray | None = None  # for each testing row, where whole groups were held out


def hold_out(problem: Problem, share: float, seed: int = 0) -> Holdout:
    """The latest dates or whole groups of the problem's `split_by`, or else random rows."""
    outcome = problem.outcome()
    keys = outcome.groups if outcome.times is None else outcome.times
    if problem.split_by and keys is not None and keys.min() == keys.max():
        raise HornbeamError(
            f"Column {quote(problem.split_by)} has only one value, so no rows can be held out."
        )
    training, testing = rows.hold_out(outcome, share, seed)
    if problem.split_by and outcome.times is not None:
        edge = problem.encoded(problem.split_by, testing[:1])[0].decode(outcome.times[testing].min())
        return Holdout(training, testing, f"from {edge} on, by {quote(problem.split_by)}")
    return Holdout(training, testing, how_split(problem), outcome.take(testing).group_numbers)


def how_split(problem: Problem) -> str:
    outcome = problem.outcome()
    if problem.split_by:
        return f"{'in whole groups' if outcome.times is None else 'in order'} of {quote(problem.split_by)}"
    return "at random" if outcome.groups is None else "at random, with identical rows together"
