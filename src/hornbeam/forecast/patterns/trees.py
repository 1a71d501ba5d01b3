"""Boosted trees for what the factors miss, such as a weekend's own hours or heat and cold alike."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...model.fitted import Model
from ...model.schema import SECONDS_PER_DAY
from ...support.threads import in_order, thread_count
from ...train.boosting.options import BoostingOptions
from ...train.rows import sample_rows
from ..drivers import CYCLE, HOLIDAYS, LEVEL, YEARLY, Cause
from ..engine import fit_trees, predict_trees
from .factors import Factors
from .history import TINY, History


class Effort(NamedTuple):
    folds: int
    rounds: int


FULL, TRIAL = Effort(folds=3, rounds=60), Effort(folds=2, rounds=20)
DISTANCE = 9.0
"""Rounds x learning rate."""
MOST_ROWS, FEWEST_ROWS = 60_000, 60
DEPTH, LEAF = 7, 10
OLDEST_WEIGHT = 0.25
TIME, LATEST_SHARE = 1, 0.1
"""The place of the period among the columns, and the share of the rows that it does not tell apart."""
FOLD_DAYS = 3


def tree_columns(history: History, factors: Factors) -> list[tuple[Cause, np.ndarray]]:
    """Each column, with the cause that it stands for."""
    dates, moments, calendar = history.dates, history.moments, history.panel.calendar
    columns = [(CYCLE, factors.cycle), (LEVEL, history.periods)]
    if calendar.is_within_month:
        if calendar.step_seconds < SECONDS_PER_DAY:
            columns.append((CYCLE, dates.time_of_day[moments]))
        columns += [
            (CYCLE, dates.weekday[moments]),
            (YEARLY, dates.day_of_month[moments]),
            (YEARLY, dates.share_of_year[moments]),
            (YEARLY, factors.dates),
        ]
    if history.holidays:
        columns += [(HOLIDAYS, factors.holidays), (HOLIDAYS, dates.days_after_holiday[moments])]
    columns.append((LEVEL, history.each(np.log(history.scales))))
    for cause, column in history.inputs:
        columns.append((cause, column))
        # Against its recent past, as a price cut is; and that past itself, as a spell of heat is.
        memory = max(history.cycles[0] / 4 if len(history.cycles) > 1 else 2, 1)
        recent = history.runs.behind(column, memory) / history.runs.behind(np.ones(len(column)), memory)
        columns += [(cause, recent.round(6)), (cause, (column - recent).round(6))]
    return columns


def _folds(history: History, count: int) -> np.ndarray:
    """Neighbours are alike, so they share a fold: a few days, or a few steps."""
    week = history.panel.calendar.week
    return history.periods // max(round(week * FOLD_DAYS / 7), 2) % count


@dataclass(frozen=True)
class Correction:
    """Each model leaves out one fold, so that the fit to the past is no better than a forecast will be."""

    models: list[Model]
    trust: float
    last_period: int  # that any of them saw

    @classmethod
    def fit(cls, history: History, factors: Factors, effort: Effort) -> tuple["Correction", np.ndarray]:
        """The correction, and its factor at each place."""
        rows = np.flatnonzero(history.known)
        rows, last_period = rows[sample_rows(len(rows), MOST_ROWS)], int(history.periods[rows].max())
        folds = _folds(history, effort.folds)[rows]
        parts = [rows[folds != fold] for fold in range(effort.folds)]
        if len(rows) < FEWEST_ROWS or not all(factors.values[part].any() for part in parts):
            return cls([], 0.0, last_period), np.ones(len(history.periods))
        matrix, fitted = _matrix(history, factors), factors.level * factors.product
        # The trees may not single out the very latest rows: all the future would inherit their luck.
        matrix[:, TIME] = matrix[:, TIME].clip(max=np.quantile(matrix[rows, TIME], 1 - LATEST_SHARE))
        remoteness = (1 - history.runs.ages / history.each(history.cutoffs - history.runs.starts + 1)).clip(0)
        # Between Poisson's weights and those of squared error, since a miss costs most where values are high.
        weights = fitted**1.5 * factors.precision * OLDEST_WEIGHT**remoteness
        ratios = factors.values / fitted
        options = BoostingOptions(
            loss="poisson",
            n_estimators=effort.rounds,
            learning_rate=DISTANCE / effort.rounds,
            max_depth=DEPTH,
            min_samples_leaf=LEAF,
            l2_regularization=5.0,
            max_features=0.7,
            max_bins=127,
        )

        def grow(fold: int) -> Model:
            part = parts[fold]
            return fit_trees(matrix[part], ratios[part], options, 1, weights[part], seed=fold)

        models = list(in_order(grow, range(effort.folds), thread_count()))
        moves = cls(models, 1.0, last_period)._moves(history, matrix)
        weighted = (weights * moves)[rows]
        trust = float(np.clip(weighted @ (ratios[rows] - 1) / (weighted @ moves[rows] + TINY), 0, 1))
        return cls(models if trust else [], trust, last_period), 1 + trust * moves

    def apply(self, history: History, factors: Factors) -> np.ndarray:
        if not self.trust:
            return np.ones(len(history.periods))
        return 1 + self.trust * self._moves(history, _matrix(history, factors))

    def of_new_rows(self, matrix: np.ndarray) -> np.ndarray:
        moves = sum((predict_trees(model, matrix) - 1 for model in self.models), np.zeros(len(matrix)))
        return 1 + self.trust * moves / max(len(self.models), 1)

    def _moves(self, history: History, matrix: np.ndarray) -> np.ndarray:
        folds, is_new, sums = (
            _folds(history, len(self.models)),
            history.periods > self.last_period,
            np.zeros(len(matrix)),
        )
        for fold, model in enumerate(self.models):
            rows = np.flatnonzero(is_new | (folds == fold))
            sums[rows] += predict_trees(model, matrix[rows])
        return sums / np.where(is_new, len(self.models), 1) - 1


def _matrix(history: History, factors: Factors) -> np.ndarray:
    return np.column_stack([column for _, column in tree_columns(history, factors)])
