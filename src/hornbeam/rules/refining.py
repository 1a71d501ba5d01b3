"""Turning a tree's node into a rule: the best cut points, as round as the data allows, and no idle condition."""

import math
from dataclasses import replace

import numpy as np

from ..model.condition import Condition
from ..train.binning.coded_table import CodedTable
from .cover import Cover
from .rounding import cut_point

MOST_LEVELS = 5
NOISE = 3.0
"""Strengths are chi-squared values, so cut points within this much of the best fit the data as well."""
STRAY_ROWS = 2.5
ROUNDING_LOSS = 0.005
PRICE_OF_A_LEVEL = 4.0
PRICE_OF_A_CONDITION = 11.0
SHARE_FOR_A_CONDITION = 0.06
FEW_VALUES = 100
ALIKE = 3.3  # standard errors


class Refiner:
    def __init__(self, table: CodedTable, encoded: dict[str, np.ndarray], min_rows: int) -> None:
        self.table, self.encoded, self.min_rows = table, encoded, min_rows
        self.places = {name: place for place, name in enumerate(table.schema.names)}
        self._masks: dict[tuple[object, ...], np.ndarray] = {}

    def mask(self, conditions: list[Condition]) -> np.ndarray:
        mask = np.ones(self.table.codes.rows, bool)
        for each in conditions:
            key = (each.column.name, each.low, each.high, each.codes, each.missing)
            if key not in self._masks:
                self._masks[key] = each.matches(self.encoded[each.column.name])
            mask &= self._masks[key]
        return mask

    def refine(self, conditions: list[Condition], cover: Cover, sign: int) -> list[Condition]:
        """`sign` says whether the rule marks more of the signal or less."""
        for rounding in (False, True):
            for place in range(len(conditions)):
                rows = np.flatnonzero(self.mask(conditions[:place] + conditions[place + 1 :]))
                if conditions[place].column.kind == "category":
                    better = self._best_levels(conditions[place], rows, cover, sign)
                else:
                    better = self._best_range(conditions[place], rows, cover, sign, rounding)
                conditions = [*conditions[:place], better, *conditions[place + 1 :]]
            conditions = self._without_idle(conditions, cover, sign)
        return conditions

    def _without_idle(self, conditions: list[Condition], cover: Cover, sign: int) -> list[Condition]:
        while True:
            mask = self.mask(conditions)
            full = sign * cover.strength(mask)
            simpler = [
                [*conditions[:place], *looser, *conditions[place + 1 :]]
                for place, condition in enumerate(conditions)
                for looser in _loosenings(condition)
                if looser or len(conditions) > 1
            ]
            kept = [sign * cover.strength(self.mask(each)) for each in simpler]
            price = max(PRICE_OF_A_CONDITION, SHARE_FOR_A_CONDITION * full)
            idle = [
                place
                for place, each in enumerate(simpler)
                if full - kept[place] <= price or _admits_alike(mask, self.mask(each), cover, sign)
            ]
            if not idle:
                return conditions
            conditions = simpler[max(idle, key=kept.__getitem__)]

    def _allowed(self, totals: np.ndarray, cover: Cover, sign: int) -> np.ndarray:
        sizes = totals[..., 0]
        fits = (sizes >= self.min_rows) & (sizes <= self.table.codes.rows - self.min_rows)
        return np.where(fits, sign * cover.strengths(totals), -np.inf)

    def _best_levels(self, condition: Condition, rows: np.ndarray, cover: Cover, sign: int) -> Condition:
        """The best short list of levels to name, as those that are in or those that are out."""
        column = condition.column
        totals = cover.totals(self.encoded[column.name][rows].astype(np.intp), column.unseen_code, rows)
        seen = np.flatnonzero(totals[:, 0])
        everything = totals.sum(axis=0)
        excess, sizes = sign * totals[seen, 1], totals[seen, 0]
        best, best_strength = condition, -np.inf
        for key in (excess / (sizes + 10), excess / np.sqrt(sizes)):
            for negated in (False, True):
                order = seen[np.argsort(key if negated else -key, kind="stable")][:MOST_LEVELS]
                named = np.cumsum(totals[order], axis=0)
                inside = everything - named if negated else named
                strengths = self._allowed(inside, cover, sign) - PRICE_OF_A_LEVEL * np.arange(len(order))
                if len(order) and strengths.max() > best_strength + 1e-6:
                    codes = set(order[: strengths.argmax() + 1].tolist())
                    codes = set(range(column.unseen_code)) - codes if negated else codes
                    best = Condition(column, codes=frozenset(codes - {0}), missing=0 in codes).as_trained()
                    best_strength = strengths.max()
        return best

    def _best_range(
        self, condition: Condition, rows: np.ndarray, cover: Cover, sign: int, rounding: bool
    ) -> Condition:
        if condition.low == math.inf or (condition.low is None and condition.high is None):
            return condition
        place = self.places[condition.column.name]
        first, last = self.table.codes.first_value[place : place + 2]
        codes = self.table.by_column[place][rows].astype(np.intp)
        is_seen = np.bincount(codes, minlength=last - first) > 0
        is_seen[0] = True
        values = self.table.codes.highest[first:last][is_seen][1:]
        totals = cover.totals((np.cumsum(is_seen) - 1)[codes], len(values) + 1, rows)
        below = np.cumsum(totals, axis=0) - totals[0]  # below[i]: the rows with the i lowest values
        rounds = rounding and (last - first > FEW_VALUES or not condition.column.step)
        for side in ("low", "high"):
            if getattr(condition, side) is None or len(values) < 2:
                continue
            start = 0 if condition.low is None else np.searchsorted(values, condition.low, "right")
            stop = len(values) if condition.high is None else np.searchsorted(values, condition.high, "right")
            inside = below[stop] - below[1:-1] if side == "low" else below[1:-1] - below[start]
            strengths = self._allowed(inside + totals[0] * condition.missing, cover, sign)
            if strengths.max() > -np.inf:
                slack = _slack(strengths, inside, cover.is_class) if rounds else 0.0
                cut = cut_point(values, strengths, condition.column, side == "low", slack)
                condition = replace(condition, low=cut) if side == "low" else replace(condition, high=cut)
        return condition


