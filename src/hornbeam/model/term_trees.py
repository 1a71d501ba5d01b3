"""Each term as a tree for each output, so that whatever predicts with trees or exports them serves here too."""

import math
from collections.abc import Sequence

import numpy as np

from .ensemble import NODE, STAT, Ensemble, EnsembleBuilder, Tree
from .terms import Axis, Term

LEAST_SHARE = 1e-15
"""Of a term's weight, for a cell that no training row has: a tree's nodes may not be empty."""


def ensemble_of(terms: Sequence[Term], base: np.ndarray) -> Ensemble:
    """A tree halves its entries, as a binary search does."""
    trees = EnsembleBuilder(len(terms) * len(base))
    for term in terms:
        nodes, stats, leaves = _layout(term)
        for output, values in enumerate(term.values.T):
            trees.add(Tree(nodes, stats, np.full(len(leaves), output, np.uint16), values[leaves]))
    return trees.build(base, averaged=False)


def _split(axis: Axis, first_right: int) -> tuple[int, bool, bool]:
    """The cut, `missing_right` and `is_set` of a node that sends the entries from this one on to the right."""
    if axis.of_level:
        entries = enumerate((axis.missing, *axis.of_level))
        return sum(1 << code for code, entry in entries if entry >= first_right), False, True
    return _bits((*axis.cuts, math.inf)[first_right - 1]), axis.missing >= first_right, False


def _bits(threshold: float) -> int:
    return int(np.float64(threshold).view(np.uint64))


def _layout(term: Term) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """A tree's nodes and their statistics, and the cell of each leaf."""
    cells = len(term.values)
    inner = cells // term.axes[0].size  # the cells in each of the first axis's entries
    splits = [[_split(axis, entry) for entry in range(1, axis.size)] for axis in term.axes]
    spans, nodes, leaves, no_cut = [(0, cells)], [], [], _bits(math.inf)
    for node, (first, last) in enumerate(spans):
        if last - first == 1:
            nodes.append((no_cut, node, 0, False, False))
            leaves.append(first)
            continue
        place, stride = (0, inner) if last - first > inner else (1, 1)
        middle = first + (last - first) // stride // 2 * stride
        cut, missing_right, is_set = splits[place][(middle % inner if place else middle // inner) - 1]
        nodes.append((cut, len(spans), term.axes[place].feature, missing_right, is_set))
        spans += [(first, middle), (middle, last)]
    stats, sizes = np.zeros(len(spans), STAT), np.diff(spans)[:, 0]
    weights = np.append(np.maximum(term.weights, LEAST_SHARE * term.weights.sum()), 0)
    stats["weight"] = np.add.reduceat(weights, np.ravel(spans))[::2]
    stats["rows"] = np.maximum(np.add.reduceat(np.append(term.rows, 0), np.ravel(spans))[::2], 1)
    stats["entries"] = sizes == 1
    return np.array(nodes, NODE), stats, leaves
