"""Fitting to a table that comes in parts, in batches or on a cluster."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..model.fitted import Model
from ..support.errors import HornbeamError
from .binning.codebook import check_size
from .binning.parts import PartCoder, Summary
from .boosting.booster import GivenRows
from .boosting.options import BoostingOptions
from .fit import coding_for, tames, with_summary
from .options import constrained_columns
from .part_rows import TESTING, VALIDATION, PartRows
from .placement import Parts
from .trees.forest import ForestOptions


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
    """As `fit_model`, for a table in parts, each of which is a `Part`."""
    if options.leaves != "constant":
        raise HornbeamError("Linear leaves need the whole table in one process. Use constant leaves.")
    sketching = coding_for(options, rows=0)
    summary = parts.reduce(lambda _, part: Summary.of(part, target, sketching), Summary.merged)
    rows, names = sum(summary.rows), [each.column.name for each in summary.sketches[:-1]]
    if not rows:
        raise HornbeamError("The table has no rows.")
    check_size(rows, len(names))
    held = _rows_to_hold(summary.rows, options, most_testing_rows)
    coding = replace(coding_for(options, rows), underived=constrained_columns(options.monotonic_cst, names))
    coder = PartCoder.of(summary, held, classify, coding)
    if tames(options, rows) and not classify:
        coder = coder.tamed(summary.sketches[-1])
    if coder.wide:
        coder = coder.with_scores(parts.reduce(coder.scoring_sample, lambda *both: np.hstack(both)))
    coded = parts.coded(coder)
    matrix, actual, uses, starting, sample = coded.held_out
    if isinstance(options, ForestOptions):
        model = coded.forest(options, seed)
    else:
        validation = GivenRows(matrix[uses == VALIDATION], actual[uses == VALIDATION])
        model = coded.boost(options, seed, validation if held.validation_rows else None)
    model = with_summary(model, sample, starting * coder.ends.unit)
    return Tested(model, matrix[uses == TESTING], actual[uses == TESTING], held.training_rows)


def _rows_to_hold(
    sizes: list[int], options: BoostingOptions | ForestOptions, most_testing_rows: int
) -> PartRows:
    rows = sum(sizes)
    held = PartRows(sizes, testing_rows=min(most_testing_rows, rows // 5))
    if isinstance(options, BoostingOptions):
        validation_rows = options.validation_size(rows) if options.stops_early(rows) else 0
        held = replace(held, validation_rows=validation_rows, latest=options.validation == "latest")
    if not held.training_rows:
        raise HornbeamError("There are too few rows to hold any out. Set early_stopping=False.")
    return held
