"""The best split of a node, from its histogram."""

from typing import Any, NamedTuple

import numpy as np

from ..runtime.arrays import aligned_empty
from ..runtime.intrinsics import lowest_bit
from ..runtime.jit import inline, kernel
from ..runtime.random import random_below, random_bits
from ..runtime.vectors import LANES
from ..split.cut import Cuts, best_cut, new_cuts
from ..split.records import LEAF, MISSING, Codes, WideLevels
from ..split.wide_sets import (
    LevelSums,
    bin_count,
    chance_gain,
    has_enough_rows,
    is_wide,
    new_level_sums,
    record_set,
)
from .records import (
    FIRST_LEVEL,
    HEAVIEST_HESSIAN,
    HESSIAN,
    ROW_COUNT,
    SEARCHING,
    Bundles,
    Growth,
    Objective,
    Plan,
)
from .scores import LEAST_HESSIAN, PackedHistogram, criterion_of, hessian_of
from .sparse import list_stored
from .wide import dispersion, list_buckets

CODES = 256


class Search(NamedTuple):
    """One searcher's working memory."""

    merged: np.ndarray  # int64: one histogram, summed over shards
    column: np.ndarray  # int64: one column's share of it, by code
    running: np.ndarray  # int64
    cuts: Cuts
    levels: LevelSums
    random: np.ndarray  # uint64 (1,)


def new_search(cells: int, levels: WideLevels) -> Search:
    return Search(
        merged=aligned_empty(cells, np.int64),
        column=aligned_empty(CODES, np.int64),
        running=aligned_empty(CODES + LANES, np.int64),
        cuts=new_cuts(CODES),
        levels=new_level_sums(levels),
        random=aligned_empty(1, np.uint64),
    )


@inline
def list_codes(histogram: np.ndarray, feature: int, bundles: Bundles, search: Search) -> int:
    """List a column's occupied codes in `search.cuts.order`, and put their sums in `search.column`. Return how many."""
    cells = histogram[bundles.bundle[feature] * bundles.pitch :][: bundles.sizes[bundles.bundle[feature]]]
    stride = bundles.stride[feature]
    radix = bundles.radix[feature]
    first_code = bundles.first_code[feature]
    if radix < len(cells):
        for digit in range(radix):
            total = 0
            for start in range(digit * stride, len(cells), radix * stride):
                for cell in cells[start : start + stride]:
                    total += cell
            search.running[digit] = total
        cells = search.running
    count = np.uint64(0)
    for digit in range(radix):
        code = np.uint64(digit + first_code)
        search.cuts.order[count], search.column[code] = code, cells[digit]
        count += np.uint64(cells[digit] != 0)
    return np.int64(count)


@inline
def keep_one_cut(count: int, search: Search) -> int:
    """Merge the listed values on each side of a random cut into the two codes next to it. Return the new count."""
    order, sums = search.cuts.order, search.column
    first = np.int64(order[0] == MISSING)
    if count - first <= 2:
        return count
    last_left = first + np.int64(random_below(search.random, count - first - 1))
    below, above = order[last_left], order[last_left + 1]
    left, right = 0, 0
    for code in range(order[first], above):
        left, sums[code] = left + sums[code], 0
    for code in range(above, order[count - 1] + 1):
        right += sums[code]
    order[first], order[first + 1], sums[below], sums[above] = below, above, left, right
    return first + 2


@inline
def left_sum(node: Any, is_set: bool, last_code: int, sums: np.ndarray) -> int:
    left, levels = 0, node.left_levels
    if is_set:
        while levels:
            left, levels = left + sums[lowest_bit(levels)], levels & (levels - np.uint64(1))
        return left
    for own in sums[np.int64(node.missing_side >= 0) : min(node.cut, last_code) + 1]:
        left += own
    return left


@inline
def may_interact(plan: Plan, index: int, growth: Growth, feature: int) -> bool:
    """Whether one set holds the feature and all those above the node."""
    shared = np.uint64(plan.interactions.shape[1] == 0)
    for word in range(plan.interactions.shape[1]):
        shared |= plan.interactions[index, word] & growth.interactions[feature, word]
    return shared != 0


