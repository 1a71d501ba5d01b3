"""Holding rows out, and choosing boosting's depth and rounds on them."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...support.errors import HornbeamError
from ..boosting.blocks import scores_of
from ..boosting.executor import Executor, LocalRows, TrainingRows, side_by_side, start_boosting
from ..boosting.losses import Loss
from ..boosting.options import DEFAULT_DEPTH, BoostingOptions
from ..boosting.rounds import Run, Validation, run
from ..options import AUTO
from ..rows import Split, tuning_splits
from .constants import (
    COLUMNS_IN_ALL_FOLDS,
    DEPTHS,
    ENOUGH_VALIDATION_ROWS,
    FLAT,
    LONG_DISTANCE,
    MOST_FOLDS_USED,
    NEGLIGIBLE_FOR_DEPTH,
    PILOT_RATE,
)


class Fold(NamedTuple):
    training: TrainingRows
    validation: Validation
    split: Split | None = None  # if both are rows of one table


def validation_folds(rows: LocalRows, options: BoostingOptions, seed: int) -> list[Fold]:
    """A small table gets several, since one would be mostly noise."""
    outcome, count = rows.outcome, rows.count
    if count < 4:
        raise HornbeamError(
            f"Early stopping needs rows to hold out, and there are only {count}. Set early_stopping=False."
        )
    if options.validation == "latest" and outcome.times is None:
        outcome = replace(outcome, times=np.arange(count, dtype=np.float64))
    size = min(options.validation_size(count), count - 1)
    used = min(
        -(-ENOUGH_VALIDATION_ROWS // size),
        MOST_FOLDS_USED,
        -(-COLUMNS_IN_ALL_FOLDS // rows.table.codes.columns),
    )
    return [fold_of(rows, split) for split in tuning_splits(outcome, max(round(count / size), 2), seed, used)]


def fold_of(rows: LocalRows, split: Split) -> Fold:
    table, block = rows.table.divided(rows.outcome, split)
    training = LocalRows(table, rows.outcome.take(split.training), rows.threads)
    return Fold(training, Validation(block, rows.outcome.take(split.testing)), split)


def pilot_options(asked: BoostingOptions, rows: TrainingRows, loss: Loss) -> BoostingOptions:
    return asked.settled(
        subsample=0.8,
        max_features=0.45 if rows.table.codes.columns > 8 else 1.0,
        learning_rate=PILOT_RATE * (2 if len(loss.start) > 1 else 1),
    )


def most_rounds(options: BoostingOptions, loss: Loss, for_one_output: int) -> int:
    """A round grows a tree for each output, so with many outputs there are fewer and larger steps."""
    if options.n_estimators != AUTO:
        return options.n_estimators
    return max(round(for_one_output / len(loss.start) ** 0.7), 50)


def run_until_flat(
    executor: Executor, options: BoostingOptions, validation: Validation, most: int, rounds_before: int = 0
) -> Run:
    patience = options.n_iter_no_change
    if patience == AUTO:
        patience = min(max(round(3 / options.learning_rate), 10), 100)

    def is_done(curve: np.ndarray) -> bool:
        if len(curve) <= patience:
            return False
        return bool(curve[-patience:].min() >= _bettered(curve[:-patience].min(), FLAT))

    return run(executor, most, "Tuning", validation, is_done, rounds_before)


def _bettered(loss: float, share: float) -> float:
    """A chosen metric may be negative."""
    return loss * (1 - math.copysign(share, loss))


@dataclass(frozen=True)
class Trial:
    """One set of options, run on each fold."""

    options: BoostingOptions
    runs: list[Run]
    curve: np.ndarray  # the mean of theirs

    @classmethod
    def of_each(
        cls, members: Sequence[tuple[BoostingOptions, int]], folds: list[Fold], most: int
    ) -> list["Trial"]:
        """Each member is its options and its seed."""

        def fit(options: BoostingOptions, seed: int, validation: Validation, rows: TrainingRows) -> Run:
            return run_until_flat(start_boosting(rows, options, seed), options, copy(validation), most)

        fits = [
            (fold.training, partial(fit, *member, fold.validation)) for member in members for fold in folds
        ]
        runs = iter(side_by_side(fits, members[0][0], "Tuning"))
        return [cls._of_runs(options, list(islice(runs, len(folds)))) for options, _ in members]

    @classmethod
    def _of_runs(cls, options: BoostingOptions, runs: list[Run]) -> "Trial":
        longest = max(len(each.curve) for each in runs)
        return cls(
            options,
            runs,
            np.mean([np.pad(each.curve, (0, longest - len(each.curve)), "edge") for each in runs], axis=0),
        )

    @property
    def best_round(self) -> int:
        return int(self.curve.argmin()) + 1

    @property
    def distance(self) -> float:
        return self.best_round * self.options.learning_rate

    @property
    def soon_overfits(self) -> bool:
        return self.distance <= LONG_DISTANCE

    @cached_property
    def best_runs(self) -> list[Run]:
        return [each.first_rounds(self.best_round) for each in self.runs]

    def scores(self, folds: list[Fold]) -> np.ndarray:
        """(outputs, rows): for every fold's validation rows."""
        pairs = zip(self.best_runs, folds, strict=True)
        return np.concatenate([scores_of(each.ensemble, fold.validation.block) for each, fold in pairs]).T


def choose_depth(options: BoostingOptions, folds: list[Fold], most: int, seed: int) -> Trial:
    """Step from the usual depth toward shallower or deeper trees, for as long as that helps."""

    def attempt(depth: int | None) -> Trial:
        return Trial.of_each([(replace(options, max_depth=depth), seed)], folds, most)[0]

    if options.max_depth != AUTO:
        return attempt(options.max_depth)
    place = start = DEPTHS.index(DEFAULT_DEPTH)
    best = attempt(DEFAULT_DEPTH)
    # Trees that keep learning for long are short of depth; those that soon overfit have too much.
    first_way = -1 if best.soon_overfits else 1
    margin = NEGLIGIBLE_FOR_DEPTH if options.scoring else _margin(best.curve.min(), folds)
    for way in (first_way, -first_way):
        while 0 <= place + way < len(DEPTHS):
            trial = attempt(DEPTHS[place + way])
            if trial.curve.min() > _bettered(best.curve.min(), margin):
                break
            place, best = place + way, trial
        if place != start:
            break
    return best


def _margin(loss: float, folds: list[Fold]) -> float:
    """A loss made of few mistakes is a noisy one, and must be beaten by more."""
    if not folds[0].training.sample.class_count:
        return NEGLIGIBLE_FOR_DEPTH
    mistakes = loss * sum(len(fold.validation.actual) for fold in folds)
    return max(NEGLIGIBLE_FOR_DEPTH, 0.1 / math.sqrt(mistakes + 0.1), 3 / (mistakes + 6))
