"""Pulling leaves toward their ancestors, or toward the base rates."""

from dataclasses import replace

import numpy as np

from ...kernels.inference.node_values import node_values
from ...kernels.inference.shrinkage import shrink_downward
from ...model.ensemble import Tree
from ...model.fitted import Model
from ..outcome import Outcome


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


def never_certain(model: Model, outcome: Outcome, doubt: float) -> Model:
    """If any leaf rules a class out, give the base rates a `doubt` share of every probability."""
    ensemble = model.ensemble
    classes, entries = outcome.class_count, ensemble.stats["entries"]
    if classes < 2:
        return model
    has_every_class = entries[entries > 0].min() == outcome.target.outputs
    if has_every_class and 0 < ensemble.values.min() <= ensemble.values.max() < 1:
        return model
    rates = np.bincount(outcome.values.astype(np.intp), outcome.weights, classes)
    base = doubt * (rates[1:] if classes == 2 else rates) / rates.sum()
    ensemble = replace(ensemble, values=ensemble.values * (1 - doubt), base=base)
    return replace(model, ensemble=ensemble, tuned=model.tuned | {"doubt": doubt})
