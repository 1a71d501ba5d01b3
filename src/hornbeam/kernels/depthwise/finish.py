"""From a grown tree, in codes, to a finished one in the user's units."""

import numpy as np

from ..runtime.jit import kernel
from ..split.nodes import write_leaf, write_split
from ..split.records import LEAF, Codes
from .records import Sample, half_of
from .scratch import Scratch
from .summary import summarise_classes, summarise_values


@kernel
def finish_tree(
    grown: np.ndarray,
    table: Codes,
    sample: Sample,
    scratch: Scratch,
    multiclass: bool,
    units: tuple[float, float],
    nodes: np.ndarray,
    stats: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    gains: np.ndarray,
) -> int:
    """Write the nodes, their statistics, each column's gain and the leaves' entries; return how many entries.

    `units` are the factors that undo the scaling of the target and of the weights.
    """
    # Splits and leaves alternate at random, so each kind gets a loop of its own.
    splits, leaves, entries = 0, 0, 0
    for index in range(len(grown)):
        node, stat = grown[index], stats[index]
        stat.rows, stat.weight = node.rows, node.weight * units[1]
        stat.impurity, stat.entries = node.impurity * units[0] * units[0], 0
        scratch.heap[np.uint64(splits)], scratch.stack[np.uint64(leaves)] = index, index
        splits = splits + np.int64(node.child != LEAF)
        leaves = leaves + np.int64(node.child == LEAF)
    for index in scratch.heap[:splits]:
        node = grown[index]
        write_split(nodes[index], node, grown[node.child + 1].weight > grown[node.child].weight, table)
        gains[node.feature] += node.gain
    for index in scratch.stack[:leaves]:
        node, stat = grown[index], stats[index]
        write_leaf(nodes[index], index)
        stat.entries = node.classes if multiclass else 1
        if not multiclass:
            outputs[entries], values[entries] = 0, min(max(node.mean, node.lower), node.upper) * units[0]
        elif node.classes == 1:
            outputs[entries], values[entries] = np.int64(node.mean), 1.0
        else:
            own = half_of(sample, np.int64(node.depth), np.int64(node.start))
            summarise_values(own, np.int64(node.rows), True, scratch)
            summarise_classes(own, np.int64(node.rows), scratch)
            for slot in range(node.classes):
                outputs[entries + slot] = scratch.class_at[slot]
                values[entries + slot] = min(scratch.class_totals[slot] / node.weight, 1.0)
        entries += stat.entries
    return entries


@kernel
def prune_tree(grown: np.ndarray, price: float, sample: Sample, worth: np.ndarray, places: np.ndarray) -> int:
    """Cost-complexity pruning: keep the branches that gain more than `price` for each leaf they add.

    The surviving nodes move to the front of `grown`. Return how many.
    """
    for index in range(len(grown) - 1, -1, -1):
        node = grown[index]
        worth[index], places[index] = 0.0, LEAF
        if node.child != LEAF:
            worth[index] = max(node.gain - price + worth[node.child] + worth[node.child + 1], 0.0)
            continue
        # With each leaf's rows in both halves, a new leaf at any depth finds all of its own.
        own = half_of(sample, np.int64(node.depth), np.int64(node.start))
        other = half_of(sample, node.depth + 1, np.int64(node.start))
        for i in range(node.rows):
            other.rows[i], other.weights[i], other.targets[i] = own.rows[i], own.weights[i], own.targets[i]
    places[0], kept = 0, 0
    for index in range(len(grown)):
        if places[index] == LEAF:
            continue
        node = grown[index]
        if worth[index] > 0:
            places[node.child], places[node.child + 1] = 0, 0
        else:
            node.child = LEAF
        grown[kept], places[index] = node, kept
        kept += 1
    for index in range(kept):
        if grown[index].child != LEAF:
            grown[index].child = places[grown[index].child]
    return kept
