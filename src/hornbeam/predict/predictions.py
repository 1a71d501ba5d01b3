"""Predictions and leaf numbers for an encoded matrix."""

import math

import numpy as np

from ..kernels.inference.walk import walk_trees
from ..model.ensemble import Ensemble, Link
from ..model.fitted import Model
from ..model.schema import Target
from ..support.threads import in_order
from .sweep import sweeper_for

STEPS_WORTH_A_THREAD = 20_000
SMALL_TREE_BLOCK_ROWS = 6000
LARGE_TREE_BLOCK_ROWS = 24_000
MOST_BLOCK_CELLS = 2**20
FEWEST_BLOCK_ROWS = 64
LOWEST_LOG_ODDS = -700  # below this, exp overflows
NOTHING_SKIPPED = np.empty((0, 0), np.uint8)
NO_LEAVES = np.empty((0, 0), np.int64)


def scored_block(level_scores: dict[int, np.ndarray], matrix: np.ndarray) -> np.ndarray:
    """Rows as the kernels read them: contiguous, writable float64, with wide categories as scores."""
    if not level_scores:
        return np.require(matrix, np.float64, ["C", "W", "A", "E"])
    block = np.array(matrix, np.float64, order="C")
    for column, scores in level_scores.items():
        block[:, column] = scores[block[:, column].astype(np.intp)]
    return block


def walk_block(
    ensemble: Ensemble,
    block: np.ndarray,
    sums: np.ndarray,
    leaves: np.ndarray = NO_LEAVES,
    skipped: np.ndarray = NOTHING_SKIPPED,
) -> None:
    walk_trees(
        ensemble.nodes,
        ensemble.tree_starts,
        ensemble.entry_starts,
        ensemble.outputs,
        ensemble.values,
        ensemble.has_sets,
        block.reshape(-1),
        skipped,
        np.empty((4, len(block)), np.uint32),
        sums,
        leaves,
    )


def row_blocks(ensemble: Ensemble, rows: int, columns: int, threads: int) -> list[slice]:
    """Small trees want their rows to stay in the cache; large ones want many rows for each visit."""
    nodes_per_tree = len(ensemble.nodes) // len(ensemble)
    size = min(max(nodes_per_tree // 8, SMALL_TREE_BLOCK_ROWS), LARGE_TREE_BLOCK_ROWS)
    size = min(size, max(MOST_BLOCK_CELLS // columns, FEWEST_BLOCK_ROWS))
    if rows * len(ensemble) < STEPS_WORTH_A_THREAD:
        threads = 1
    count = math.ceil(rows / (size * threads)) * threads
    size = math.ceil(rows / (8 * max(count, 1))) * 8  # whole bytes of a bit mask
    return [slice(start, min(start + size, rows)) for start in range(0, rows, max(size, 1))]


def predict_raw(ensemble: Ensemble, matrix: np.ndarray, threads: int) -> np.ndarray:
    """(rows, outputs), before the link."""
    sums = np.zeros((len(matrix), len(ensemble.base)))
    sweeper = sweeper_for(ensemble, len(matrix))

    def work(rows: slice) -> None:
        block = scored_block(ensemble.level_scores, matrix[rows])
        if sweeper:
            sums[rows] = sweeper.add_up(block, len(ensemble.base)).T
        else:
            walk_block(ensemble, block, sums[rows])

    list(in_order(work, row_blocks(ensemble, len(matrix), matrix.shape[1], threads), threads, "Predicting"))
    if ensemble.averaged:
        sums /= len(ensemble)
    sums += ensemble.base
    return along_slopes(ensemble, sums, matrix)


def slope_offsets(ensemble: Ensemble, matrix: np.ndarray) -> np.ndarray:
    """Each slope column less its centre. A missing or infinite cell sits at the centre."""
    return np.nan_to_num(
        matrix[:, ensemble.slope_columns] - np.array(ensemble.centres), posinf=0.0, neginf=0.0
    )


def along_slopes(ensemble: Ensemble, sums: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Turn the intercepts and slopes of linear leaves into values."""
    if not ensemble.slope_columns:
        return sums
    return sums[:, :1] + np.einsum("ij,ij->i", sums[:, 1:], slope_offsets(ensemble, matrix))[:, None]


def apply_link(link: Link, raw: np.ndarray) -> np.ndarray:
    if link == "logistic":
        return 1 / (1 + np.exp(-np.maximum(raw, LOWEST_LOG_ODDS)))
    if link == "softmax":
        shares = np.exp(raw - raw.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)
    if link == "sorted":
        return np.sort(raw, axis=1)  # keeps quantiles from crossing, and never adds to their loss
    return np.exp(raw) if link == "exp" else raw


def tree_outputs(ensemble: Ensemble, matrix: np.ndarray) -> np.ndarray:
    """(trees, rows, outputs): what each tree says on its own."""
    block = scored_block(ensemble.level_scores, matrix)
    sums = np.zeros((len(ensemble), len(matrix), len(ensemble.base)))
    for number, own in enumerate(sums):
        tree = ensemble.tree(number)
        walk_block(tree.alone(len(ensemble.base)), block, own)
    return np.array([along_slopes(ensemble, own + ensemble.base, matrix) for own in sums])


def find_leaves(ensemble: Ensemble, matrix: np.ndarray, threads: int) -> np.ndarray:
    """(rows, trees): the node where each row ends in each tree."""
    leaves = np.empty((len(matrix), len(ensemble)), np.int64)

    def work(rows: slice) -> None:
        block = scored_block(ensemble.level_scores, matrix[rows])
        walk_block(ensemble, block, np.empty((len(block), 0)), leaves[rows])

    list(in_order(work, row_blocks(ensemble, len(matrix), matrix.shape[1], threads), threads))
    return leaves


def as_outcome(target: Target, linked: np.ndarray) -> np.ndarray:
    """(rows, classes) probabilities for a classifier, else (rows,) values or (rows, quantiles)."""
    if not target.classes:
        return linked if target.quantiles else linked[:, 0]
    if len(target.classes) > 2:
        return linked
    second = np.minimum(np.maximum(linked, 0.0), 1.0)
    return np.concatenate([1 - second, second][: len(target.classes)], axis=1)


def predict_outcome(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    raw = predict_raw(model.ensemble, matrix, threads)
    return as_outcome(model.target, apply_link(model.ensemble.link, raw))


def predict_point(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    """As `predict_outcome`, with the middle one of several quantiles."""
    outcome = predict_outcome(model, matrix, threads)
    return outcome[:, model.target.middle] if model.target.quantiles else outcome
