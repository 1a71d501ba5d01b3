"""Exposure: how much time, distance or business lies behind each row's amount. It multiplies the mean."""

import numpy as np

from ..support.errors import HornbeamError, count_of, quote
from ..tables.cells import Cells
from .boosting.losses import variance_power
from .outcome import Outcome


def multipliers(cells: Cells, name: str, may_be_missing: bool = False) -> np.ndarray:
    """Exposures or weights as floats. `name` starts a sentence."""
    missing = cells.is_missing()
    if cells.kind != "number" and not missing.all():
        raise HornbeamError(
            f"{name} must hold numbers, and holds {'dates' if cells.kind == 'date' else 'text'}."
        )
    if missing.any() and not may_be_missing:
        raise HornbeamError(f"{name} is missing in {count_of(int(missing.sum()), 'row')}. Fill or drop them.")
    values = np.where(missing, np.nan, cells.values.astype(np.float64))
    if len(wrong := values[(values < 0) | np.isinf(values)]):
        raise HornbeamError(
            f"{name} is negative or infinite in {count_of(len(wrong), 'row')}, such as {wrong[0]:g}. "
            "Mend or drop them."
        )
    return values


def exposed_rows(exposure: np.ndarray, actual: np.ndarray, target: str) -> np.ndarray:
    """A flag for each row. One with no exposure says nothing, and can have no amount."""
    if impossible := int(np.count_nonzero(actual[exposure == 0])):
        raise HornbeamError(
            f"The exposure is zero in {count_of(impossible, 'row')} where {quote(target)} is not. "
            "Mend or drop them."
        )
    if not (exposure > 0).any():
        raise HornbeamError("No row has an exposure above zero.")
    return exposure > 0


def times_exposure(predicted: np.ndarray, exposure: np.ndarray | None) -> np.ndarray:
    return predicted if exposure is None else predicted * exposure


def as_rates(outcome: Outcome, exposure: np.ndarray | None, options: object) -> Outcome:
    """`exposure` is for all rows, and above zero in those that have weight."""
    if exposure is None:
        return outcome
    if (power := variance_power(options)) is None:
        raise HornbeamError("Exposure needs boosting with a log link: the poisson, gamma or tweedie loss.")
    return outcome.per_exposure(exposure if outcome.rows is None else exposure[outcome.rows], power)
