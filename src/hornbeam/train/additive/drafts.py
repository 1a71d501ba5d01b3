"""Drafting scorecards: the few coarse tables that come nearest to the additive model's scores.

They are fitted to its scores and not to the labels, and so inherit its smoothness. A model keeps no rows, so
this is done while it is fitted.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...metrics.statistics import auc
from ...model.fitted import Model
from ...model.terms import Draft, Term
from ..outcome import Outcome
from ..rows import sample_rows
from . import constants as c
from .bags import Bags
from .card_ranges import coarse, round_cuts
from .groupings import Grouping, cell_weights
from .options import AdditiveOptions
from .tables import Curve

RIDGE = 1e-4
"""Of the rows' whole weight. It only settles what the data leaves open."""
CALIBRATING_STEPS = 8


def with_drafts(
    model: Model,
    curves: list[Curve],
    bags: Bags,
    held_scores: np.ndarray,
    outcome: Outcome,
    signs: np.ndarray,
    options: AdditiveOptions,
) -> Model:
    """Each bag drafts its own cards from its own curves, so their AUC on its testing rows is honest."""
    assert model.additive
    tables = [curve.by_bag[..., 0] for curve in curves]
    aucs, ends = [], np.cumsum([len(bag.held) for bag in bags.each])
    for number, (bag, full) in enumerate(zip(bags.each, np.split(held_scores, ends[:-1]), strict=True)):
        if 0 < bag.held.values.mean() < 1:
            own = [table[number] for table in tables]
            cards = _Drafter(curves, own, bags.loss.base[0], bag.split.training, outcome, signs, options)
            scores = [full, *cards.scores(bag.split.testing)]
            scores += scores[-1:] * (options.max_columns + 1 - len(scores))
            aucs.append([auc(bag.held.values > 0, each) for each in scores[: len(curves) + 1]])
    full_auc, *card_aucs = np.mean(aucs, axis=0).tolist() if aucs else [None] * (len(curves) + 1)
    means = [table.mean(axis=0) for table in tables]
    cards = _Drafter(
        curves, means, bags.loss.base[0], np.arange(len(outcome)), outcome, signs, options, tidy=True
    )
    drafts = tuple(Draft(*draft, own) for draft, own in zip(cards.drafts(), card_aucs, strict=False))
    return replace(model, additive=replace(model.additive, drafts=drafts, full_auc=full_auc))


