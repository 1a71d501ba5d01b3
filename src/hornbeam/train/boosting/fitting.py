"""Fitting a boosted model, and letting validation rows choose what was left to "auto"."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import HornbeamError
from ...kernels.boosting.records import Growth
from ...model.fitted import Model
from ...scoring.predict import scored_block
from ...tables.encoding import encode_frame
from ...tables.frames import Frame
from ..coding import BYTE_VALUES, CodedTable, code_table
from ..linear import find_trend, predict_block
from ..options import AUTO, FEWEST_ROWS_TO_TUNE, column_count, directions, row_count
from ..outcome import Outcome, outcome_of
from ..tree import assign_folds, shares
from .linear_start import joined, linear_start
from .losses import LONGEST_STEPS, Loss, loss_for, starting_stride
from .options import DEFAULT_DEPTH, DEFAULT_RATE, DEFAULT_ROUNDS, BoostingOptions
from .rounds import Run, Validation, run
from .teams import Team, ThreadTeam
from .workspace import Recipe, bundle_columns, objective_for

DEEPEST = 64
LEVEL_SMOOTHING = 10.0
DEPTHS = (2, 4, 6, 9)
PILOT_RATE, FINAL_RATE = 0.15, 0.05
MOST_PILOT_ROUNDS = 500
MOST_FINAL_ROUNDS = 1000
MOST_VALIDATION_ROWS = 20_000
ENOUGH_VALIDATION_ROWS = 3000
NEGLIGIBLE = 0.002


@dataclass(frozen=True)
class Holdout:
    """Rows given for validation, in the user's units."""

    rows: Frame | np.ndarray  # an array is already encoded
    actual: np.ndarray

    def block(self, table: CodedTable, threads: int) -> np.ndarray:
        rows = encode_frame(table.schema, self.rows, threads) if isinstance(self.rows, Frame) else self.rows
        return scored_block(table.level_scores, rows)


def stops_early(options: BoostingOptions, rows: int) -> bool:
    if options.early_stopping == AUTO:
        return options.n_estimators == AUTO and rows >= FEWEST_ROWS_TO_TUNE
    return bool(options.early_stopping)


