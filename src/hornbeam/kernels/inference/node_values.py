"""The value of every node of a tree, not only of its leaves."""

from typing import Any

import numpy as np

from ..runtime.jit import kernel


def node_values(tree: Any, outputs: int) -> np.ndarray:
    """(nodes, outputs): the weighted mean of the leaves under each node."""
    means = np.zeros((len(tree.nodes), outputs))
    average_upward(tree.nodes, tree.stats, tree.outputs, tree.values, means)
    return means


@kernel
def average_upward(
    nodes: np.ndarray, stats: np.ndarray, outputs: np.ndarray, values: np.ndarray, means: np.ndarray
) -> None:
    """Fill zeroed `means` (nodes, outputs) with the weighted mean of the leaves under each node of a tree."""
    entry = len(values)
    for index in range(len(nodes) - 1, -1, -1):
        left = np.int64(nodes[index].child)
        if left == index:
            for _ in range(stats[index].entries):
                entry -= 1
                means[index, outputs[entry]] += values[entry]
            continue
        share = stats[left].weight / (stats[left].weight + stats[left + 1].weight)
        for output in range(means.shape[1]):
            means[index, output] = share * means[left, output] + (1 - share) * means[left + 1, output]
