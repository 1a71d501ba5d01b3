"""Boosting coded rows, and letting validation rows choose what was left to "auto"."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...model.fitted import Model
from ...model.schema import Schema
from ...predict.predictions import block_sums
from ...tables.encoding import encode_frame
from ...tables.frames import Frame
from ..intervals.bands import NO_LIMITS, limits_of
from ..intervals.spread import with_intervals
from ..options import AUTO
from ..outcome import Outcome, outcome_of
from ..trees.grower import shares
from ..tuning.boosting_pilot import Fold, Trial, choose_depth, most_rounds, run_until_flat, validation_folds
from ..tuning.constants import (
    FINAL_RATE,
    FURTHER_ON_ALL_ROWS,
    MOST_FINAL_ROUNDS,
    MOST_PILOT_ROUNDS,
    PILOT_RATE,
    PLENTY_OF_ROWS,
)
from .executor import LocalRows, TrainingRows, start_boosting
from .losses import Loss, loss_for
from .options import DEFAULT_ROUNDS, BoostingOptions
from .rounds import Run, Validation, run

TUNED = ("learning_rate", "max_depth", "subsample", "max_features")


@dataclass(frozen=True)
class GivenRows:
    """Rows given for validation, in the user's units."""

    rows: Frame | np.ndarray  # an array is already encoded
    actual: np.ndarray

    def block(self, schema: Schema) -> np.ndarray:
        return schema.with_derived(
            encode_frame(schema, self.rows, 1) if isinstance(self.rows, Frame) else self.rows
        )


@dataclass(frozen=True)
class Booster:
    rows: TrainingRows
    seed: int
    offset: Callable[[np.ndarray], np.ndarray] | None = (
        None  # what was taken off the targets, for a block of rows
    )

    def fit(self, options: BoostingOptions, validation: GivenRows | None = None) -> Model:
        rows, given = self.rows, None
        loss = loss_for(options, rows.sample, rows.ends[0])
        if validation:
            given = Validation(
                validation.block(rows.table.schema), outcome_of(rows.sample.target, validation.actual)
            )
        if not options.stops_early(rows.count, has_validation=given is not None):
            rounds = options.settled(n_estimators=DEFAULT_ROUNDS).n_estimators
            return self._model(
                loss, run(start_boosting(rows, options, self.seed), rounds, "Boosting", given), {}
            )
        if given:
            folds = [Fold(rows, given)]
        else:
            assert isinstance(rows, LocalRows)  # rows held elsewhere come with their validation rows
            folds = validation_folds(rows, options, self.seed)
        options, result, trial = self._tune(options, loss, folds, given)
        tuned = {name: getattr(options, name) for name in TUNED} | {"n_estimators": len(result.gains)}
        model = self._model(loss, result, tuned)
        return model if loss.target.classes else self._with_intervals(model, folds, trial)

    def _model(self, loss: Loss, result: Run, tuned: dict[str, Any]) -> Model:
        schema = self.rows.table.schema
        importances = shares(schema.by_column(result.gains.sum(axis=0)))
        return Model(
            "boosting",
            schema,
            loss.target,
            result.ensemble,
            importances,
            loss.link,
            tuned=tuned,
            curve=result.curve.tolist(),
        )

    def _tune(
        self, options: BoostingOptions, loss: Loss, folds: list[Fold], given: Validation | None
    ) -> tuple[BoostingOptions, Run, Trial]:
        """Let quick pilots choose the depth and how far to go, then go there in smaller steps."""
        rows = self.rows
        options = options.settled(subsample=0.8, max_features=0.45 if rows.table.codes.columns > 8 else 1.0)
        pilot = options.settled(learning_rate=PILOT_RATE * (2 if len(loss.start) > 1 else 1))
        depth, trial = choose_depth(pilot, folds, most_rounds(pilot, loss, MOST_PILOT_ROUNDS), self.seed)
        options = replace(options, max_depth=depth)
        # A fold has level scores of its own, so its trees would not suit the table's.
        is_plenty = (
            rows.count >= PLENTY_OF_ROWS and options.validation != "latest" and rows.sample.times is None
        )
        if (is_plenty and folds[0].training.table.book is rows.table.book) or (
            given and options.learning_rate != AUTO
        ):
            return (
                replace(options, learning_rate=pilot.learning_rate),
                trial.runs[0].first_rounds(trial.best_round),
                trial,
            )

        # Smaller steps trace nearly the same path, a little better, in proportionally more rounds.
        distance = trial.best_round * pilot.learning_rate * (1 if given else FURTHER_ON_ALL_ROWS)
        most = most_rounds(options, loss, MOST_FINAL_ROUNDS)
        rate = min(max(FINAL_RATE, distance / most), pilot.learning_rate)
        options = options.settled(learning_rate=round(rate, 4))
        rounds = min(max(round(distance / options.learning_rate), 1), most)
        executor = start_boosting(rows, options, self.seed)
        if given:
            final = run_until_flat(executor, options, given, most)
            return options, final.first_rounds(final.best_round), Trial([final], final.curve)
        return options, replace(run(executor, rounds, "Boosting"), curve=trial.curve), trial

    def _with_intervals(self, model: Model, folds: list[Fold], trial: Trial) -> Model:
        """From the errors that the chosen trial made on its validation rows."""
        blocks, held = [fold.validation.block for fold in folds], [fold.validation.outcome for fold in folds]
        ensembles = (each.first_rounds(trial.best_round).ensemble for each in trial.runs)
        scores = [
            block_sums(ensemble, block) + ensemble.base
            for ensemble, block in zip(ensembles, blocks, strict=True)
        ]
        predicted = model.outputs.point(model.outputs.outcome(np.concatenate(scores)))
        block, outcome, sample = np.concatenate(blocks), Outcome.joined(held), self.rows.sample
        if self.offset:
            offsets, limits = self.offset(block), NO_LIMITS
            outcome, predicted = (
                outcome.with_values(outcome.values * outcome.unit + offsets),
                predicted + offsets,
            )
        else:
            limits = limits_of(
                sample.values * sample.unit, *(float(end * sample.unit) for end in self.rows.ends)
            )
        return with_intervals(model, block, outcome, predicted, limits)
