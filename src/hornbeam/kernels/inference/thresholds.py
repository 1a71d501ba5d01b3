"""Each column's thresholds as a complete search tree, where place i has its children at 2i and 2i + 1.

With thresholds as unsigned integers, a step of the search is two instructions: compare, and add with carry.
"""

import numpy as np

from ..runtime.intrinsics import as_bits, as_float, select
from ..runtime.jit import inline, kernel
from .walk import SET_START_BITS

ABOVE_ALL = np.uint64(2**64 - 1)
TOP_BIT = np.uint64(2**63)
SEARCHES = 8
"""How many advance in step, so that their waits overlap."""


@inline
def sortable(value: float) -> np.uint64:
    """An integer in the same order as the floats. Adding 0 joins the two zeros."""
    bits = as_bits(value + 0.0)
    return bits ^ select(bits >= TOP_BIT, ABOVE_ALL, TOP_BIT)


@kernel
def gather_thresholds(
    nodes: np.ndarray, tree_starts: np.ndarray, ends: np.ndarray, thresholds: np.ndarray, codes: np.ndarray
) -> None:
    """Put each column's thresholds from its place in `ends` on, and move that place. With no room, only count.

    `codes` gets how many codes each column's sets have room for.
    """
    for number in range(len(tree_starts) - 1):
        tree = nodes[tree_starts[number] : tree_starts[number + 1]]
        for index in range(len(tree)):
            node = tree[index]
            if node.is_set and node.child != index:
                words = np.int64(node.cut >> np.uint64(SET_START_BITS)) if node.missing_right else 1
                codes[node.feature] = max(codes[node.feature], 64 * words)
            elif node.child != index:
                if len(thresholds):
                    thresholds[ends[node.feature]] = sortable(as_float(node.cut))
                ends[node.feature] += 1


@kernel
def lay_out_searches(
    rising: np.ndarray, rising_starts: np.ndarray, searches: np.ndarray, search_starts: np.ndarray
) -> None:
    """Each column's room in `searches` is a power of two above its count of thresholds. Place 0 is unused."""
    for column in range(len(rising_starts) - 1):
        own = rising[rising_starts[column] : rising_starts[column + 1]]
        search = searches[search_starts[column] : search_starts[column + 1]]
        place, stride = 1, len(search)
        while stride > 1:
            for rank in range(stride // 2 - 1, len(search) - 1, stride):
                search[place], place = own[rank] if rank < len(own) else ABOVE_ALL, place + 1
            stride //= 2


@inline
def step_down(search: np.ndarray, place: np.uint64, sought: np.uint64) -> np.uint64:
    return place + place + np.uint64(search[place] < sought)


@inline
def rank_of(value: float, search: np.ndarray) -> int:
    """How many thresholds are below a value."""
    place, sought = np.uint64(1), sortable(value)
    while place < np.uint64(len(search)):
        place = step_down(search, place, sought)
    return np.int64(place) - len(search)


@inline
def rank_cells(cells: np.ndarray, search: np.ndarray, sought: np.ndarray, ranks: np.ndarray) -> None:
    """As `rank_of`, and negative for a missing cell. `ranks` has a whole number of SEARCHES."""
    for row in range(len(ranks)):
        sought[row] = sortable(cells[row])
    for group in range(len(ranks) // SEARCHES):
        row = group * SEARCHES
        a = b = c = d = e = f = g = h = np.uint64(1)
        remaining = len(search)
        while remaining > 1:
            a, b = step_down(search, a, sought[row]), step_down(search, b, sought[row + 1])
            c, d = step_down(search, c, sought[row + 2]), step_down(search, d, sought[row + 3])
            e, f = step_down(search, e, sought[row + 4]), step_down(search, f, sought[row + 5])
            g, h = step_down(search, g, sought[row + 6]), step_down(search, h, sought[row + 7])
            remaining >>= 1
        ranks[row], ranks[row + 1], ranks[row + 2], ranks[row + 3] = a, b, c, d
        ranks[row + 4], ranks[row + 5], ranks[row + 6], ranks[row + 7] = e, f, g, h
    for row in range(len(ranks)):
        ranks[row] = select(cells[row] == cells[row], ranks[row] - len(search), -1)
