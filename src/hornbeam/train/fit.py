"""The one way to a model: from a source, a method's options and a seed. Commands and estimators both come here."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from ..model.fitted import Model
from ..model.training_summary import MOST_COLUMNS, SAMPLE_ROWS, summarise_training
from ..support.errors import HornbeamError
from ..tables.frames import Frame
from .additive.fitting import fit_additive
from .additive.options import AdditiveOptions
from .binning.codebook import Coding
from .binning.frames import CodedFrame, code_frame
from .binning.sparse import SparseFrame, code_sparse
from .boosting.blocks import dense_columns
from .boosting.booster import Booster, GivenRows
from .boosting.executor import LocalRows
from .boosting.losses import variance_power
from .boosting.options import BoostingOptions
from .boosting.warm_start import boost_further, check_columns
from .linear.boosting_start import boost_from_a_trend
from .options import TreeOptions, constrained_columns
from .outcome import Outcome
from .rows import sample_rows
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
    earlier: Model | None = None,
) -> Fitted:
    """`validation` rows stop boosting, in place of rows held out of the frame. It adds to an `earlier` model."""
    if earlier:
        check_columns(earlier, frame)
    if isinstance(options, BoostingOptions) and options.leaves == "linear":
        _check_for_linear_leaves(options)
    coding = replace(
        coding_for(options, len(outcome)),
        categorical=frozenset(categorical),
        underived=constrained_columns(options.monotonic_cst, frame.names),
        known=earlier.schema.columns if earlier else (),
    )
    if tames(options, len(outcome)) and not outcome.class_count:
        outcome = tamed(outcome)
    table, outcome, sample = _coded(frame, outcome, options, coding, threads)
    bags = None
    if isinstance(options, ForestOptions):
        model, bags = grow_forest(table, outcome, options, seed, threads)
    elif isinstance(options, TreeOptions):
        model = grow_single_tree(table, outcome, options, seed, threads)
    elif earlier:
        model = boost_further(earlier, frame, LocalRows(table, outcome, threads), options, seed, validation)
    elif isinstance(options, AdditiveOptions):
        model = fit_additive(table, outcome, options, seed, threads)
    elif options.leaves == "linear":
        fine = code_frame(frame, outcome, replace(coding, most_values=Coding.most_values), threads).table
        model = boost_from_a_trend(table, fine, outcome, options, seed, threads, validation)
    else:
        to_cross = None if isinstance(frame, SparseFrame) else frame
        model = Booster(LocalRows(table, outcome, threads), seed, to_cross).fit(options, validation)
    actual = outcome.values * outcome.unit
    if outcome.volumes is not None:
        actual = np.average(actual, weights=outcome.volumes, keepdims=True)
    return Fitted(with_summary(model, sample, actual), bags)


def _coded(frame: Frame, outcome: Outcome, options: Options, coding: Coding, threads: int) -> CodedFrame:
    """Only boosting reads sparse codes, and only those of plain numbers."""
    are_numbers = not coding.categorical and all(column.is_plain for column in coding.known)
    reads_sparse = type(options) is BoostingOptions and options.leaves == "constant" and are_numbers
    if not (reads_sparse and isinstance(frame, SparseFrame) and frame.is_worth_keeping_sparse):
        return code_frame(frame, outcome, coding, threads)
    rows = sample_rows(len(outcome), SAMPLE_ROWS)
    sample = frame.stored[rows if outcome.rows is None else outcome.rows[rows]]
    return CodedFrame(*code_sparse(frame, outcome, coding), sample)


def _check_for_linear_leaves(options: BoostingOptions) -> None:
    if variance_power(options):
        raise HornbeamError(
            'Linear leaves cannot keep a Poisson, gamma or Tweedie mean positive. Use leaves="constant".'
        )
    if options.is_customised:
        raise HornbeamError(
            'Linear leaves take no custom loss, scoring or interaction_cst. Use leaves="constant".'
        )


def with_summary(model: Model, sample: Any, actual: np.ndarray) -> Model:
    """`sample` may be sparse."""
    places = np.argsort(-model.importances, kind="stable")[:MOST_COLUMNS]
    cells, classes = dense_columns(sample, places), len(model.target.classes)
    return replace(model, summary=summarise_training(cells, places, actual, classes))


def tames(options: Options, rows: int) -> bool:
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
