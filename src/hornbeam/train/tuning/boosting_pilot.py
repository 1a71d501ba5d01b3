"""Holding rows out, and choosing boosting's depth and rounds on them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...support.errors import HornbeamError
from ..binning.coded_table import CodedTable
from ..boosting.executor import Executor
from ..boosting.losses import Loss
from ..boosting.options import DEFAULT_DEPTH, BoostingOptions
from ..boosting.rounds import Run, Validation, run
from ..options import AUTO
from ..outcome import Outcome
from ..rows import assign_folds

DEPTHS = (2, 4, 6, 9)
MOST_VALIDATION_ROWS = 20_000
ENOUGH_VALIDATION_ROWS = 3000
MOST_FOLDS, MOST_FOLDS_USED = 250, 4
COLUMNS_IN_ALL_FOLDS = 1000
"""A round's time goes with the columns, however few the rows."""
NEGLIGIBLE = 0.002
"""The least share of the loss that another depth must gain."""
FLAT = 2e-4
"""The share of the loss that further rounds must gain."""
LONG_DISTANCE = 20
"""In rounds x learning rate."""

ExecutorFor = Callable[[BoostingOptions, CodedTable, Outcome], Executor]


class Split(NamedTuple):
    table: CodedTable
    outcome: Outcome
    validation: Validation


def split_rows(table: CodedTable, outcome: Outcome, options: BoostingOptions, seed: int) -> list[Split]:
    """A small table gets several folds, since one would be mostly noise."""
    rows = len(outcome)
    if rows < 4:
        raise HornbeamError(
            f"Early stopping needs rows to hold out, and there are only {rows}. Set early_stopping=False."
        )
    size = min(validation_size(options, rows), rows - 1)
    if options.validation == "latest":
        return [_split(table, outcome, np.arange(rows) >= rows - size)]
    folds = min(max(round(rows / size), 2), MOST_FOLDS)
    used = min(
        -(-ENOUGH_VALIDATION_ROWS // size),
        folds,
        MOST_FOLDS_USED,
        -(-COLUMNS_IN_ALL_FOLDS // table.codes.columns),
    )
    assigned = assign_folds(outcome, folds, seed)
    return [_split(table, outcome, assigned == fold) for fold in range(used)]


def validation_size(options: BoostingOptions, rows: int) -> int:
    return max(min(round(rows * options.validation_fraction), MOST_VALIDATION_ROWS), 1)


def _split(table: CodedTable, outcome: Outcome, is_held: np.ndarray) -> Split:
    training, held = np.flatnonzero(~is_held), outcome.take(is_held)
    validation = Validation(table.decode(np.flatnonzero(is_held)), held.values * held.unit, held.weights)
    return Split(table.take(training), outcome.take(training), validation)


def most_rounds(options: BoostingOptions, loss: Loss, for_one_output: int) -> int:
    """A round grows a tree for each output, so with many outputs there are fewer and larger steps."""
    if options.n_estimators != AUTO:
        return options.n_estimators
    return max(round(for_one_output / len(loss.start) ** 0.7), 50)


def run_until_flat(executor: Executor, options: BoostingOptions, validation: Validation, most: int) -> Run:
    patience = options.n_iter_no_change
    if patience == AUTO:
        patience = min(max(round(3 / options.learning_rate), 10), 100)

    def is_done(curve: np.ndarray) -> bool:
        if len(curve) <= patience:
            return False
        return bool(curve[-patience:].min() >= curve[:-patience].min() * (1 - FLAT))

    return run(executor, most, "Tuning", validation, is_done)


def choose_depth(
    executor_for: ExecutorFor, options: BoostingOptions, splits: list[Split], most: int
) -> tuple[int | None, Run]:
    """Step from the usual depth toward shallower or deeper trees, for as long as that helps."""

    def attempt(depth: int | None) -> Run:
        chosen = replace(options, max_depth=depth)
        runs = [
            run_until_flat(executor_for(chosen, table, outcome), chosen, validation, most)
            for table, outcome, validation in splits
        ]
        longest = max(len(each.curve) for each in runs)
        curves = [np.pad(each.curve, (0, longest - len(each.curve)), "edge") for each in runs]
        return replace(runs[0], curve=np.mean(curves, axis=0))

    if options.max_depth != AUTO:
        return options.max_depth, attempt(options.max_depth)
    place = start = DEPTHS.index(DEFAULT_DEPTH)
    best = attempt(DEFAULT_DEPTH)
    # Trees that keep learning for long are short of depth; those that soon overfit have too much.
    first_way = 1 if best.curve.argmin() * options.learning_rate > LONG_DISTANCE else -1
    margin = _margin(best.curve.min(), splits)
    for way in (first_way, -first_way):
        while 0 <= place + way < len(DEPTHS):
            trial = attempt(DEPTHS[place + way])
            if trial.curve.min() > best.curve.min() * (1 - margin):
                break
            place, best = place + way, trial
        if place != start:
            break
    return DEPTHS[place], best


def _margin(loss: float, splits: list[Split]) -> float:
    """A loss made of few mistakes is a noisy one, and must be beaten by more."""
    if not splits[0].outcome.class_count:
        return NEGLIGIBLE
    mistakes = loss * sum(len(split.validation.actual) for split in splits)
    return max(NEGLIGIBLE, 0.1 / math.sqrt(mistakes + 0.1), 3 / (mistakes + 6))