@inline
def count_open(plan: Plan, index: int, growth: Growth) -> int:
    if not plan.interactions.shape[1]:
        return len(growth.features)
    count = 0
    for feature in growth.features:
        count += np.int64(may_interact(plan, index, growth, feature))
    return count


@inline
def search_node(
    plan: Plan,
    index: int,
    histogram: np.ndarray,
    table: Codes,
    bundles: Bundles,
    objective: Objective,
    growth: Growth,
    scales: np.ndarray,
    search: Search,
) -> None:
    """Record the best split of one of the plan's nodes, and its left child's packed sum."""
    node, totals, rest = (
        plan.nodes[index],
        plan.totals[index],
        histogram[bundles.count * bundles.pitch :],
    )
    column = PackedHistogram(
        search.column,
        search.running,
        totals[0],
        objective,
        growth.l2 * scales[HESSIAN],
        growth.level_smoothing * scales[HESSIAN],
        growth.min_leaf,
        LEAST_HESSIAN * scales[HESSIAN],
        max(scales[HEAVIEST_HESSIAN], 1.0),
    )
    node.gain, node.feature = growth.min_gain, LEAF
    for_numbers, remaining = criterion_of(node, column, scales, 0.0), count_open(plan, index, growth)
    wanted = -(-growth.max_features * remaining // len(growth.features))
    for place in range(len(growth.features)):
        feature = growth.features[place]
        if not may_interact(plan, index, growth, feature):
            continue
        remaining -= 1
        if wanted <= remaining and np.int64(random_below(search.random, remaining + 1)) >= wanted:
            continue
        wanted -= 1
        is_set, wide = table.is_set[feature], is_wide(table, feature)
        if len(bundles.zero_code):
            cells = rest[table.first_value[feature] : table.first_value[feature + 1]]
            count = list_stored(cells, bundles.zero_code[feature], column, search.cuts.order)
            placed, price = 0, 0.0
        elif not wide:
            count = list_codes(histogram, feature, bundles, search)
            placed, price = max(count - 2, 0), growth.narrow_set_price  # two levels leave no choice
        elif has_enough_rows(table, feature, rest[ROW_COUNT]):
            first = FIRST_LEVEL + table.levels.first_bin[table.levels.number[feature]]
            levels = rest[first : first + bin_count(table, feature)]
            count, placed = list_buckets(levels, column, search.levels, search.cuts.order)
            price = growth.wide_set_price
        else:
            continue
        criterion = for_numbers
        if is_set or wide:
            chance = chance_gain(placed, price, dispersion(rest, column))
            criterion = criterion_of(node, column, scales, chance)
        elif growth.random_cuts and count > 2:
            count = keep_one_cut(count, search)
        direction = np.int64(growth.monotone[feature])
        if count > 1 and best_cut(column, count, np.int64(is_set), direction, criterion, node, search.cuts):
            node.feature = feature
            totals[1] = left_sum(node, is_set, search.cuts.order[count - 1], search.column)
            if wide:
                weight, start = hessian_of(totals[0], objective), index * (len(plan.sets) // len(plan.nodes))
                record_set(node, search.levels, bin_count(table, feature), weight, plan.sets, start)


@kernel
def search_nodes(
    plan: Plan,
    first: int,
    step: int,
    histograms: np.ndarray,
    table: Codes,
    bundles: Bundles,
    objective: Objective,
    growth: Growth,
    scales: np.ndarray,
    tree_number: int,
    search: Search,
) -> None:
    """Search every `step`th of the plan's next nodes. `histograms` is (shards, slots, cells)."""
    for place in range(first, plan.counts[SEARCHING], step):
        index = plan.searching[place]
        histogram = histograms[0, plan.slots[index]]
        for shard in range(1, len(histograms)):
            other = histograms[shard, plan.slots[index]]
            for cell in range(len(other)):
                search.merged[cell] = histogram[cell] + other[cell]
            histogram = search.merged
        if index == 0:
            plan.totals[0, 0] = 0
            for cell in histogram[: bundles.pitch]:
                plan.totals[0, 0] += cell
        search.random[0] = (tree_number << 32) + index + objective.seed * 0x2545F491
        search.random[0] = random_bits(search.random)
        search_node(plan, index, histogram, table, bundles, objective, growth, scales, search)