def bins_for(options: BoostingOptions, rows: int) -> int:
    """Finer bins than a small table can tell apart only slow the search."""
    return (
        int(options.max_bins)
        if options.max_bins != AUTO
        else BYTE_VALUES
        if rows <= 1000
        else min(max(rows // 64, 63), BYTE_VALUES)
    )


def settled(options: BoostingOptions, **choices: Any) -> BoostingOptions:
    """The options, with these choices wherever they say "auto"."""
    return replace(
        options, **{name: value for name, value in choices.items() if getattr(options, name) == AUTO}
    )


def recipe_for(
    options: BoostingOptions, loss: Loss, table: CodedTable, outcome: Outcome, rows: int, seed: int
) -> Recipe:
    options = settled(
        options,
        learning_rate=DEFAULT_RATE,
        max_depth=DEFAULT_DEPTH,
        min_samples_leaf=min(rows // 40 + 1, loss.fewest_rows),
        subsample=1.0,
    )
    min_leaf = min(row_count(options.min_samples_leaf, rows), rows)
    growth = Growth(
        max_depth=min(int(options.max_depth or DEEPEST), DEEPEST),
        min_leaf=min_leaf,
        max_features=column_count(options.max_features, table.codes.columns),
        learning_rate=float(options.learning_rate),
        l2=float(options.l2_regularization),
        min_gain=float(options.min_split_gain) / loss.step_unit / loss.step_unit,
        longest_step=LONGEST_STEPS.get(loss.kind, math.inf),
        level_smoothing=LEVEL_SMOOTHING,
        monotone=directions(options.monotonic_cst, table.schema, outcome),
    )
    return Recipe(
        loss,
        objective_for(loss, rows, min_leaf, options.subsample, seed),
        growth,
        bundle_columns(table.codes, rows),
    )


def as_model(result: Run, table: CodedTable, loss: Loss, tuned: dict[str, Any]) -> Model:
    ensemble = replace(result.ensemble, level_scores=table.level_scores)
    return Model(
        "boosting",
        table.schema,
        loss.target,
        ensemble,
        shares(result.gains.sum(axis=0)),
        tuned=tuned,
        curve=result.curve.tolist(),
    )


def fit_boosting(
    frame: Frame,
    outcome: Outcome,
    options: BoostingOptions,
    seed: int,
    threads: int,
    categorical: Collection[int] = (),
    holdout: Holdout | None = None,
) -> Model:
    table = code_table(frame, outcome, threads, categorical, bins_for(options, len(outcome)))
    if options.leaves == "constant":
        return Booster(table, outcome, seed, threads).fit(options, holdout)
    if options.loss == "poisson" or (options.loss == "quantile" and np.size(options.quantile) > 1):
        raise HornbeamError(
            "Linear leaves cannot keep a Poisson mean positive or several quantiles apart. "
            'Use leaves="constant".'
        )
    fine = code_table(frame, outcome, threads, categorical)
    if (trend := find_trend(fine, outcome, options.monotonic_cst, seed, threads)) is None:
        return Booster(table, outcome, seed, threads).fit(options, holdout)
    first = linear_start(fine, outcome, trend, seed, threads)
    blocks = (fine.decode(slice(start, start + 50_000)) for start in range(0, len(outcome), 50_000))
    rest = outcome_of(
        outcome.target,
        outcome.values * outcome.unit - np.concatenate([predict_block(first, block) for block in blocks]),
    )
    if holdout:
        block = holdout.block(fine, threads)
        holdout = replace(holdout, actual=holdout.actual - predict_block(first, block))
    model = Booster(table, replace(outcome, values=rest.values, unit=rest.unit), seed, threads).fit(
        options, holdout
    )
    return replace(model, ensemble=joined(first, model.ensemble), importances=trend.shares)


class Booster:
    def __init__(self, table: CodedTable, outcome: Outcome, seed: int, threads: int) -> None:
        self.table = table
        self.outcome = outcome
        self.seed = seed
        self.threads = threads

    def fit(self, options: BoostingOptions, holdout: Holdout | None = None) -> Model:
        table, outcome = self.table, self.outcome
        loss = self._loss(options, outcome)
        stops = stops_early(options, len(outcome)) or (holdout is not None and options.early_stopping == AUTO)
        splits = []
        if holdout:
            block = holdout.block(table, self.threads)
            splits = [(table, outcome, Validation(block, holdout.actual, None))]
        if not stops:
            rounds = settled(options, n_estimators=DEFAULT_ROUNDS).n_estimators
            return as_model(
                run(
                    self._team(options, table, outcome), rounds, "Boosting", splits[0][2] if splits else None
                ),
                table,
                loss,
                {},
            )

        splits = splits or self._splits(options)
        sampling = {"subsample": 0.8, "max_features": 0.45 if table.codes.columns > 8 else 1.0}
        options = settled(options, **sampling)
        pilot = settled(options, learning_rate=PILOT_RATE * (2 if len(loss.start) > 1 else 1))
        depth, trial = self._choose_depth(pilot, splits)
        options = replace(options, max_depth=depth)
        best = int(trial.curve.argmin()) + 1
        if holdout and options.learning_rate != AUTO:
            final = trial.first_rounds(best)
        else:
            # Smaller steps trace nearly the same path, a little better, in proportionally more rounds.
            distance = best * pilot.learning_rate * (1 if holdout else 1.1)
            most = (
                self._affordable(MOST_FINAL_ROUNDS, loss)
                if options.n_estimators == AUTO
                else options.n_estimators
            )
            options = settled(
                options, learning_rate=round(min(max(FINAL_RATE, distance / most), pilot.learning_rate), 4)
            )
            rounds = min(max(round(distance / options.learning_rate), 1), most)
            team = self._team(options, table, outcome)
            if holdout:
                final = self._until_flat(team, options, splits[0][2], most)
                final = final.first_rounds(int(final.curve.argmin()) + 1)
            else:
                final = replace(run(team, rounds, "Boosting"), curve=trial.curve)
        tuned = {name: getattr(options, name) for name in ("learning_rate", "max_depth", *sampling)} | {
            "n_estimators": len(final.gains)
        }
        return as_model(final, table, loss, tuned)

    def _affordable(self, rounds: int, loss: Loss) -> int:
        """A round grows a tree for each output, so with many outputs there are fewer and larger steps."""
        return max(round(rounds / len(loss.start) ** 0.7), 50)

    def _loss(self, options: BoostingOptions, outcome: Outcome) -> Loss:
        return loss_for(
            options, outcome.take(slice(None, None, starting_stride(len(outcome)))), outcome.values.min()
        )

    def _team(self, options: BoostingOptions, table: CodedTable, outcome: Outcome) -> Team:
        return ThreadTeam(
            recipe_for(options, self._loss(options, outcome), table, outcome, len(outcome), self.seed),
            table,
            outcome,
            self.threads,
        )

    def _splits(self, options: BoostingOptions) -> list[tuple[CodedTable, Outcome, Validation]]:
        """Training and validation rows. A small table gets several folds, since one would be mostly noise."""
        rows = len(self.outcome)
        if rows < 4:
            raise HornbeamError(
                f"Early stopping needs rows to hold out, and there are only {rows}. Set early_stopping=False."
            )
        size = max(min(round(rows * options.validation_fraction), MOST_VALIDATION_ROWS, rows - 1), 1)
        if options.validation == "latest":
            parts = [np.arange(rows) >= rows - size]
        else:
            folds = min(max(round(rows / size), 2), 250)
            assigned = assign_folds(self.outcome, folds, self.seed)
            parts = [assigned == fold for fold in range(min(-(-ENOUGH_VALIDATION_ROWS // size), folds, 4))]
        splits = []
        for held in parts:
            training, checked = np.flatnonzero(~held), self.outcome.take(held)
            validation = Validation(
                self.table.decode(np.flatnonzero(held)), checked.values * checked.unit, checked.weights
            )
            splits.append((self.table.take(training), self.outcome.take(training), validation))
        return splits

    def _until_flat(self, team: Team, options: BoostingOptions, validation: Validation, most: int) -> Run:
        patience = settled(
            options, n_iter_no_change=min(max(round(3 / options.learning_rate), 10), 100)
        ).n_iter_no_change

        def is_done(curve: np.ndarray) -> bool:
            return len(curve) > patience and bool(
                curve[-patience:].min() >= curve[:-patience].min() * (1 - 2e-4)
            )

        return run(team, most, "Tuning", validation, is_done)

    def _choose_depth(
        self, options: BoostingOptions, splits: list[tuple[CodedTable, Outcome, Validation]]
    ) -> tuple[int | None, Run]:
        """Step from the usual depth toward shallower or deeper trees, for as long as that helps."""
        most = (
            self._affordable(MOST_PILOT_ROUNDS, self._loss(options, self.outcome))
            if options.n_estimators == AUTO
            else options.n_estimators
        )

        def attempt(depth: int | None) -> Run:
            chosen = replace(options, max_depth=depth)
            runs = [
                self._until_flat(self._team(chosen, table, outcome), chosen, validation, most)
                for table, outcome, validation in splits
            ]
            longest = max(len(each.curve) for each in runs)
            return replace(
                runs[0],
                curve=np.mean(
                    [np.pad(each.curve, (0, longest - len(each.curve)), "edge") for each in runs], axis=0
                ),
            )

        if options.max_depth != AUTO:
            return options.max_depth, attempt(options.max_depth)
        place = start = DEPTHS.index(DEFAULT_DEPTH)
        best = attempt(DEFAULT_DEPTH)
        # Trees that keep learning for long are short of depth; those that soon overfit have too much.
        first_way = 1 if best.curve.argmin() * options.learning_rate > 20 else -1
        # A loss made of few mistakes is a noisy one.
        mistakes = (
            best.curve.min() * sum(len(split[2].actual) for split in splits)
            if self.outcome.class_count
            else math.inf
        )
        margin = max(NEGLIGIBLE, 0.1 / math.sqrt(mistakes + 0.1), 3 / (mistakes + 6))
        for way in (first_way, -first_way):
            while 0 <= place + way < len(DEPTHS):
                trial = attempt(DEPTHS[place + way])
                if trial.curve.min() > best.curve.min() * (1 - margin):
                    break
                place, best = place + way, trial
            if place != start:
                break
        return DEPTHS[place], best
