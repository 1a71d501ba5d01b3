"""A single tree."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from ...model.fitted import Model
from ...support.threads import in_order, stop_flag
from ...tables.frames import Frame
from ..binning.coded_table import CodedTable, code_table
from ..binning.level_scores import Scoring
from ..linear.trend import Trend, find_trend
from ..options import TreeOptions, total_whole_weight
from ..outcome import Outcome
from ..tuning.tree_size import choose_size
from .grower import Grower, Grown, shares


def fit_tree(
    frame: Frame,
    outcome: Outcome,
    options: TreeOptions,
    seed: int,
    threads: int,
    categorical: Collection[int] = (),
) -> Model:
    scoring: Scoring = "reliable" if options.is_tuned(len(outcome)) else "plain"
    table = code_table(frame, outcome, threads, categorical, most_values=None, scoring=scoring)
    return grow_single_tree(table, outcome, options, seed, threads)


def grow_single_tree(
    table: CodedTable, outcome: Outcome, options: TreeOptions, seed: int, threads: int
) -> Model:
    trend = find_trend(table, outcome, options, seed, threads)
    return grow_on_trend(table, trend.residuals if trend else outcome, trend, options, seed, threads)


def grow_on_trend(
    table: CodedTable, outcome: Outcome, trend: Trend | None, options: TreeOptions, seed: int, threads: int
) -> Model:
    settings = options.settings(table.schema, outcome, total_whole_weight(outcome))
    grower = Grower(table, outcome, stop_flag())
    price = options.price(outcome)
    tuned: dict[str, Any] = {}
    if options.is_tuned(len(outcome)):
        leaf, price = choose_size(grower, settings, price, seed, threads)
        settings = settings._replace(min_leaf=leaf)
        tuned = {"min_samples_leaf": leaf, "ccp_alpha": price * outcome.unit * outcome.unit}

    def grow(_: None) -> Grown:
        grower.seed(seed)
        grower.grow(settings, np.ones(len(outcome), np.uint32), outcome.weights)
        if price:
            grower.prune(price)
        tree, gains = grower.finish(outcome.weight_unit)
        return Grown(trend.with_slopes(grower, tree) if trend else tree, gains)

    # On a thread of its own, so that this one can take Ctrl-C.
    ((tree, gains),) = in_order(grow, [None], 1, stop=grower.stop)
    ensemble = replace(tree.alone(outcome.target.outputs), level_scores=table.level_scores)
    if trend:
        ensemble, gains = trend.add_to(ensemble), trend.shares
    return Model("tree", table.schema, outcome.target, ensemble, shares(gains), tuned=tuned)
