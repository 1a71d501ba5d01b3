"""Choosing the columns of a trend, by trials on a sample.

A trend that the trees must then undo does harm. Where a plane, or two, is all there is, it is taken whole.
Elsewhere only time or a column that dominates is, and only if a trial forest does not suffer.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...model.outputs import offsets_from
from ...support.threads import in_order, stop_flag
from ..binning.coded_table import CodedTable
from ..options import TreeOptions
from ..outcome import Outcome
from ..rows import assign_folds, sample_rows
from ..trees.grower import Grower, predict_tree
from .least_squares import finite_means, regress, select_forward

TRIAL_ROWS = 4000
TRIAL_TREES = 6
MOST_TREND_COLUMNS = 24
MOST_CANDIDATES = 200
HARMLESS = 1.005
NEARLY_ALL = 1.15
DOMINANT = 0.3
"""A column dominates if its line leaves no more than this share of the variance."""
CLEAR_BEND = 28
"""What a bend must explain, in units of the variance that it leaves."""


class TrendChoice(NamedTuple):
    candidates: list[int]  # the columns that can have a slope, the most important first
    trending: list[int]
    bend: float | None  # the value of the first trending column beyond which the trend is fitted
    gains: np.ndarray  # for each of the table's columns
    loss: float


def choose_trend(
    table: CodedTable, outcome: Outcome, time_columns: Collection[str], seed: int, threads: int
) -> TrendChoice | None:
    """`time_columns` name the numbers that the caller takes for times."""
    candidates = [place for place in range(len(table.schema.columns)) if _can_slope(table, place)]
    if not candidates:
        return None
    rows = sample_rows(len(outcome), TRIAL_ROWS, seed)
    sample = outcome.take(rows)
    trial = _Trial(table.take(rows), sample, threads)
    plain_loss, gains = trial.loss(sample.values)
    candidates = sorted(candidates, key=lambda place: -gains[place])[:MOST_CANDIDATES]
    values = trial.block[:, candidates]
    offsets = offsets_from(finite_means(values), values)
    ranked = select_forward(offsets, sample, MOST_TREND_COLUMNS)
    clocks = [place for place in ranked if _is_clock(table, candidates[place], time_columns)]

    proposals = dict.fromkeys(tuple(places) for places in (ranked, clocks[:1], ranked[:1]) if places)
    for places in proposals:
        own = offsets[:, list(places)]
        line = regress(own, sample)
        rest = sample.values - line[0] - own @ line[1:]
        line_loss = rest.var()
        is_single = len(places) == 1
        must_dominate = is_single and places[0] not in clocks and len(ranked) > 1
        if must_dominate and line_loss > DOMINANT * sample.values.var():
            continue
        trended_loss = trial.loss(rest)[0]
        loss = min(trended_loss, plain_loss)
        bend = _last_bend(own, values[:, places[0]], rest, trended_loss)
        is_plane = line_loss <= loss + 1e-20
        is_harmless = min(trended_loss, line_loss / NEARLY_ALL**2) <= plain_loss * HARMLESS
        if bend is not None or is_plane or (is_single and is_harmless):
            return TrendChoice(candidates, [candidates[place] for place in places], bend, gains, loss)
    return TrendChoice(candidates, trending=[], bend=None, gains=gains, loss=plain_loss)


def _distinct_and_span(table: CodedTable, place: int) -> tuple[int, float]:
    column, first_value = table.schema.columns[place], table.codes.first_value
    return first_value[place + 1] - first_value[place] - 1, (column.high or 0) - (column.low or 0)


def _can_slope(table: CodedTable, place: int) -> bool:
    distinct, span = _distinct_and_span(table, place)
    return table.schema.columns[place].kind != "category" and distinct > 2 and 1e-100 < span < 1e100


def _is_clock(table: CodedTable, place: int, time_columns: Collection[str]) -> bool:
    column = table.schema.columns[place]
    distinct, span = _distinct_and_span(table, place)
    is_counter = bool(column.step) and distinct > max(60, 0.9 * min(span, 65_000))
    return column.kind == "date" or column.name in time_columns or is_counter


def _last_bend(offsets: np.ndarray, along: np.ndarray, rest: np.ndarray, forest_loss: float) -> float | None:
    """Where the first column's slope changes, if two straight pieces are nearly all there is.

    The trend is then fitted beyond the bend, so that predictions continue the last slope.
    """
    order = np.argsort(along)[: np.count_nonzero(np.isfinite(along))]
    rows = len(order)
    least = max(rows // 10, 2 * offsets.shape[1] + 10)
    if rows < 2 * least + 2 or not np.isfinite(along[order]).all():
        return None
    x, y = offsets[order, 0] / offsets[:, 0].std(), rest[order]
    running = np.cumsum([np.ones(rows), x, y, x * x, x * y], axis=1)
    before = running[:, least - 1 : -least]
    explained = np.zeros(rows - 2 * least + 1)
    for n, sx, sy, sxx, sxy in (before, running[:, -1:] - before):
        explained += sy**2 / n + (sxy - sx * sy / n) ** 2 / np.maximum(sxx - sx**2 / n, 1e-6 * n)
    explained *= np.diff(x)[least - 1 : rows - least] > 0
    left_over = (y @ y - explained.max()) / rows
    bend = along[order[least - 1 + explained.argmax()]]
    is_clear = explained.max() > max(CLEAR_BEND * left_over, 1e-18)
    is_nearly_all = left_over <= NEARLY_ALL * forest_loss + 1e-12 * (y @ y)
    if is_clear and is_nearly_all and len(np.unique(along[along > bend])) > 3:
        return float(bend)
    return None


class _Trial:
    """A small forest, scored on the rows that each of its trees did not see."""

    def __init__(self, table: CodedTable, outcome: Outcome, threads: int) -> None:
        self.table = table
        self.outcome = outcome
        self.threads = threads
        self.block = table.decode(slice(None))

    def loss(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        outcome = replace(self.outcome, values=values, unit=1.0)
        options = TreeOptions(min_samples_leaf=min(len(values) // 40 + 1, 3))
        whole_weight = len(values) if outcome.weights is None else None
        settings = options.settings(self.table.schema, outcome, whole_weight)
        two_thirds = -(-2 * settings.max_features // 3)
        settings = settings._replace(exact=False, shuffle=True, max_features=two_thirds)
        grower = Grower(self.table, outcome, stop_flag())
        folds = assign_folds(replace(outcome, times=None), 2, seed=1)

        def predict(number: int) -> tuple[np.ndarray, np.ndarray]:
            unseen = folds == number % 2
            grower.seed(number)
            grower.grow(settings, (~unseen).astype(np.uint32), outcome.weights)
            tree, gains = grower.finish()
            return predict_tree(tree, self.block, outputs=1)[:, 0] * unseen, gains

        trees = in_order(predict, range(TRIAL_TREES), self.threads, stop=grower.stop)
        predictions, gains = zip(*trees, strict=True)
        predicted = np.sum(predictions, axis=0) * 2 / TRIAL_TREES
        loss = np.average((predicted - values) ** 2, weights=outcome.weights)
        return float(loss), self.table.schema.by_column(np.sum(gains, axis=0))
