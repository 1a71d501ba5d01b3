"""From a wide category of a node to an ordered bucket for each of its rows."""

from typing import Any

import numpy as np

from ..runtime.intrinsics import select
from ..runtime.jit import inline
from ..runtime.random import random_unit
from ..runtime.vectors import lane, splat, store
from ..split.gain import BITS_PER_NAT
from ..split.records import Codes
from ..split.wide_sets import bin_count, bucket_levels, chance_gain, first_cell, has_enough_rows, word_count
from .records import SUM, Settings
from .scratch import Scratch

POWER_ITERATIONS = 2


@inline
def add_by_level(bins: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for level in range(len(sums)):
        sums[level] = 0.0
    for i in range(len(bins)):
        sums[bins[i]] += values[i]


@inline
def signal_along(direction: np.ndarray, node: Any, scratch: Scratch) -> None:
    """Fill `scratch.signal`, for a direction in the space of classes."""
    length, mean = 1e-300, 0.0
    for slot in range(len(direction)):
        length += direction[slot] * direction[slot]
        mean += direction[slot] * scratch.class_totals[slot] / node.weight
    scale = 1 / np.sqrt(length)
    for i in range(node.rows):
        scratch.signal[i] = scratch.weights[i] * (direction[scratch.slots[i]] - mean) * scale


@inline
def signal_of_classes(bins: np.ndarray, means: np.ndarray, node: Any, scratch: Scratch) -> None:
    """Start from a random direction, and turn toward the one along which the levels' class shares differ most."""
    direction, weights = scratch.direction[: node.classes], scratch.levels.weights
    for slot in range(len(direction)):
        direction[slot] = random_unit(scratch.random) - 0.5
    for turn in range(POWER_ITERATIONS + 1):
        signal_along(direction, node, scratch)
        if turn == POWER_ITERATIONS:
            return
        add_by_level(bins, scratch.signal, means)
        for level in range(len(means)):
            means[level] = select(weights[level] > 0, means[level] / weights[level], 0.0)
        for slot in range(len(direction)):
            direction[slot] = 0.0
        for i in range(len(bins)):
            direction[scratch.slots[i]] += scratch.weights[i] * means[bins[i]]


@inline
def dispersion(node: Any, settings: Settings, scratch: Scratch) -> float:
    """What a random split gains along `scratch.signal`. Uneven weights, such as a bootstrap's, raise it."""
    squares, variance = 0.0, 1e-300
    for i in range(node.rows):
        square = scratch.signal[i] * scratch.signal[i]
        squares += square
        if settings.entropy:
            variance += square / scratch.weights[i]
    if settings.entropy:
        return squares / variance * BITS_PER_NAT / 2
    return squares / node.weight * (2.0 if node.classes == 2 else 1.0)


@inline
def can_try_set(table: Codes, feature: int, rows: int, scratch: Scratch) -> bool:
    has_room = scratch.set_words[0] + word_count(table, feature) <= len(scratch.sets)
    return has_room and has_enough_rows(table, feature, rows)


@inline
def gather_buckets(
    table: Codes,
    feature: int,
    members: np.ndarray,
    node: Any,
    total: Any,
    settings: Settings,
    scratch: Scratch,
    codes: np.ndarray,
) -> tuple[int, float]:
    """Put each row's bucket in `codes`. Return how many levels were placed, and what a set of them must pay."""
    rows, count, sums = np.int64(node.rows), bin_count(table, feature), scratch.levels
    cells, bins = table.levels.bins[first_cell(table, feature) :], codes[:rows]
    for i in range(rows):
        bins[i] = cells[members[i]]
    add_by_level(bins, scratch.weights, sums.weights[:count])
    sums.weights[0] = 0.0
    if node.classes > 2:
        signal_of_classes(bins, sums.moments[:count], node, scratch)
    else:
        mean = lane(total, SUM) / node.weight
        for i in range(rows):
            scratch.signal[i] = scratch.moments[i] - mean * scratch.weights[i]
    add_by_level(bins, scratch.signal, sums.moments[:count])
    placed = bucket_levels(sums, count, 0.0, settings.level_smoothing)
    for i in range(rows):
        codes[i] = sums.buckets[bins[i]]
    store(codes[rows:], 0, splat(codes[0]))
    choices = placed + max(node.classes - 2, 0)  # the direction was chosen too
    return placed, chance_gain(choices, settings.wide_set_price, dispersion(node, settings, scratch))
