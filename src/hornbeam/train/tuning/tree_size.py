"""Choosing a single tree's size by cross-validation."""

from typing import NamedTuple

import numpy as np

from ...kernels.depthwise.records import Settings
from ...metrics.statistics import squared_errors
from ...support.threads import in_order
from ..rows import FOLDS, tuning_splits
from ..trees.grower import Grower, predict_tree
from .constants import EAGER_SET_PRICE, ENOUGH_HELD_OUT, SMALLEST_PRICE, WITHIN_NOISE

MOST_HELD_OUT_CELLS = 2**23


class Pruning(NamedTuple):
    """One fold's tree, at each price."""

    errors: np.ndarray  # (prices, held-out rows), as shares of the root's loss
    sizes: np.ndarray  # (prices,)
    root_loss: float


def choose_size(
    grower: Grower, settings: Settings, least_price: float, seed: int, threads: int
) -> tuple[Settings, float]:
    """The settings and pruning price of the smallest tree whose held-out loss is within noise of the best."""
    outcome, rows = grower.outcome, len(grower.outcome)
    leaf_sizes = sorted({1, max(round(rows**0.25 / 1.5), 2), round(rows**0.5 / 2)})
    set_prices = [settings.wide_set_price] + [EAGER_SET_PRICE] * bool(grower.table.levels)
    candidates = [
        settings._replace(min_leaf=leaf, wide_set_price=set_price)
        for set_price in set_prices
        for leaf in leaf_sizes
    ]
    doublings = np.arange(0, np.log2(rows / SMALLEST_PRICE) + 1, 0.7)
    prices = np.append(0.0, SMALLEST_PRICE / rows * 2**doublings)
    budget = max(min(ENOUGH_HELD_OUT, MOST_HELD_OUT_CELLS // outcome.target.outputs), 1)
    splits = tuning_splits(outcome, FOLDS, seed, most=-(-budget * FOLDS // rows))
    held_out = [split.testing[:: -(-len(split.testing) // budget)] for split in splits]
    blocks = [grower.table.decode(part) for part in held_out]
    folds = len(held_out)

    def try_prices(job: tuple[Settings, int]) -> Pruning:
        candidate, fold = job
        counts = np.zeros(rows, np.uint32)
        counts[splits[fold].training] = 1
        grower.seed(seed)
        grower.grow(candidate._replace(exact=False), counts, outcome.weights)
        return _prune_in_steps(grower, prices, least_price, blocks[fold], outcome.values[held_out[fold]])

    jobs = [(candidate, fold) for candidate in candidates for fold in range(folds)]
    prunings = list(in_order(try_prices, jobs, threads, "Choosing the tree's size", grower.stop))
    by_candidate = [prunings[start : start + folds] for start in range(0, len(jobs), folds)]
    unit = prunings[0].root_loss or 1.0
    errors = np.vstack(
        [np.hstack([each.errors * each.root_loss / unit for each in group]) for group in by_candidate]
    )
    sizes = np.concatenate([sum(each.sizes for each in group) for group in by_candidate])
    if outcome.weights is not None:
        errors *= outcome.weights[np.concatenate(held_out)]
    chosen, step = divmod(_smallest_within_noise(errors, sizes), len(prices))
    price = float(prices[step] * np.mean([each.root_loss for each in prunings]))
    return candidates[chosen], max(price, least_price)


def _prune_in_steps(
    grower: Grower, prices: np.ndarray, least_price: float, block: np.ndarray, actual: np.ndarray
) -> Pruning:
    outcome = grower.outcome
    errors = np.empty((len(prices), len(block)), np.float32)
    sizes = np.zeros(len(prices))
    for step, price in enumerate(prices):
        grower.prune(max(price * grower.root_loss, least_price))
        sizes[step] = grower.size
        if step and sizes[step] == sizes[step - 1]:
            errors[step] = errors[step - 1]
            continue
        predicted = predict_tree(grower.finish().tree, block, outcome.target.outputs)
        if outcome.class_count <= 2:
            predicted = predicted[:, 0] / outcome.unit
        errors[step] = squared_errors(predicted, actual) / (grower.root_loss or 1.0)
    return Pruning(errors, sizes, grower.root_loss)


def _smallest_within_noise(errors: np.ndarray, sizes: np.ndarray) -> int:
    """`errors` is (trees, held-out rows)."""
    excess = errors - errors[errors.mean(axis=1, dtype=np.float64).argmin()]
    noise = WITHIN_NOISE * excess.std(axis=1) / np.sqrt(excess.shape[1])
    is_close = excess.mean(axis=1, dtype=np.float64) <= noise
    return int(np.where(is_close, sizes, np.inf).argmin())
