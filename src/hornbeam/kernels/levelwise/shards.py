"""A shard's part in growing a tree: moving its rows, and adding them up."""

import numpy as np

from ..runtime.intrinsics import select
from ..runtime.jit import inline, kernel
from ..split.gather import gather_padded
from ..split.partition import first_place, mark_sides, move_rows
from ..split.records import LEAF
from ..split.wide_sets import is_wide, mark_levels
from .bundled import fill_bundles
from .records import APPLYING, NODES, Bundles, Growth, Objective, Plan, Shard
from .sparse import fill_stored, gather_stored
from .wide import fill_levels


@inline
def fill_histogram(
    members: np.ndarray,
    shard: Shard,
    packed: np.ndarray,
    bundles: Bundles,
    objective: Objective,
    histogram: np.ndarray,
) -> None:
    fill_bundles(members, shard.bundled, packed, bundles.count, bundles.pitch, histogram)
    rest = histogram[bundles.count * bundles.pitch :]
    if len(bundles.zero_code):
        fill_stored(members, shard.stored.row_starts, shard.stored.cells, packed, rest)
    elif len(rest):
        fill_levels(members, shard.table, packed, objective, rest)


@inline
def add_steps(members: np.ndarray, sides: np.ndarray, steps: np.ndarray, scores: np.ndarray) -> None:
    for i in range(len(members)):
        scores[members[i]] += steps[sides[i]]


@kernel
def advance_shard(
    shard: Shard,
    bundles: Bundles,
    objective: Objective,
    growth: Growth,
    plan: Plan,
    output: int,
    spans: np.ndarray,
    histograms: np.ndarray,
) -> None:
    """Apply the plan's next splits and leaves, and fill the histograms that it will search next.

    `spans` (nodes, 2) holds where each node's rows start in this shard, and how many there are.
    """
    packed = shard.packed[output]
    scores = shard.scores[output]
    if plan.counts[NODES] == 1 and plan.counts[APPLYING] == 0:
        for row in range(len(packed)):
            shard.members[row] = row
        spans[0, 0], spans[0, 1] = 0, len(packed)
        fill_histogram(shard.members[: len(packed)], shard, packed, bundles, objective, histograms[0])
    for index in plan.applying[: plan.counts[APPLYING]]:
        node = plan.nodes[index]
        start = spans[index, 0]
        rows = spans[index, 1]
        own = shard.members[first_place(shard.members, np.int64(node.depth), start) :]
        if node.child == LEAF:
            for row in own[:rows]:
                scores[row] += node.mean * growth.learning_rate
            continue
        left, right = np.int64(node.child), node.child + 1
        left_rows = 0
        if is_wide(shard.table, np.int64(node.feature)):
            left_rows = rows - mark_levels(node, shard.table, plan.sets, own[:rows], shard.codes)
        elif rows:
            feature = np.int64(node.feature)
            if len(bundles.zero_code):
                gather_stored(shard.stored, feature, bundles.zero_code[feature], own[:rows], shard.codes)
            else:
                gather_padded(shard.table, feature, own, rows, shard.codes)
            left_rows = rows - mark_sides(node, shard.table.is_set[node.feature], shard.codes, rows)[0]
        spans[left, 0] = start
        spans[left, 1] = left_rows
        spans[right, 0] = start + left_rows
        spans[right, 1] = rows - left_rows
        if node.depth + 1 == growth.max_depth:  # leaves need their steps, not their rows in order
            steps = shard.block[0]
            for side in range(2):
                steps[side] = plan.nodes[left + side].mean * growth.learning_rate
            add_steps(own[:rows], shard.codes, steps, scores)
            continue
        moved = shard.members[first_place(shard.members, node.depth + 1, start) :]
        move_rows(shard.codes, rows, left_rows, own, moved, None)
        # Only the smaller child is added up. The left one has its parent's slot.
        is_left_smaller = 2 * left_rows < rows
        first = select(is_left_smaller, 0, left_rows)
        last = select(is_left_smaller, left_rows, rows)
        on_left = histograms[plan.slots[left]]
        on_right = histograms[plan.slots[right]]
        fill_histogram(moved[first:last], shard, packed, bundles, objective, on_right)
        if is_left_smaller:
            for cell in range(len(on_left)):
                on_left[cell], on_right[cell] = on_right[cell], on_left[cell] - on_right[cell]
        else:
            for cell in range(len(on_left)):
                on_left[cell] -= on_right[cell]
