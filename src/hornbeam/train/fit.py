"""Summarise the parts, agree on a coding, code them, and fit."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..model.fitted import Model
from ..support.errors import HornbeamError
from .binning.codebook import outline
from .binning.coded_table import NARROW_VALUES, check_size
from .binning.layout import TESTING, VALIDATION, Layout
from .binning.parts import Parts
from .binning.summary import merge, summarise
from .boosting.booster import Holdout
from .boosting.options import BoostingOptions
from .trees.forest import ForestOptions
from .tuning.boosting_pilot import validation_size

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
    rows = sum(summary.rows)
    if not rows:
        raise HornbeamError("The table has no rows.")
    check_size(rows, len(summary.sketches) - 1)
    layout = _lay_out(summary.rows, boosting, most_testing_rows)

    book = outline(summary, layout, classify, boosting.bins(rows) if boosting else NARROW_VALUES)
    sample = parts.reduce(book.scoring_sample, lambda *both: np.hstack(both)) if book.wide else None
    coded = parts.coded(book.with_ranks(summary, size, sample))
    matrix, actual, uses, _ = coded.aside
    if isinstance(options, ForestOptions):
        model = coded.forest(options, seed)
    else:
        held = uses == VALIDATION
        holdout = Holdout(matrix[held], actual[held]) if layout.validation_rows else None
        model = coded.booster(seed).fit(options, holdout)
    return Tested(model, matrix[uses == TESTING], actual[uses == TESTING], layout.training_rows)


def _lay_out(sizes: list[int], boosting: BoostingOptions | None, most_testing_rows: int) -> Layout:
    rows = sum(sizes)
    layout = Layout(
        sizes,
        validation_rows=validation_size(boosting, rows) if boosting and boosting.stops_early(rows) else 0,
        testing_rows=min(most_testing_rows, rows // 5),
        latest=boosting is not None and boosting.validation == "latest",
    )
    if not layout.training_rows:
        raise HornbeamError("There are too few rows to hold any out. Set early_stopping=False.")
    return layout
