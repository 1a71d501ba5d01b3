"""The value of every node of a tree, not only of its leaves."""

import numpy as np

from ..kernels.shrinkage import average_upward
from ..model.ensemble import Tree


def node_values(tree: Tree, outputs: int) -> np.ndarray:
    """(nodes, outputs): the weighted mean of the leaves under each node."""
    means = np.zeros((len(tree.nodes), outputs))
    average_upward(tree.nodes, tree.stats, tree.outputs, tree.values, means)
    return means
