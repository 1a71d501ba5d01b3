"""Fitting to a table that comes in parts, in batches or on a cluster."""

import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..model.fitted import Model
from ..support.errors import HornbeamError
from .binning.codebook import check_size
from .binning.part_summary import Part, Summary
from .binning.parts import HeldOut, PartCoder
from .blending.assembly import TUNED
from .boosting.given_rows import GivenRows
from .boosting.options import BoostingOptions
from .options import constrained_columns
from .outcome import Outcome
from .part_copies import Twins, grouped_by_cells
from .part_rows import TESTING, VALIDATION, PartRows
from .placement import Parts
from .preparing import coding_for, tames, with_summary
from .trees.forest import ForestOptions

EnsembleOptions = BoostingOptions | ForestOptions
_Sums = tuple[Summary, Twins | None]


class Tested(NamedTuple):
    model: Model
    rows: int  # that its trees were grown on
    trial: Model  # the same model, unless rows that were held out in time have been put back
    matrix: np.ndarray  # rows that had no part in the trial, encoded
    outcome: Outcome  # theirs


def fit_parts(
    parts: Parts, target: str, classify: bool, options: EnsembleOptions, seed: int, most_testing_rows: int = 0
) -> Tested:
    """As `fit_model`, for a table in parts, each of which is a `Part`."""
    if options.leaves != "constant":
        raise HornbeamError("Linear leaves need the whole table in one process. Use constant leaves.")
    parts, summary = _summed_up(parts, target, options, most_testing_rows > 0)
    coder = _plan(summary, classify, options, most_testing_rows)
    rows = coder.rows
    # The latest rows are the most like those to come, so a model must not go without them.
    puts_back = rows.in_time and rows.training_rows < rows.rows
    trial, held = _fit(parts, coder, options, seed, is_last=not puts_back)
    model = trial
    if puts_back:
        rows = _rows_by_keys(PartRows(summary.rows), summary)
        model = _refit(parts, replace(coder, rows=rows), options, seed, trial)
    is_testing = held.uses == TESTING
    return Tested(
        model,
        rows.training_rows,
        trial,
        held.matrix[is_testing],
        coder.outcome(held.per_row).take(is_testing),
    )


def _summed_up(parts: Parts, target: str, options: EnsembleOptions, is_tested: bool) -> tuple[Parts, Summary]:
    """In one pass. If rows have no groups but have copies, the parts that are returned group those."""
    sketching = coding_for(options, rows=0)
    holds_rows_out = is_tested or coding_for(options, rows=sys.maxsize).holds_rows_out

    def sum_up(number: int, part: Part) -> _Sums:
        if part.groups is not None or not holds_rows_out:
            return Summary.of(number, part, target, sketching), None
        part = grouped_by_cells(part)
        return Summary.of(number, part, target, sketching), Twins.of(part)

    def merge(one: _Sums, other: _Sums) -> _Sums:
        return one[0].merged(other[0]), one[1] and other[1] and one[1].merged(other[1])

    summary, twins = parts.reduce(sum_up, merge)
    if twins is None:
        return parts, summary
    if twins.are_copies(sum(summary.rows)):
        return parts.converted(grouped_by_cells), summary
    return parts, replace(summary, keys=None)


def _plan(summary: Summary, classify: bool, options: EnsembleOptions, most_testing_rows: int) -> PartCoder:
    rows, names = sum(summary.rows), [each.column.name for each in summary.sketches[:-1]]
    if not rows:
        raise HornbeamError("The table has no rows, or none with a weight above zero.")
    check_size(rows, len(names))
    coding = replace(coding_for(options, rows), underived=constrained_columns(options.monotonic_cst, names))
    coder = PartCoder.of(summary, _rows_to_hold(summary, options, most_testing_rows), classify, coding)
    if tames(options, rows) and not classify:
        coder = coder.tamed(summary.sketches[-1])
    return replace(coder, keeps_keys=isinstance(options, ForestOptions))


def _rows_to_hold(summary: Summary, options: EnsembleOptions, most_testing_rows: int) -> PartRows:
    rows = sum(summary.rows)
    held = PartRows(summary.rows, testing_rows=min(most_testing_rows, rows // 5))
    if isinstance(options, BoostingOptions):
        validation_rows = options.validation_size(rows) if options.stops_early(rows) else 0
        held = replace(held, validation_rows=validation_rows, latest=options.validation == "latest")
    held = _rows_by_keys(held, summary)
    if not held.training_rows:
        raise HornbeamError("There are too few rows to hold any out. Set early_stopping=False.")
    return held


def _rows_by_keys(rows: PartRows, summary: Summary) -> PartRows:
    return rows.by_keys(summary.keys, "date" in summary.kinds_of_groups) if summary.keys else rows


def _fit(
    parts: Parts, coder: PartCoder, options: EnsembleOptions, seed: int, is_last: bool
) -> tuple[Model, HeldOut]:
    if coder.wide:
        coder = coder.with_scores(parts.reduce(coder.scoring_sample, lambda *both: np.hstack(both)))
    coded = parts.coded(coder)
    if is_last:
        parts.release()
    held = coded.held_out
    if isinstance(options, ForestOptions):
        model = coded.forest(options, seed)
    else:
        model = coded.boost(options, seed, _validation(coder, held) if coder.rows.validation_rows else None)
    return with_summary(model, held.sample, held.starting["values"] * coder.ends.unit), held


def _validation(coder: PartCoder, held: HeldOut) -> GivenRows:
    rows = held.uses == VALIDATION
    outcome = coder.outcome(held.per_row).take(rows)
    return GivenRows(held.matrix[rows], outcome.actual, outcome.weights, outcome.groups)


def _refit(parts: Parts, coder: PartCoder, options: EnsembleOptions, seed: int, trial: Model) -> Model:
    """On all rows. Boosting keeps what its validation rows chose, and the intervals that they gave."""
    if isinstance(options, ForestOptions) or not trial.tuned:
        return _fit(parts, coder, options, seed, is_last=True)[0]
    chosen = {name: trial.tuned[name] for name in (*TUNED, "n_estimators")}
    model, _ = _fit(
        parts, coder, replace(options, early_stopping=False, is_refit=True, **chosen), seed, is_last=True
    )
    return replace(
        model, tuned=trial.tuned, curve=trial.curve, spread=trial.spread, calibration=trial.calibration
    )
