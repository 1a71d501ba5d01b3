"""The one way to a model: from a source, a method's options and a seed. Commands and estimators both come here."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..model.fitted import Model
from ..model.training_summary import SAMPLE_ROWS
from ..tables.frames import Frame
from .additive.fitting import fit_additive
from .additive.options import AdditiveOptions
from .binning.codebook import Coding
from .binning.frames import CodedFrame, code_frame
from .binning.sparse import SparseFrame, code_sparse
from .boosting.booster import Booster
from .boosting.executor import LocalRows
from .boosting.given_rows import GivenRows
from .boosting.options import BoostingOptions
from .boosting.warm_start import boost_further, check_columns
from .linear.boosting_start import boost_from_a_trend, check_linear_leaves
from .options import TreeOptions, constrained_columns
from .outcome import Outcome
from .preparing import Options, coding_for, tames, with_summary
from .rows import sample_rows
from .trees.forest import ForestOptions, grow_forest
from .trees.out_of_bag import Fitted
from .trees.tree import grow_single_tree
from .wild_values import tamed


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
        check_linear_leaves(options)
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
    actual = outcome.actual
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
