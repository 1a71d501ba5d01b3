"""What each method asks of its rows, and keeps of them, whether they are one frame or come in parts."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..model.fitted import Model
from ..model.training_summary import MOST_COLUMNS, summarise_training
from .binning.codebook import Coding
from .boosting.blocks import dense_columns
from .boosting.options import BoostingOptions
from .options import TreeOptions
from .trees.forest import ForestOptions
from .tuning.constants import FEWEST_ROWS_TO_TUNE

Options = TreeOptions | ForestOptions | BoostingOptions
"""Their type names the method."""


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
