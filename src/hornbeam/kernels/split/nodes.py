"""Starting a node, and writing a grown one in the user's units."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import as_bits
from ..runtime.jit import inline
from .records import LEAF, MISSING, Codes
from .short_threshold import threshold_between
from .wide_sets import is_wide


@inline
def start_node(node: Any, start: int, rows: int, depth: int, lower: float, upper: float) -> None:
    node.start, node.rows, node.depth, node.child = start, rows, depth, LEAF
    node.lower, node.upper = lower, upper


@inline
def write_split(node: Any, grown: Any, right_is_larger: bool, table: Codes) -> None:
    """What training never saw at this node, missing cells or a level, follows the larger child."""
    node.child, node.feature, node.is_set = grown.child, grown.feature, table.is_set[grown.feature]
    node.missing_right = False
    if is_wide(table, np.int64(grown.feature)):  # its set is still one of bins
        node.is_set, node.missing_right, node.cut = True, True, grown.right_levels
        return
    if node.is_set:
        node.cut = ~grown.left_levels if right_is_larger else grown.right_levels
        return
    node.missing_right = grown.missing_side + np.int64(right_is_larger) > 0
    first = table.first_value[grown.feature]
    threshold = np.inf
    if grown.above != MISSING:
        low = table.highest[first + grown.cut]
        high = table.lowest[first + grown.above]
        threshold = threshold_between(low, high, grown.drawn)
    node.cut = as_bits(threshold)


@inline
def write_leaf(node: Any, index: int) -> None:
    # A leaf leads to itself, so a walk needs no test at each step.
    node.child, node.feature, node.is_set, node.missing_right = index, 0, False, False
    node.cut = as_bits(np.inf)
