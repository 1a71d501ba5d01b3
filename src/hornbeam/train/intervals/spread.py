"""A small second model, which learns how large each row's error tends to be."""

from dataclasses import replace

import numpy as np

from ...model.ensemble import concatenate
from ...model.fitted import Model
from ...model.schema import Column, Schema
from ...predict.predictions import block_sums
from ..binning.bins import Bins
from ..binning.codebook import Codebook, Coding
from ..binning.coded_table import CodedTable
from ..binning.sketch import Sketch
from ..boosting.executor import LocalRows, start_boosting
from ..boosting.options import BoostingOptions
from ..boosting.rounds import Validation, run
from ..outcome import Outcome
from ..rows import cross_validation, sample_rows
from ..tuning.constants import SPREAD_DEPTH, SPREAD_LEAF, SPREAD_RATE, SPREAD_ROUNDS
from .bands import Limits, calibrate

CALIBRATION_ROWS = 8000
FEWEST_ROWS = 20
BINS = 32
OPTIONS = BoostingOptions(
    "poisson", learning_rate=SPREAD_RATE, max_depth=SPREAD_DEPTH, min_samples_leaf=SPREAD_LEAF
)


def with_intervals(
    model: Model, block: np.ndarray, held: Outcome, predicted: np.ndarray, limits: Limits
) -> Model:
    """From held-out rows and their predictions, NaN for none. Each half gets its spread from the other's trees."""
    rows = np.flatnonzero(~np.isnan(predicted))
    rows = rows[sample_rows(len(rows), CALIBRATION_ROWS)]
    if len(rows) < FEWEST_ROWS:
        return model
    block, held, predicted = block[rows], held.take(rows), predicted[rows]
    actual = held.actual
    sizes = np.abs(actual - predicted)
    sizes = np.minimum(sizes, np.quantile(sizes, 0.995)) + (sizes.mean() * 1e-3 or held.unit * 1e-12)
    has_groups = held.group_numbers is not None and held.group_numbers.any()
    errors = replace(
        held.with_values(sizes), weights=None, times=None, groups=held.groups if has_groups else None
    )
    table, halves, spread = _coded(model.schema, block), [], np.empty(len(rows))
    for training, testing in cross_validation(errors, 2, seed=0):
        executor = start_boosting(
            LocalRows(table.take(training), errors.take(training), threads=1), OPTIONS, seed=0
        )
        trial = run(executor, SPREAD_ROUNDS, "", Validation(block[testing], errors.take(testing)))
        halves.append(trial.first_rounds(trial.best_round).ensemble)
        spread[testing] = np.exp(block_sums(halves[-1], block[testing])[:, 0] + halves[-1].base)
    both = concatenate(halves)
    mean = replace(
        both, values=both.values / len(halves), base=np.mean([half.base for half in halves], axis=0)
    )
    return replace(model, spread=mean, calibration=calibrate(actual, predicted, spread, limits))


def _coded(schema: Schema, block: np.ndarray) -> CodedTable:
    """The features as they are, but for wide categories, whose level scores serve here."""
    cells, features = np.empty(block.shape[::-1], np.uint8), []
    for feature, values, codes in zip(schema.features, block.T, cells, strict=True):
        if feature.is_set:
            values, column = (
                np.where(values == feature.unseen_code, 0, values),
                replace(feature, has_missing=True),
            )
        else:
            values, column = values * (feature.kind != "category"), Column(feature.name, "number")
        features.append(Bins.of(Sketch.of(column, values), BINS))
        features[-1].code(values, codes)
    return CodedTable.of(
        Codebook(Coding(BINS), schema.named, features, [], {}, {}), cells.reshape(-1), len(block), {}
    )
