"""Shrinking a node toward its parent, and trying that on out-of-bag rows."""

import numpy as np

from ..runtime.jit import kernel
from ..runtime.vectors import add_to, load, splat, store
from .walk import goes_right


@kernel
def shrink_downward(
    nodes: np.ndarray, stats: np.ndarray, strength: float, means: np.ndarray, shrunk: np.ndarray
) -> None:
    """Hierarchical shrinkage: each step from a parent of n rows is scaled by n / (n + strength)."""
    for output in range(means.shape[1]):
        shrunk[0, output] = means[0, output]
    for index in range(len(nodes)):
        left = np.int64(nodes[index].child)
        if left == index:
            continue
        trust = stats[index].rows / (stats[index].rows + strength)
        for child in range(left, left + 2):
            for output in range(means.shape[1]):
                step = means[child, output] - means[index, output]
                shrunk[child, output] = shrunk[index, output] + trust * step


@kernel
def try_regularisers(
    nodes: np.ndarray,
    stats: np.ndarray,
    sets: np.ndarray,
    means: np.ndarray,
    matrix: np.ndarray,
    rows: np.ndarray,
    cutoffs: np.ndarray,
    strengths: np.ndarray,
    running: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add one tree's predictions for `rows` under every cut-off and shrinkage, in one walk each.

    A cut-off stops the walk at the first node with fewer rows; they are in descending order. The four
    `strengths` share a vector. `sums` is (rows, cut-offs, outputs, 4) and `squares` (rows, cut-offs, 4).
    """
    width = means.shape[1]
    for i in range(len(rows)):
        row, at, reached = rows[i], 0, 0
        for output in range(width):
            store(running, output, splat(means[0, output]))
        while True:
            node, size = nodes[at], np.float64(stats[at].rows)
            while reached < len(cutoffs) and (size < cutoffs[reached] or node.child == at):
                cell, square = row * len(cutoffs) + reached, splat(0.0)
                for output in range(width):
                    value = load(running, output)
                    add_to(sums, cell * width + output, value)
                    square = square + value * value
                add_to(squares, cell, square)
                reached += 1
            if reached == len(cutoffs):
                break
            child = np.int64(node.child) + np.int64(goes_right(node, matrix[row, node.feature], sets))
            trust = splat(size) / (splat(size) + load(strengths, 0))
            for output in range(width):
                step = splat(means[child, output] - means[at, output])
                add_to(running, output, trust * step)
            at = child
