"""Linear leaves for boosting: it starts from a trend and one small tree with slopes, and boosts what they leave.

Slopes fitted round by round would be learnt at the pace of the learning rate, while the flat steps took up
the signal, and so would come out too shallow to extrapolate.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...model.ensemble import concatenate
from ...model.fitted import Model
from ...predict.predictions import block_sums
from ...support.errors import HornbeamError
from ..binning.coded_table import CodedTable
from ..boosting.booster import Booster
from ..boosting.executor import LocalRows
from ..boosting.given_rows import GivenRows
from ..boosting.losses import variance_power
from ..boosting.options import BoostingOptions
from ..options import TreeOptions
from ..outcome import Outcome
from ..rows import sample_rows
from ..trees.tree import grow_on_trend
from .trend import Trend, find_trend

MOST_LEAVES = 8
MOST_ROWS = 20_000
BLOCK_ROWS = 50_000
ADEQUATE = 1.1
MOST_UNEXPLAINED = 0.2
"""Of the target's variance. Amid more noise, boosting must undo the pieces, and ends up worse for them."""


def check_linear_leaves(options: BoostingOptions) -> None:
    if variance_power(options):
        raise HornbeamError(
            "Linear leaves cannot keep a Poisson, gamma or Tweedie mean positive. Use constant leaves."
        )
    if options.loss == "quantile" and np.size(options.quantile) > 1:
        raise HornbeamError("Linear leaves cannot keep several quantiles apart. Use constant leaves.")
    if options.is_customised:
        raise HornbeamError(
            "Linear leaves take no custom loss, scoring or interaction_cst. Use constant leaves."
        )


def boost_from_a_trend(
    table: CodedTable,
    fine: CodedTable,
    outcome: Outcome,
    options: BoostingOptions,
    seed: int,
    threads: int,
    validation: GivenRows | None,
) -> Model:
    """`fine` holds the same rows as `table`, in codes fine enough to fit slopes to."""
    trend = find_trend(fine, outcome, options, seed, threads)
    if trend is None:
        return Booster(LocalRows(table, outcome, threads), seed).fit(options, validation)
    first = _first_tree(fine, outcome, trend, seed, threads)
    if validation:
        predicted = _predict(first, validation.block(fine.schema))
        validation = replace(validation, actual=validation.actual - predicted)
    rest = Booster(
        LocalRows(table, _left_by(first, fine, outcome), threads), seed, offset=partial(_predict, first)
    ).fit(options, validation)
    base = first.ensemble.base + np.append(rest.ensemble.base, np.zeros(len(first.slopes)))
    ensemble = replace(concatenate([first.ensemble, rest.ensemble]), base=base, averaged=False)
    return replace(rest, ensemble=ensemble, slopes=first.slopes, importances=first.importances)


def _predict(tree: Model, block: np.ndarray) -> np.ndarray:
    return tree.slopes.apply(block_sums(tree.ensemble, block) + tree.ensemble.base, block)[:, 0]


def _first_tree(table: CodedTable, outcome: Outcome, trend: Trend, seed: int, threads: int) -> Model:
    """It has splits only if a few straight pieces do about as well as a forest."""
    rows = sample_rows(len(outcome), MOST_ROWS, seed)
    sample, some = table.take(rows), trend.take(rows)
    options = TreeOptions(
        max_leaf_nodes=MOST_LEAVES,
        min_samples_leaf=max(len(rows) // 50, 5),
        ccp_alpha=float(some.residuals.values.var()) * some.residuals.unit**2 * 12 / len(rows),
    )
    pieces = grow_on_trend(sample, some.residuals, some, options, seed, threads)
    predicted = _predict(pieces, sample.decode(slice(None)))
    loss = np.mean((predicted - outcome.values[rows] * outcome.unit) ** 2)
    if loss > min(ADEQUATE * trend.trial_loss, MOST_UNEXPLAINED * outcome.values.var() * outcome.unit**2):
        unsplit = replace(options, min_samples_leaf=len(rows))
        root = grow_on_trend(sample, some.residuals, some, unsplit, seed, threads)
        return replace(root, ensemble=replace(root.ensemble, values=np.zeros_like(root.ensemble.values)))
    return pieces


def _left_by(first: Model, table: CodedTable, outcome: Outcome) -> Outcome:
    blocks = (table.decode(slice(start, start + BLOCK_ROWS)) for start in range(0, len(outcome), BLOCK_ROWS))
    predicted = np.concatenate([_predict(first, block) for block in blocks])
    return outcome.with_values(outcome.actual - predicted)
