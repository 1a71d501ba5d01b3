"""Linear leaves for boosting: it starts from a trend and one small tree with slopes, and boosts what they leave.

Slopes fitted round by round would be learnt at the pace of the learning rate, while the flat steps took up
the signal, and so would come out too shallow to extrapolate.
"""

from dataclasses import replace

import numpy as np

from ...model.ensemble import Ensemble, concatenate
from ..binning.coded_table import CodedTable
from ..options import TreeOptions
from ..outcome import Outcome
from ..rows import sample_rows
from ..trees.tree import grow_on_trend
from .trend import Trend, predict_block

MOST_LEAVES = 8
MOST_ROWS = 20_000
BLOCK_ROWS = 50_000
ADEQUATE = 1.1
MOST_UNEXPLAINED = 0.2
"""Of the target's variance. Amid more noise, boosting must undo the pieces, and ends up worse for them."""


def linear_start(table: CodedTable, outcome: Outcome, trend: Trend, seed: int, threads: int) -> Ensemble:
    """The first tree. It has splits only if a few straight pieces do about as well as a forest."""
    rows = sample_rows(len(outcome), MOST_ROWS, seed)
    sample, some = table.take(rows), trend.take(rows)
    options = TreeOptions(
        max_leaf_nodes=MOST_LEAVES,
        min_samples_leaf=max(len(rows) // 50, 5),
        ccp_alpha=float(some.residuals.values.var()) * some.residuals.unit**2 * 12 / len(rows),
    )
    pieces = grow_on_trend(sample, some.residuals, some, options, seed, threads).ensemble
    predicted = predict_block(pieces, sample.decode(slice(None)))
    loss = np.mean((predicted - outcome.values[rows] * outcome.unit) ** 2)
    if loss > min(ADEQUATE * trend.trial_loss, MOST_UNEXPLAINED * outcome.values.var() * outcome.unit**2):
        unsplit = replace(options, min_samples_leaf=len(rows))
        root = grow_on_trend(sample, some.residuals, some, unsplit, seed, threads).ensemble
        return replace(root, values=np.zeros_like(root.values))
    return pieces


def left_by(first: Ensemble, table: CodedTable, outcome: Outcome) -> Outcome:
    blocks = (table.decode(slice(start, start + BLOCK_ROWS)) for start in range(0, len(outcome), BLOCK_ROWS))
    predicted = np.concatenate([predict_block(first, block) for block in blocks])
    return outcome.with_values(outcome.values * outcome.unit - predicted)


def joined(first: Ensemble, rest: Ensemble) -> Ensemble:
    return replace(
        concatenate([first, rest]),
        base=first.base + np.append(rest.base, np.zeros(len(first.centres))),
        level_scores=rest.level_scores,
        averaged=False,
    )
