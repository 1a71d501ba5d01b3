"""Boosting coded rows, and letting validation rows choose what was left to "auto"."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...model.fitted import Model
from ...model.schema import Schema
from ...tables.encoding import encode_frame
from ...tables.frames import Frame
from ..options import AUTO
from ..trees.grower import shares
from ..tuning.boosting_pilot import Fold, choose_depth, most_rounds, run_until_flat, validation_folds
from ..tuning.constants import (
    FINAL_RATE,
    FURTHER_ON_ALL_ROWS,
    MOST_FINAL_ROUNDS,
    MOST_PILOT_ROUNDS,
    PILOT_RATE,
    PLENTY_OF_ROWS,
)
from .executor import Executor, LocalRows, TrainingRows
from .losses import Loss, loss_for
from .options import DEFAULT_ROUNDS, BoostingOptions
from .rounds import Run, Validation, run
from .workspace import configure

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

    def fit(self, options: BoostingOptions, validation: GivenRows | None = None) -> Model:
        schema, loss = self.rows.table.schema, loss_for(options, self.rows.sample, self.rows.least)
        given = Validation(validation.block(schema), validation.actual, None) if validation else None
        tuned: dict[str, Any] = {}
        if options.stops_early(self.rows.count) or (given and options.early_stopping == AUTO):
            options, result = self._tune(options, loss, given)
            tuned = {name: getattr(options, name) for name in TUNED}
            tuned["n_estimators"] = len(result.gains)
        else:
            rounds = options.settled(n_estimators=DEFAULT_ROUNDS).n_estimators
            result = run(self._executor(options, self.rows), rounds, "Boosting", given)
        return Model(
            method="boosting",
            schema=schema,
            target=loss.target,
            ensemble=result.ensemble,
            importances=shares(schema.by_column(result.gains.sum(axis=0))),
            link=loss.link,
            tuned=tuned,
            curve=result.curve.tolist(),
        )

    def _tune(
        self, options: BoostingOptions, loss: Loss, given: Validation | None
    ) -> tuple[BoostingOptions, Run]:
        """Let quick pilots choose the depth and how far to go, then go there in smaller steps."""
        rows = self.rows
        if given:
            folds = [Fold(rows, given)]
        else:
            assert isinstance(rows, LocalRows)  # rows held elsewhere come with their validation rows
            folds = validation_folds(rows, options, self.seed)
        options = options.settled(subsample=0.8, max_features=0.45 if rows.table.codes.columns > 8 else 1.0)
        pilot = options.settled(learning_rate=PILOT_RATE * (2 if len(loss.start) > 1 else 1))
        depth, trial = choose_depth(self._executor, pilot, folds, most_rounds(pilot, loss, MOST_PILOT_ROUNDS))
        options = replace(options, max_depth=depth)
        # A fold has level scores of its own, so its trees would not suit the table's.
        is_plenty = (
            rows.count >= PLENTY_OF_ROWS and options.validation != "latest" and rows.sample.times is None
        )
        if (is_plenty and folds[0].training.table.book is rows.table.book) or (
            given and options.learning_rate != AUTO
        ):
            return replace(options, learning_rate=pilot.learning_rate), trial.first_rounds(trial.best_round)

        # Smaller steps trace nearly the same path, a little better, in proportionally more rounds.
        distance = trial.best_round * pilot.learning_rate * (1 if given else FURTHER_ON_ALL_ROWS)
        most = most_rounds(options, loss, MOST_FINAL_ROUNDS)
        rate = min(max(FINAL_RATE, distance / most), pilot.learning_rate)
        options = options.settled(learning_rate=round(rate, 4))
        rounds = min(max(round(distance / options.learning_rate), 1), most)
        executor = self._executor(options, rows)
        if given:
            final = run_until_flat(executor, options, given, most)
            return options, final.first_rounds(final.best_round)
        return options, replace(run(executor, rounds, "Boosting"), curve=trial.curve)

    def _executor(self, options: BoostingOptions, rows: TrainingRows) -> Executor:
        sample = rows.sample
        return rows.executor(
            configure(
                options, loss_for(options, sample, rows.least), rows.table, sample, rows.count, self.seed
            )
        )
