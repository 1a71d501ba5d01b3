"""Summarise the parts, agree on a coding, code them, and fit."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...errors import HornbeamError
from ...model.fitted import Model
from ..boosting.fitting import MOST_VALIDATION_ROWS, Holdout, bins_for, stops_early
from ..boosting.options import BoostingOptions
from ..coding import NARROW_VALUES, check_size
from ..forest import ForestOptions
from .codebook import outline
from .layout import TESTING, VALIDATION, Layout
from .parts import Parts
from .summary import merge, summarise

VALUES_BEHIND_A_BYTE = 8192
"""The distinct values sampled from a column to place boosting's bins."""


class Tested(NamedTuple):
    model: Model
    matrix: np.ndarray  # rows that had no part in the fit, encoded
    actual: np.ndarray
    rows: int  # that the trees were grown on


def fit_parts(
    parts: Parts,
    target: str,
    classify: bool,
    options: BoostingOptions | ForestOptions,
    seed: int,
    most_testing_rows: int = 0,
) -> Tested:
    """Each of `parts` is a `Part`."""
    if options.leaves != "constant":
        raise HornbeamError("Linear leaves need the whole table in one process. Use constant leaves.")
    boosting = options if isinstance(options, BoostingOptions) else None
    size = VALUES_BEHIND_A_BYTE if boosting else NARROW_VALUES
    summary = parts.reduce(lambda _, part: summarise(part, target, size), partial(merge, size=size))
    if not (rows := sum(summary.rows)):
        raise HornbeamError("The table has no rows.")
    check_size(rows, len(summary.sketches) - 1)
    validation_rows = 0
    if boosting and stops_early(boosting, rows):
        validation_rows = max(min(round(rows * boosting.validation_fraction), MOST_VALIDATION_ROWS), 1)
    latest = boosting is not None and boosting.validation == "latest"
    layout = Layout(summary.rows, validation_rows, min(most_testing_rows, rows // 5), latest)
    if not sum(layout.training_sizes):
        raise HornbeamError("There are too few rows to hold any out. Set early_stopping=False.")

    book = outline(summary, layout, classify, bins_for(boosting, rows) if boosting else NARROW_VALUES)
    sample = parts.reduce(book.scoring_sample, lambda *both: np.hstack(both)) if book.wide else None
    coded = parts.coded(book.with_ranks(summary, size, sample))
    matrix, actual, uses, _ = coded.aside
    if isinstance(options, ForestOptions):
        model = coded.forest(options, seed)
    else:
        holdout = Holdout(matrix[uses == VALIDATION], actual[uses == VALIDATION]) if validation_rows else None
        model = coded.booster(seed).fit(options, holdout)
    return Tested(model, matrix[uses == TESTING], actual[uses == TESTING], sum(layout.training_sizes))
