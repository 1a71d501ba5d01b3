"""The tree engine, for a plain matrix of features."""

import numpy as np

from ..model.fitted import Model
from ..model.schema import Target
from ..predict.predictions import predict_outcome
from ..support.threads import thread_count
from ..tables.encoding import encode_frame
from ..tables.frames import frame_of
from ..train.boosting.options import BoostingOptions
from ..train.fit import fit_model
from ..train.outcome import outcome_of
from ..train.trees.forest import ForestOptions


def fit_trees(
    features: np.ndarray,
    values: np.ndarray,
    options: BoostingOptions | ForestOptions,
    threads: int,
    weights: np.ndarray | None = None,
    seed: int = 0,
) -> Model:
    frame, outcome = frame_of(features), outcome_of(Target("change"), values, weights)
    return fit_model(frame, outcome, options, seed, threads).model


def predict_trees(model: Model, features: np.ndarray) -> np.ndarray:
    return predict_outcome(model, encode_frame(model.schema, frame_of(features), 1), thread_count())
