"""Growing one whole tree in one call."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import read_shared
from ..runtime.jit import inline, kernel
from ..runtime.vectors import splat
from ..split.gather import gather_padded, swap_padding
from ..split.nodes import start_node
from ..split.partition import mark_sides, move_rows
from ..split.records import Codes
from ..split.wide_sets import is_wide, mark_levels
from .records import Sample, Settings, half_of
from .scratch import Scratch
from .search import find_split
from .summary import summarise


@inline
def push_best(heap: np.ndarray, size: int, index: int, nodes: np.ndarray) -> None:
    place = size
    while place and nodes[heap[(place - 1) >> 1]].gain < nodes[index].gain:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place] = index


@inline
def pop_best(heap: np.ndarray, size: int, nodes: np.ndarray) -> int:
    best, place = np.int64(heap[0]), 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and nodes[heap[child + 1]].gain > nodes[heap[child]].gain:
            child += 1
        heap[place] = heap[child]
        place = child
    if place < size - 1:
        push_best(heap, place, np.int64(heap[size - 1]), nodes)
    return best


@inline
def separate_bounds(left: Any, right: Any, direction: int, rows: Sample) -> None:
    """Keep each side of a monotone split to its own side of the midpoint of their means."""
    middle = 0.0
    for first, last in ((0, np.int64(left.rows)), (np.int64(left.rows), np.int64(left.rows + right.rows))):
        weight, moment = 0.0, 0.0
        for i in range(first, last):
            weight += rows.weights[i]
            moment += rows.weights[i] * rows.targets[i]
        middle += moment / weight / 2
    middle = min(max(middle, left.lower), left.upper)
    if direction > 0:
        left.upper, right.lower = middle, middle
    else:
        left.lower, right.upper = middle, middle


@kernel
def grow_tree(
    table: Codes,
    settings: Settings,
    sample: Sample,
    size: int,
    bounds: tuple[float, float],
    scratch: Scratch,
    nodes: np.ndarray,
    stop: np.ndarray,
) -> int:
    """Grow a tree on the first `size` rows of `sample` into `nodes`, and return how many it made.

    Children follow their parent. `bounds` hold for the root's value.
    Setting `stop[0]` from another thread abandons the tree.
    """
    return grow(table, settings, False, sample, size, bounds, scratch, nodes, stop)


@kernel
def grow_extra_tree(
    table: Codes,
    settings: Settings,
    sample: Sample,
    size: int,
    bounds: tuple[float, float],
    scratch: Scratch,
    nodes: np.ndarray,
    stop: np.ndarray,
) -> int:
    """The same with random cuts. It is compiled apart, since its code would slow the other's loops."""
    return grow(table, settings, True, sample, size, bounds, scratch, nodes, stop)


@inline
def grow(
    table: Codes,
    settings: Settings,
    random_cuts: bool,
    sample: Sample,
    size: int,
    bounds: tuple[float, float],
    scratch: Scratch,
    nodes: np.ndarray,
    stop: np.ndarray,
) -> int:
    for feature in range(table.columns):
        scratch.features[feature] = feature
        scratch.constant_in[feature, 0], scratch.constant_in[feature, 1] = 0, 0
    start_node(nodes[0], 0, size, 0, bounds[0], bounds[1])
    scratch.stack[0], scratch.set_words[0] = 0, 0
    count, unsearched, unsplit = 1, 1, 0
    while not read_shared(stop, 0):
        if unsearched:
            unsearched -= 1
            index = np.int64(scratch.stack[unsearched])
            node = nodes[index]
            own = half_of(sample, np.int64(node.depth), np.int64(node.start))
            total, extent = summarise(node, own, settings, scratch)
            too_small = node.rows < max(settings.min_split, 2 * settings.min_leaf)
            if too_small or node.depth >= settings.max_depth or extent.moment == 0:
                continue
            neighbours = swap_padding(own.rows, np.int64(node.rows), splat(own.rows[0]))
            first_code = find_split(
                node, own.rows, total, extent, table, settings, random_cuts, scratch, stop
            )
            swap_padding(own.rows, np.int64(node.rows), neighbours)
            if node.gain < settings.min_gain * nodes[0].weight:
                continue
            if settings.max_leaves:
                push_best(scratch.heap, unsplit, index, nodes)
                unsplit += 1
                continue
        elif unsplit and count < 2 * settings.max_leaves - 1:
            node = nodes[pop_best(scratch.heap, unsplit, nodes)]
            unsplit -= 1
            own = half_of(sample, np.int64(node.depth), np.int64(node.start))
            first_code = 0
            gather_padded(table, np.int64(node.feature), own.rows, np.int64(node.rows), scratch.codes)
        else:
            break

        start = np.int64(node.start)
        rows = np.int64(node.rows)
        depth = node.depth + 1
        codes = scratch.codes[first_code:]
        if is_wide(table, np.int64(node.feature)):
            right_rows = mark_levels(node, table, scratch.sets, own.rows[:rows], codes)
        else:
            right_rows, node.cut, node.above = mark_sides(node, table.is_set[node.feature], codes, rows)
        left_rows = rows - right_rows
        moved = half_of(sample, depth, start)
        carried = ((own.weights, moved.weights), (own.targets, moved.targets))
        move_rows(codes, rows, left_rows, own.rows, moved.rows, carried)
        node.child = count
        start_node(nodes[count], start, left_rows, depth, node.lower, node.upper)
        start_node(nodes[count + 1], start + left_rows, right_rows, depth, node.lower, node.upper)
        if settings.monotone[node.feature]:
            separate_bounds(nodes[count], nodes[count + 1], np.int64(settings.monotone[node.feature]), moved)
        scratch.stack[unsearched], scratch.stack[unsearched + 1] = count + 1, count
        unsearched += 2
        count += 2
    return count