def _slack(strengths: np.ndarray, totals: np.ndarray, is_class: bool) -> float:
    """How much strength a rounder cut may cost. At a sharp edge, the luck of a row or two moves the best cut."""
    size, excess = np.abs(totals[strengths.argmax(), :2])
    stray_share = STRAY_ROWS / max(excess if is_class else size, 25)
    return max(NOISE + strengths.max() * (ROUNDING_LOSS + stray_share), 0)


def _admits_alike(mask: np.ndarray, looser: np.ndarray, cover: Cover, sign: int) -> bool:
    """Whether a looser rule only adds rows like its own. The condition then just steps round another rule."""
    own, added = cover.signal[mask], cover.signal[looser & ~mask]
    if not len(own) or not len(added):
        return False
    tolerance = ALIKE * cover.signal[looser].std() * np.sqrt(1 / len(own) + 1 / len(added))
    return bool(sign * (own.mean() - added.mean()) <= tolerance)


def _loosenings(condition: Condition) -> list[list[Condition]]:
    """No condition at all, and the condition with one part less."""
    looser: list[list[Condition]] = [[]]
    if condition.low is not None and condition.high is not None:
        looser += [[replace(condition, low=None)], [replace(condition, high=None)]]
    admits_values = condition.codes or (condition.column.kind != "category" and condition.low != math.inf)
    if condition.missing and admits_values:
        only_missing = Condition(condition.column, low=math.inf, missing=True)
        looser += [[replace(condition, missing=False)], [only_missing]]
    return looser
