"""The levels of wide categories as the kernels see them, and the way back to a model's sets."""

from collections.abc import Mapping

import numpy as np

from ...kernels.split.records import NOT_WIDE, WideLevels
from ...kernels.split.wide_sets import spell_sets
from ...model.ensemble import NO_SETS, place_sets, wide_splits
from ...model.schema import Schema
from ..tuning.constants import FEWEST_LEVEL_ROWS, MOST_LEVEL_BINS


def common_levels(codes: np.ndarray) -> np.ndarray:
    """The codes that get a bin of their own, rising."""
    counts = np.bincount(codes.astype(np.intp))
    common = np.flatnonzero(counts >= FEWEST_LEVEL_ROWS)
    return np.sort(common[np.argsort(-counts[common], kind="stable")[: MOST_LEVEL_BINS - 1]])


def bin_levels(
    schema: Schema, common: Mapping[int, np.ndarray], levels: Mapping[int, np.ndarray], rows: int
) -> WideLevels:
    """`levels` has each wide category's codes, and `common` those of them that get a bin."""
    number = np.full(len(schema.features), NOT_WIDE)
    number[list(common)] = np.arange(len(common))
    bins = np.empty((len(common), rows), np.uint16)
    codes = [np.append(schema.columns[place].unseen_code, own) for place, own in common.items()]
    for place, own, cells in zip(common, codes, bins, strict=True):
        bin_of = np.zeros(own[0] + 1, np.uint16)
        bin_of[own] = np.arange(len(own))
        bin_of.take(levels[place], out=cells)
    return WideLevels(
        number=number,
        bins=bins.reshape(-1),
        first_bin=np.cumsum([0, *map(len, codes)]),
        codes=np.concatenate([np.empty(0, np.int64), *codes]),
        words=np.array([schema.columns[place].set_words for place in common], np.int64),
    )


def finish_sets(nodes: np.ndarray, levels: WideLevels, bin_sets: np.ndarray) -> np.ndarray:
    """The sets of codes for nodes that point into `bin_sets`. The nodes are pointed at them instead."""
    if not len(levels.words):
        return NO_SETS
    wide = wide_splits(nodes)
    numbers = levels.number[nodes["feature"][wide]]
    sets = np.empty(levels.words[numbers].sum(), np.uint64)
    spell_sets(levels, numbers, nodes["cut"][wide], bin_sets, sets)
    place_sets(nodes, levels.words[numbers])
    return sets
