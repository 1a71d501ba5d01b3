"""Boosting a coded table, and letting validation rows choose what was left to "auto"."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...model.fitted import Model
from ...predict.predictions import scored_block
from ...tables.encoding import encode_frame
from ...tables.frames import Frame
from ..binning.coded_table import CodedTable
from ..options import AUTO
from ..outcome import Outcome
from ..trees.grower import shares
from ..tuning.boosting_pilot import Split, choose_depth, most_rounds, run_until_flat, split_rows
from .executor import Executor, ThreadExecutor
from .losses import Loss, loss_for, starting_stride
from .options import DEFAULT_ROUNDS, BoostingOptions
from .rounds import Run, Validation, run
from .workspace import configure

PILOT_RATE, FINAL_RATE = 0.15, 0.05
MOST_PILOT_ROUNDS = 500
MOST_FINAL_ROUNDS = 1000
FURTHER_ON_ALL_ROWS = 1.1
"""The final fit also sees the rows that the pilots held out, so it can go further before it overfits."""
PLENTY_OF_ROWS = 500_000
"""From here on the pilot is the model: a final fit would double the time for a fraction of a percent of the loss."""
TUNED = ("learning_rate", "max_depth", "subsample", "max_features")


@dataclass(frozen=True)
class Holdout:
    """Rows given for validation, in the user's units."""

    rows: Frame | np.ndarray  # an array is already encoded
    actual: np.ndarray

    def block(self, table: CodedTable, threads: int) -> np.ndarray:
        rows = encode_frame(table.schema, self.rows, threads) if isinstance(self.rows, Frame) else self.rows
        return scored_block(table.level_scores, rows)


class Booster:
    def __init__(self, table: CodedTable, outcome: Outcome, seed: int, threads: int) -> None:
        self.table = table
        self.outcome = outcome
        self.seed = seed
        self.threads = threads
        self.rows = len(outcome)

    def fit(self, options: BoostingOptions, holdout: Holdout | None = None) -> Model:
        loss = self._loss(options, self.outcome)
        given = Validation(holdout.block(self.table, self.threads), holdout.actual, None) if holdout else None
        tuned: dict[str, Any] = {}
        if options.stops_early(len(self.outcome)) or (given and options.early_stopping == AUTO):
            options, result = self._tune(options, loss, given)
            tuned = {name: getattr(options, name) for name in TUNED}
            tuned["n_estimators"] = len(result.gains)
        else:
            rounds = options.settled(n_estimators=DEFAULT_ROUNDS).n_estimators
            result = run(self._executor(options, self.table, self.outcome), rounds, "Boosting", given)
        return Model(
            method="boosting",
            schema=self.table.schema,
            target=loss.target,
            ensemble=replace(result.ensemble, level_scores=self.table.level_scores),
            importances=shares(result.gains.sum(axis=0)),
            tuned=tuned,
            curve=result.curve.tolist(),
        )

    def _tune(
        self, options: BoostingOptions, loss: Loss, given: Validation | None
    ) -> tuple[BoostingOptions, Run]:
        """Let quick pilots choose the depth and how far to go, then go there in smaller steps."""
        table, outcome = self.table, self.outcome
        splits = [Split(table, outcome, given)] if given else split_rows(table, outcome, options, self.seed)
        options = options.settled(subsample=0.8, max_features=0.45 if table.codes.columns > 8 else 1.0)
        pilot = options.settled(learning_rate=PILOT_RATE * (2 if len(loss.start) > 1 else 1))
        depth, trial = choose_depth(
            self._executor, pilot, splits, most_rounds(pilot, loss, MOST_PILOT_ROUNDS)
        )
        options = replace(options, max_depth=depth)
        is_plenty = self.rows >= PLENTY_OF_ROWS and options.validation != "latest"
        if is_plenty or (given and options.learning_rate != AUTO):
            return replace(options, learning_rate=pilot.learning_rate), trial.first_rounds(trial.best_round)

        # Smaller steps trace nearly the same path, a little better, in proportionally more rounds.
        distance = trial.best_round * pilot.learning_rate * (1 if given else FURTHER_ON_ALL_ROWS)
        most = most_rounds(options, loss, MOST_FINAL_ROUNDS)
        rate = min(max(FINAL_RATE, distance / most), pilot.learning_rate)
        options = options.settled(learning_rate=round(rate, 4))
        rounds = min(max(round(distance / options.learning_rate), 1), most)
        executor = self._executor(options, table, outcome)
        if given:
            final = run_until_flat(executor, options, given, most)
            return options, final.first_rounds(final.best_round)
        return options, replace(run(executor, rounds, "Boosting"), curve=trial.curve)

    def _loss(self, options: BoostingOptions, outcome: Outcome) -> Loss:
        sample = outcome.take(slice(None, None, starting_stride(len(outcome))))
        return loss_for(options, sample, outcome.values.min())

    def _executor(self, options: BoostingOptions, table: CodedTable, outcome: Outcome) -> Executor:
        config = configure(options, self._loss(options, outcome), table, outcome, len(outcome), self.seed)
        return ThreadExecutor(config, table, outcome, self.threads)
