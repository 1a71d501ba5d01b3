"""The one way to a model: from a source, a method's options and a seed. Commands and estimators both come here."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..model.fitted import Model
from ..model.training_summary import summarise_training
from ..tables.frames import Frame
from .binning.codebook import Coding
from .binning.frames import code_frame
from .boosting.booster import Booster, GivenRows
from .boosting.executor import LocalRows
from .boosting.options import BoostingOptions
from .linear.boosting_start import boost_from_a_trend
from .options import TreeOptions, constrained_columns
from .outcome import Outcome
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
    if tames(options, len(outcome)) and not outcome.class_count:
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
        model = Booster(LocalRows(table, outcome, threads), seed, frame).fit(options, validation)
    return Fitted(with_summary(model, sample, outcome.values * outcome.unit), bags)


def with_summary(model: Model, sample: np.ndarray, actual: np.ndarray) -> Model:
    return replace(
        model, summary=summarise_training(sample, model.importances, actual, len(model.target.classes))
    )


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