class _Drafter:
    """Weighted least squares on the ranges, taking in the column that helps most, one after another."""

    def __init__(
        self,
        curves: list[Curve],
        tables: list[np.ndarray],
        base: float,
        rows: np.ndarray,
        outcome: Outcome,
        signs: np.ndarray,
        options: AdditiveOptions,
        tidy: bool = False,
    ) -> None:
        self.rows, self.outcome = rows[sample_rows(len(rows), c.DRAFTING_ROWS)], outcome
        parts = [
            table[curve.groupings[0].of_rows(self.rows)] for curve, table in zip(curves, tables, strict=True)
        ]
        scores = base + np.sum(parts, axis=0)
        self.chances = _chance(scores)
        self.weights = np.ones(len(self.rows)) if outcome.weights is None else outcome.weights[self.rows]
        strongest = np.argsort([-part.var() for part in parts], kind="stable")[: 2 * options.max_columns + 4]
        self.columns = [coarse(curves[at], tables[at], options.max_ranges, tidy) for at in strongest]
        self.starts = np.cumsum([0] + [each.size for each in self.columns])
        self.signs = [signs[each.feature] for each in self.columns]
        self.design = self._design(self.rows)
        roots = np.sqrt(self.weights * np.maximum(self.chances * (1 - self.chances), 1e-6))
        both = np.column_stack([self.design, scores])
        both = (both - roots**2 @ both / (roots @ roots)) * (roots / np.linalg.norm(roots))[:, None]
        self.path = list(self._forward(both.T @ both, options.max_columns))

    def _design(self, rows: np.ndarray) -> np.ndarray:
        design = np.zeros((len(rows), self.starts[-1]))
        for each, start in zip(self.columns, self.starts, strict=False):
            design[np.arange(len(rows)), start + each.of_rows(rows)] = 1
        return design

    def _forward(self, gram: np.ndarray, most: int) -> Iterator[tuple[list[int], np.ndarray]]:
        """The columns so far and every range's value, after each step. The Gram matrix ends with the scores."""
        gram = gram + RIDGE * np.eye(len(gram))
        spans = list(map(slice, self.starts, self.starts[1:]))
        left, chosen = gram.copy(), list[int]()
        for _ in range(min(most, len(spans))):
            gains = {
                at: left[-1, span] @ np.linalg.solve(left[span, span], left[span, -1])
                for at, span in enumerate(spans)
                if at not in chosen
            }
            chosen = [*chosen, max(gains, key=gains.__getitem__)]
            span = spans[chosen[-1]]
            left -= left[:, span] @ np.linalg.solve(left[span, span], left[span])
            used, values = np.r_[tuple(spans[at] for at in chosen)], np.zeros(len(gram) - 1)
            values[used] = np.linalg.solve(gram[np.ix_(used, used)], gram[used, -1])
            for at in chosen:
                if sign := self.signs[at]:
                    ranges = values[spans[at]][self.columns[at].in_order()[1] :]
                    ranges[:] = sign * _rising(sign * ranges)
            yield chosen, values

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """(cards, rows), each up to a shift and a factor."""
        return np.array(
            [
                sum(self._part(at, values)[self.columns[at].of_rows(rows)] for at in chosen)
                for chosen, values in self.path
            ]
        )

    def _part(self, column: int, values: np.ndarray) -> np.ndarray:
        return values[self.starts[column] : self.starts[column + 1]]

    def drafts(self) -> Iterator[tuple[tuple[Term, ...], float]]:
        blanks = {at: self._blank(self.columns[at]) for at in self.path[-1][0]}
        for chosen, values in self.path:
            base, factor = _calibration(self.design @ values, self.chances, self.weights)
            terms = []
            for at in chosen:
                blank, order = blanks[at]
                own = factor * self._part(at, values)[order, None]
                mean = np.average(own[:, 0], weights=blank.weights)
                terms.append(replace(blank, values=own - mean))
                base += mean
            yield tuple(terms), float(base)

    def _blank(self, column: Grouping) -> tuple[Term, np.ndarray]:
        """A term with no values yet, and the group of each of its entries."""
        axis, entries = column.axis(round_cuts)
        order, nothing = np.argsort(entries), np.zeros((axis.size, 1))
        weights = cell_weights((column,), self.outcome.weights) * self.outcome.weight_unit
        return Term((axis,), nothing, nothing, column.sizes[order].astype(np.int64), weights[order]), order


def _chance(scores: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(scores / 2)) / 2


def _rising(values: np.ndarray) -> np.ndarray:
    return (np.maximum.accumulate(values) + np.minimum.accumulate(values[::-1])[::-1]) / 2


def _calibration(scores: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The shift and the factor that make log-odds of the scores, by Newton's method."""
    mean = np.clip(np.average(chances, weights=weights), 1e-9, 1 - 1e-9)
    centre = np.average(scores, weights=weights)
    inputs, line = (
        np.array([np.ones(len(scores)), scores - centre]),
        np.array([np.log(mean / (1 - mean)), 0.0]),
    )
    for _ in range(CALIBRATING_STEPS):
        own = _chance(line @ inputs)
        curvature = inputs * (weights * own * (1 - own)) @ inputs.T
        step = np.linalg.lstsq(curvature, inputs @ (weights * (chances - own)))[0]
        line += step / max(np.abs(step).max(), 1.0)
    factor = max(line[1], 0.0)
    return line[0] - factor * centre, factor
