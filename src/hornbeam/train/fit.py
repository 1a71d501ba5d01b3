"""The one way to a model: from a source, a method's options and a seed. Commands and estimators both come here."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..model.fitted import Model
from ..model.training_summary import summarise_training
from ..support.errors import HornbeamError
from ..tables.frames import Frame
from .binning.codebook import Coding, check_size
from .binning.frames import code_frame
from .binning.parts import PartCoder, Summary
from .boosting.booster import Booster, GivenRows
from .boosting.executor import LocalRows
from .boosting.options import BoostingOptions
from .linear.boosting_start import boost_from_a_trend
from .options import TreeOptions, constrained_columns
from .outcome import Outcome
from .placement import Parts
from .rows import TESTING, VALIDATION, PartRows
from .trees.forest import ForestOptions, grow_forest
from .trees.out_of_bag import Fitted
from .trees.tree import grow_single_tree
from .tuning.constants import FEWEST_ROWS_TO_TUNE
from .wild_values import tamed

Options = TreeOptions | ForestOptions | BoostingOptions
"""Their type names the method."""


def fit_model(
    frame: Frame,
    outcome: Outcome,
    options: Options,
    seed: int,
    threads: int,
    categorical: Collection[int] = (),
    validation: GivenRows | None = None,
) -> Fitted:
    """`validation` rows stop boosting, in place of rows held out of the frame."""
    coding = replace(
        coding_for(options, len(outcome)),
        categorical=frozenset(categorical),
        underived=constrained_columns(options.monotonic_cst, frame.names),
    )
    if _tames(options, len(outcome)) and not outcome.class_count:
        outcome = tamed(outcome)
    table, outcome, sample = code_frame(frame, outcome, coding, threads)
    bags = None
    if isinstance(options, ForestOptions):
        model, bags = grow_forest(table, outcome, options, seed, threads)
    elif isinstance(options, TreeOptions):
        model = grow_single_tree(table, outcome, options, seed, threads)
    elif options.leaves == "linear":
        fine = code_frame(frame, outcome, replace(coding, most_values=Coding.most_values), threads).table
        model = boost_from_a_trend(table, fine, outcome, options, seed, threads, validation)
    else:
        model = Booster(LocalRows(table, outcome, threads), seed).fit(options, validation)
    return Fitted(_with_summary(model, sample, outcome.values * outcome.unit), bags)


def _with_summary(model: Model, sample: np.ndarray, actual: np.ndarray) -> Model:
    return replace(
        model, summary=summarise_training(sample, model.importances, actual, len(model.target.classes))
    )


def _tames(options: Options, rows: int) -> bool:
    """Wild targets mislead tuning by squared error. A fit with explicit settings takes them as they are."""
    if isinstance(options, BoostingOptions):
        return (
            options.stops_early(rows)
            and options.loss in (None, "squared_error")
            and rows >= FEWEST_ROWS_TO_TUNE
        )
    return options.is_tuned(rows)


def coding_for(options: Options, rows: int) -> Coding:
    if isinstance(options, BoostingOptions):
        return Coding(options.bins(rows), holds_rows_out=options.stops_early(rows))
    is_tuned = options.is_tuned(rows)
    if isinstance(options, ForestOptions):
        return Coding(holds_rows_out=is_tuned or options.bootstrap)
    return Coding(None, "reliable" if is_tuned else "plain", holds_rows_out=is_tuned)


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
    """The same for a table in parts, each of which is a `Part`."""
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
    if _tames(options, rows) and not classify:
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
    model = _with_summary(model, sample, starting * coder.ends.unit)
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
