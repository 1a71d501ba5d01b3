"""A single tree, and choosing its size by cross-validation."""

from collections.abc import Collection
from typing import Any

import numpy as np

from ..kernels.records import Settings
from ..model.ensemble import Ensemble, Tree
from ..model.fitted import Model
from ..scoring.predict import walk_block
from ..scoring.statistics import squared_errors
from ..tables.frames import Frame
from ..threads import in_order, stop_flag
from .coding import CodedTable, code_table
from .grower import Grower, Grown
from .linear import Trend, find_trend
from .options import TreeOptions, total_whole_weight
from .outcome import Outcome

FOLDS = 5
ENOUGH_HELD_OUT = 30_000
"""Folds beyond those that hold out this many rows would not change the choice."""
SMALLEST_PRICE = 0.25
"""In units of one row's share of the loss; a split of pure noise gains several."""


def fit_tree(
    frame: Frame,
    outcome: Outcome,
    options: TreeOptions,
    seed: int,
    threads: int,
    categorical: Collection[int] = (),
) -> Model:
    table = code_table(
        frame, outcome, threads, categorical, None, "reliable" if options.is_tuned(len(outcome)) else "plain"
    )
    return grow_single_tree(table, outcome, options, seed, threads)


def grow_single_tree(
    table: CodedTable, outcome: Outcome, options: TreeOptions, seed: int, threads: int
) -> Model:
    trend = (
        find_trend(table, outcome, options.monotonic_cst, seed, threads)
        if options.leaves == "linear"
        else None
    )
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

    ((tree, gains),) = in_order(grow, [None], 1, stop=grower.stop)
    ensemble = ensemble_of(tree, table, outcome)
    if trend:
        ensemble, gains = trend.add_to(ensemble), trend.shares
    return Model("tree", table.schema, outcome.target, ensemble, shares(gains), tuned=tuned)


def ensemble_of(tree: Tree, table: CodedTable, outcome: Outcome) -> Ensemble:
    return Ensemble(
        *tree,
        np.array([0, len(tree.nodes)]),
        np.zeros(outcome.target.outputs),
        level_scores=table.level_scores,
    )


def shares(gains: np.ndarray) -> np.ndarray:
    total = gains.sum()
    return gains / total if total > 0 else gains


def assign_folds(outcome: Outcome, folds: int, seed: int) -> np.ndarray:
    """Each row's fold, at random but with every class spread evenly."""
    order = np.random.default_rng(seed).permutation(len(outcome))
    if outcome.class_count:
        order = order[np.argsort(outcome.values[order].astype(np.uint16), kind="stable")]
    assigned = np.empty(len(outcome), np.uint8)
    assigned[order] = np.arange(len(outcome)) % folds
    return assigned


def choose_size(
    grower: Grower, settings: Settings, least_price: float, seed: int, threads: int
) -> tuple[int, float]:
    """The leaf size and pruning price of the smallest tree whose held-out loss is within noise of the best."""
    table, outcome = grower.table, grower.outcome
    rows = len(outcome)
    leaf_sizes = sorted({1, max(round(rows**0.25 / 1.5), 2), round(rows**0.5 / 2)})
    prices = np.append(
        0.0, SMALLEST_PRICE / rows * 2 ** np.arange(0, np.log2(rows / SMALLEST_PRICE) + 1, 0.7)
    )
    assigned = assign_folds(outcome, FOLDS, seed)
    budget = max(min(ENOUGH_HELD_OUT, 2**23 // outcome.target.outputs), 1)
    folds = range(min(FOLDS, -(-budget * FOLDS // rows)))
    held_out = [np.flatnonzero(assigned == fold) for fold in folds]
    held_out = [part[:: -(-len(part) // budget)] for part in held_out]
    blocks = [table.decode(part) for part in held_out]

    def try_prices(job: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, float]:
        leaf, fold = job
        grower.seed(seed)
        grower.grow(
            settings._replace(min_leaf=leaf, exact=False),
            (assigned != fold).astype(np.uint32),
            outcome.weights,
        )
        errors = np.empty((len(prices), len(blocks[fold])), np.float32)
        sizes = np.zeros(len(prices))
        for step, price in enumerate(prices):
            grower.prune(max(price * grower.root_loss, least_price))
            sizes[step] = grower.size
            if step and sizes[step] == sizes[step - 1]:
                errors[step] = errors[step - 1]
                continue
            predicted = np.zeros((len(blocks[fold]), outcome.target.outputs))
            walk_block(ensemble_of(grower.finish().tree, table, outcome), blocks[fold], predicted)
            errors[step] = squared_errors(
                predicted if outcome.class_count > 2 else predicted[:, 0] / outcome.unit,
                outcome.values[held_out[fold]],
            ) / (grower.root_loss or 1.0)
        return errors, sizes, grower.root_loss

    jobs = [(leaf, fold) for leaf in leaf_sizes for fold in folds]
    results = list(in_order(try_prices, jobs, threads, "Choosing the tree's size", grower.stop))
    by_leaf = [results[start : start + len(folds)] for start in range(0, len(jobs), len(folds))]
    errors = np.vstack(
        [np.hstack([result[0] * result[2] / (results[0][2] or 1.0) for result in group]) for group in by_leaf]
    )
    sizes = np.concatenate([sum(result[1] for result in group) for group in by_leaf])
    if outcome.weights is not None:
        errors *= outcome.weights[np.concatenate(held_out)]
    excess = errors - errors[errors.mean(axis=1, dtype=np.float64).argmin()]
    within_noise = excess.mean(axis=1, dtype=np.float64) <= 0.5 * excess.std(axis=1) / np.sqrt(
        excess.shape[1]
    )
    leaf, step = divmod(int(np.where(within_noise, sizes, np.inf).argmin()), len(prices))
    return leaf_sizes[leaf], max(
        float(prices[step] * np.mean([result[2] for result in results])), least_price
    )
