"""Pulling a tree's leaves toward their ancestors."""

import numpy as np

from ...kernels.inference.node_values import node_values
from ...kernels.inference.shrinkage import shrink_downward
from ...model.ensemble import Tree


def shrink(tree: Tree, outputs: int, strength: float) -> Tree:
    means = node_values(tree, outputs)
    shrunk = np.empty_like(means)
    shrink_downward(tree.nodes, tree.stats, strength, means, shrunk)
    is_leaf = tree.stats["entries"] > 0
    tree.stats["entries"] = is_leaf * outputs
    values = shrunk.compress(is_leaf, axis=0)
    return tree._replace(
        outputs=np.tile(np.arange(outputs, dtype=np.uint16), len(values)), values=values.reshape(-1)
    )
