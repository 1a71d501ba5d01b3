"""Predictions and leaf numbers for an encoded matrix."""

import math
from collections.abc import Callable

import numpy as np

from ..kernels.inference.walk import new_walk_scratch, walk_trees
from ..model.ensemble import Ensemble
from ..model.fitted import Model
from ..model.schema import Schema
from ..support.threads import in_order
from .sweep import sweeper_for

STEPS_WORTH_A_THREAD = 20_000
SMALL_TREE_BLOCK_ROWS = 6000
LARGE_TREE_BLOCK_ROWS = 24_000
MOST_BLOCK_CELLS = 2**20
FEWEST_BLOCK_ROWS = 64
NOTHING_SKIPPED = np.empty((0, 0), np.uint8)
NO_LEAVES = np.empty((0, 0), np.int64)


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
        ensemble.sets,
        ensemble.has_sets,
        block.reshape(-1),
        skipped,
        new_walk_scratch(len(block)),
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


def block_sums(ensemble: Ensemble, block: np.ndarray) -> np.ndarray:
    """(rows, outputs): the leaves reached, added up. A block has a cell for each feature."""
    if sweeper := sweeper_for(ensemble, len(block)):
        return sweeper.add_up(block, len(ensemble.base)).T
    sums = np.zeros((len(block), len(ensemble.base)))
    walk_block(ensemble, block, sums)
    return sums


def block_leaves(ensemble: Ensemble, block: np.ndarray) -> np.ndarray:
    """(rows, trees): the node where each row ends in each tree."""
    leaves = np.empty((len(block), len(ensemble)), np.int64)
    walk_block(ensemble, block, np.empty((len(block), 0)), leaves)
    return leaves


def _by_block(
    work: Callable[[Ensemble, np.ndarray], np.ndarray],
    ensemble: Ensemble,
    schema: Schema,
    matrix: np.ndarray,
    results: np.ndarray,
    threads: int,
) -> np.ndarray:
    def fill(rows: slice) -> None:
        results[rows] = work(ensemble, schema.with_derived(matrix[rows]))

    list(
        in_order(
            fill, row_blocks(ensemble, len(matrix), len(schema.features), threads), threads, "Predicting"
        )
    )
    return results


def predict_sums(ensemble: Ensemble, schema: Schema, matrix: np.ndarray, threads: int) -> np.ndarray:
    sums = _by_block(
        block_sums, ensemble, schema, matrix, np.empty((len(matrix), len(ensemble.base))), threads
    )
    if ensemble.averaged:
        sums /= len(ensemble)
    sums += ensemble.base
    return sums


def predict_scores(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    """(rows, outputs), before the link."""
    return model.slopes.apply(predict_sums(model.ensemble, model.schema, matrix, threads), matrix)


def predict_outcome(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    return model.outputs.outcome(predict_scores(model, matrix, threads))


def predict_point(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    """As `predict_outcome`, with the middle one of several quantiles."""
    return model.outputs.point(predict_outcome(model, matrix, threads))


def tree_outputs(model: Model, matrix: np.ndarray) -> np.ndarray:
    """(trees, rows, outputs): what each tree says on its own."""
    ensemble, block = model.ensemble, model.schema.with_derived(matrix)
    trees = (ensemble.tree(number).alone(len(ensemble.base)) for number in range(len(ensemble)))
    return np.array([model.slopes.apply(block_sums(tree, block) + ensemble.base, matrix) for tree in trees])


def find_leaves(model: Model, matrix: np.ndarray, threads: int) -> np.ndarray:
    leaves = np.empty((len(matrix), len(model.ensemble)), np.int64)
    return _by_block(block_leaves, model.ensemble, model.schema, matrix, leaves, threads)
