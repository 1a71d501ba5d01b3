"""Finishing a rule: the best cut points, as round as the data allows, and no idle condition."""

import math
from dataclasses import replace

import numpy as np

from ..model.condition import Condition
from .beam import LEAST_FILTERED
from .columns import Encoded
from .opening import Opening
from .rounding import cut_point

NOISE = 0.7
ROUNDING_LOSS = 0.005
"""A rounder cut may cost this much log-likelihood, and this share of the rule's gain."""
GENTLE_SLOPE = 0.2
MOST_MOVED = 0.2
"""It may also move this share of the rows, if each costs under `GENTLE_SLOPE` of what an average row gains.
At a sharp edge each costs all of that, so there the cut stays."""
LEAST_FOR_A_LEVEL = 0.05
"""Of a rule's rows. A level with fewer is not worth its mention."""
MAKES_A_DIFFERENCE = 2.0
"""Standard errors by which the rows that a condition turns away must differ from those that it keeps."""


def refine(conditions: list[Condition], table: Encoded, opening: Opening) -> list[Condition]:
    weights, mask = opening.weights(opening.signal), table.matches(conditions)
    conditions = [_without_rare_parts(each, table[each.column][mask]) for each in conditions]
    for rounding in (False, True):
        for place, condition in enumerate(conditions):
            if condition.column.kind != "category" and condition.low != math.inf:
                others = _replaced(conditions, place, [])
                rows = np.flatnonzero(table.matches(others) & opening.is_open)
                better = _best_range(
                    condition, table[condition.column][rows], weights[:, rows], opening, rounding
                )
                conditions = _replaced(conditions, place, [better])
        conditions = _without_idle(conditions, table, opening)
    return conditions


def _replaced(conditions: list[Condition], place: int, new: list[Condition]) -> list[Condition]:
    return [*conditions[:place], *new, *conditions[place + 1 :]]


def _best_range(
    condition: Condition, cells: np.ndarray, weights: np.ndarray, opening: Opening, rounding: bool
) -> Condition:
    is_missing = np.isnan(cells)
    values, places = np.unique(cells[~is_missing], return_inverse=True)
    bins = np.zeros(len(cells), np.intp)
    bins[~is_missing] = places + 1
    totals = np.array([np.bincount(bins, each) for each in (None, *weights)])
    below = totals.cumsum(axis=1) - totals[:, :1]  # below[:, i]: the rows with the i lowest values
    for side in ("low", "high"):
        if getattr(condition, side) is None or len(values) < 2:
            continue
        start = 0 if condition.low is None else np.searchsorted(values, condition.low, "right")
        stop = len(values) if condition.high is None else np.searchsorted(values, condition.high, "right")
        inside = below[:, [stop]] - below[:, 1:-1] if side == "low" else below[:, 1:-1] - below[:, [start]]
        inside = inside + totals[:, :1] * condition.missing
        scores = opening.score(inside)
        if scores.max() > 0:
            slack = _slack(inside, int(scores.argmax()), opening) if rounding else 0.0
            cut = cut_point(values, scores, condition.column, side == "low", slack)
            condition = replace(condition, low=cut) if side == "low" else replace(condition, high=cut)
    return condition


def _slack(totals: np.ndarray, best: int, opening: Opening) -> np.ndarray:
    """For each cut, how much less than the best it may score, if it is rounder."""
    rows, sums, _ = totals[:, best]
    moved = np.minimum(np.abs(totals[0] / rows - 1), MOST_MOVED)
    return NOISE + opening.gain.of(rows, sums, sums / rows) * (ROUNDING_LOSS + GENTLE_SLOPE * moved)


def _without_rare_parts(condition: Condition, cells: np.ndarray) -> Condition:
    """`cells` are those of the rule's rows."""
    column, least = condition.column, LEAST_FOR_A_LEVEL * len(cells)
    if column.kind != "category":
        return replace(condition, missing=bool(np.isnan(cells).sum() > least))
    counts = np.bincount(cells, minlength=column.unseen_code + 1)
    if column.unseen_code in condition.codes:
        return condition
    codes = frozenset(code for code in condition.codes if counts[code] > least)
    return replace(condition, codes=codes, missing=bool(counts[0] > least))


def _without_idle(conditions: list[Condition], table: Encoded, opening: Opening) -> list[Condition]:
    """Loosen the rule while any part of it barely filters, or turns away rows that are no different."""
    while True:
        mask, idle = table.matches(conditions), []
        own = opening.labels[mask & opening.is_open]
        for place, condition in enumerate(conditions):
            for looser in _loosenings(condition):
                simpler = _replaced(conditions, place, looser)
                extra = table.matches(simpler) & ~mask
                barely_filters = extra.sum() < LEAST_FILTERED * (extra | mask).sum()
                contrast = opening.gain.contrast(own, opening.labels[extra & opening.is_open])
                if simpler and (barely_filters or contrast < MAKES_A_DIFFERENCE):
                    idle.append((contrast, simpler))
        if not idle:
            return conditions
        conditions = min(idle, key=lambda entry: entry[0])[1]


def _loosenings(condition: Condition) -> list[list[Condition]]:
    """No condition at all, a range with one end less, and any value that is not missing."""
    has_one_end = (condition.low is None) != (condition.high is None)
    looser: list[list[Condition]] = [[]]
    if condition.low is not None and condition.high is not None:
        looser += [[replace(condition, low=None)], [replace(condition, high=None)]]
    elif has_one_end and condition.column.has_missing and not condition.missing:
        looser.append([Condition(condition.column)])
    return looser
