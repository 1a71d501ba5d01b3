"""An additive model as a member of a blend. Where rows are few or noisy, its smooth curves err less than steps."""

from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np

from ..additive.bags import Bags
from ..additive.fitting import boost_bags
from ..additive.options import AdditiveOptions
from ..boosting.executor import LocalRows
from ..boosting.losses import Loss
from ..boosting.options import BoostingOptions
from ..boosting.rounds import Run
from ..tuning.boosting_pilot import Fold, Trial
from ..tuning.constants import MOST_BLENDED_CURVES


class Curves(NamedTuple):
    run: Run  # each curve is a round
    scores: np.ndarray  # (outputs, rows): for every fold's validation rows


def curves_beside(
    plain: Trial, rows: LocalRows, folds: list[Fold], asked: BoostingOptions, loss: Loss, seed: int
) -> Curves | None:
    """The mean of the folds' fits.

    There is none for rows in time, of which those fits miss the latest; nor with wide categories, whose level scores
    have seen the validation rows and would win it too much weight.
    """
    outputs, features = len(loss.start), rows.table.codes.columns
    is_in_time = folds[0].validation.outcome.times is not None or asked.validation == "latest"
    if is_in_time or rows.table.levels or outputs * features > MOST_BLENDED_CURVES:
        return None
    options = AdditiveOptions(
        **{each.name: getattr(asked, each.name) for each in fields(asked)}, interactions=0
    )
    splits = [fold.split for fold in folds if fold.split]
    bags = Bags.of(rows.table, rows.outcome, options, loss, seed, rows.threads, splits)
    model, _, scores = boost_bags(rows, bags, options)
    ensemble = model.ensemble
    # Members share their base, so the first curve takes up the difference.
    values, first = ensemble.values.copy(), slice(ensemble.entry_starts[ensemble.tree_starts[outputs]])
    values[first] += (ensemble.base - loss.base)[ensemble.outputs[first]]
    gains = np.zeros((len(ensemble) // outputs, features))
    gains[0, : len(model.importances)] = model.importances * plain.best_runs[0].gains.sum()
    return Curves(Run(replace(ensemble, values=values, base=loss.base), gains, np.empty(0)), scores)
