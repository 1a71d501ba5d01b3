"""Fitting a boosted model to a frame, with constant or linear leaves."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ...model.fitted import Model
from ...support.errors import HornbeamError
from ...tables.frames import Frame
from ..binning.coded_table import code_table
from ..linear.boosting_start import joined, left_by, linear_start
from ..linear.trend import find_trend, predict_block
from ..outcome import Outcome
from .booster import Booster, Holdout
from .options import BoostingOptions


def fit_boosting(
    frame: Frame,
    outcome: Outcome,
    options: BoostingOptions,
    seed: int,
    threads: int,
    categorical: Collection[int] = (),
    holdout: Holdout | None = None,
) -> Model:
    table = code_table(frame, outcome, threads, categorical, options.bins(len(outcome)))
    if options.leaves == "constant":
        return Booster(table, outcome, seed, threads).fit(options, holdout)
    if options.loss == "poisson" or (options.loss == "quantile" and np.size(options.quantile) > 1):
        raise HornbeamError(
            "Linear leaves cannot keep a Poisson mean positive or several quantiles apart. "
            'Use leaves="constant".'
        )
    fine = code_table(frame, outcome, threads, categorical)
    trend = find_trend(fine, outcome, options, seed, threads)
    if trend is None:
        return Booster(table, outcome, seed, threads).fit(options, holdout)
    first = linear_start(fine, outcome, trend, seed, threads)
    rest = left_by(first, fine, outcome)
    if holdout:
        predicted = predict_block(first, holdout.block(fine, threads))
        holdout = replace(holdout, actual=holdout.actual - predicted)
    model = Booster(table, rest, seed, threads).fit(options, holdout)
    return replace(model, ensemble=joined(first, model.ensemble), importances=trend.shares)
