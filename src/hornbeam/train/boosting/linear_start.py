"""Linear leaves for boosting: it starts from a trend and one small tree with slopes, and boosts what they leave.

Slopes fitted round by round would be learnt at the pace of the learning rate, while the flat steps took up
the signal, and so would come out too shallow to extrapolate.
"""

from dataclasses import replace

import numpy as np

from ...model.ensemble import Ensemble, concatenate
from ..coding import CodedTable
from ..linear import Trend, predict_block
from ..options import TreeOptions
from ..outcome import Outcome
from ..tree import grow_on_trend

MOST_LEAVES = 8
MOST_ROWS = 20_000
ADEQUATE = 1.1
MOST_UNEXPLAINED = 0.2
"""Of the target's variance. Amid more noise, boosting must undo the pieces, and ends up worse for them."""


def linear_start(table: CodedTable, outcome: Outcome, trend: Trend, seed: int, threads: int) -> Ensemble:
    """The first tree. It has splits only if a few straight pieces do about as well as a forest."""
    rows = np.sort(np.random.default_rng(seed).permutation(len(outcome))[:MOST_ROWS])
    sample = table.take(rows)
    some = replace(
        trend,
        residuals=trend.residuals.take(rows),
        points=trend.points.reshape(len(outcome), -1)[rows].reshape(-1),
    )
    options = TreeOptions(
        max_leaf_nodes=MOST_LEAVES,
        min_samples_leaf=max(len(rows) // 50, 5),
        ccp_alpha=float(some.residuals.values.var()) * some.residuals.unit**2 * 12 / len(rows),
    )
    model = grow_on_trend(sample, some.residuals, some, options, seed, threads)
    loss = np.mean(
        (predict_block(model.ensemble, sample.decode(slice(None))) - outcome.values[rows] * outcome.unit) ** 2
    )
    if loss > min(ADEQUATE * trend.trial_loss, MOST_UNEXPLAINED * outcome.values.var() * outcome.unit**2):
        model = grow_on_trend(
            sample, some.residuals, some, replace(options, min_samples_leaf=len(rows)), seed, threads
        )
        root = model.ensemble
        model = replace(model, ensemble=replace(root, values=np.zeros_like(root.values)))
    return model.ensemble


def joined(first: Ensemble, rest: Ensemble) -> Ensemble:
    return replace(
        concatenate([first, rest]),
        base=first.base + np.append(rest.base, np.zeros(len(first.centres))),
        level_scores=rest.level_scores,
        averaged=False,
    )
