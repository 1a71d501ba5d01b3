"""Boosting coded rows, and letting validation rows choose what was left to "auto"."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...model.ensemble import concatenate
from ...model.fitted import Model
from ...model.schema import Schema
from ...tables.encoding import encode_frame
from ...tables.frames import Frame
from ..binning.sparse import SparseFrame
from ..blending.curves import curves_beside
from ..blending.members import further_members
from ..blending.weights import blend_weights
from ..exposure import as_rates
from ..intervals.bands import NO_LIMITS, limits_of, scaled
from ..intervals.spread import with_intervals
from ..options import AUTO
from ..outcome import Outcome, outcome_of
from ..trees.grower import shares
from ..tuning.boosting_pilot import (
    Fold,
    Trial,
    choose_depth,
    most_rounds,
    pilot_options,
    run_until_flat,
    validation_folds,
)
from ..tuning.constants import (
    BLEND_LEAF_SHARE,
    BLEND_RATE,
    FINAL_RATE,
    FURTHER_ON_ALL_ROWS,
    MOST_FINAL_ROUNDS,
    MOST_PILOT_ROUNDS,
    PLENTY_OF_ROWS,
    REFITTED_ERROR,
)
from .balance import balanced
from .blocks import dense_columns, renumbered, scores_of
from .executor import LocalRows, TrainingRows, side_by_side, start_boosting
from .losses import Loss, loss_for
from .options import DEFAULT_ROUNDS, BoostingOptions
from .rounds import Run, Validation, run

TUNED = ("learning_rate", "max_depth", "subsample", "max_features")
SPARSE_SPREAD_COLUMNS = 100


@dataclass(frozen=True)
class GivenRows:
    """Rows given for validation, in the user's units."""

    rows: Frame | np.ndarray  # an array is already encoded
    actual: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    exposure: np.ndarray | None = None

    def validation(self, rows: TrainingRows, options: BoostingOptions) -> Validation:
        held = outcome_of(rows.sample.target, self.actual, self.weights, self.groups)
        return Validation(self.block(rows.table.schema, held.rows), as_rates(held, self.exposure, options))

    def block(self, schema: Schema, kept: np.ndarray | None = None) -> Any:
        whole = self._whole_block(schema)
        return whole if kept is None else whole[kept]

    def _whole_block(self, schema: Schema) -> Any:
        frame = self.rows
        if (
            isinstance(frame, SparseFrame)
            and frame.is_worth_keeping_sparse
            and schema.is_plain
            and len(frame.names) == len(schema.features)
        ):
            return frame.stored
        return schema.with_derived(
            encode_frame(schema, self.rows, 1) if isinstance(self.rows, Frame) else self.rows
        )


class Member(NamedTuple):
    options: BoostingOptions | None  # None for a blend's additive model
    run: Run

    @property
    def settings(self) -> dict[str, Any]:
        chosen = {name: getattr(self.options, name) for name in TUNED} if self.options else {}
        return chosen | {"n_estimators": len(self.run.gains)}

    @property
    def kind(self) -> dict[str, bool]:
        return {"random_cuts": self.options.random_cuts} if self.options else {"additive": True}


@dataclass(frozen=True)
class Booster:
    rows: TrainingRows
    seed: int
    frame: Frame | None = None  # the rows' own cells, which a blend derives columns from
    offset: Callable[[np.ndarray], np.ndarray] | None = None
    """What was taken off the targets, for a block of rows."""

    def fit(self, options: BoostingOptions, validation: GivenRows | None = None) -> Model:
        rows = self.rows
        given = validation.validation(rows, options) if validation else None
        least = min(rows.ends[0], given.outcome.values.min()) if given else rows.ends[0]
        loss = loss_for(options, rows.sample, least)
        if options.stops_early(rows.count, has_validation=given is not None):
            return self._tuned(options, loss, given)
        rounds = options.settled(n_estimators=DEFAULT_ROUNDS).n_estimators
        result = run(start_boosting(rows, options, self.seed), rounds, "Boosting", given)
        model = _model(rows.table.schema, loss, [result], np.ones(1))
        return replace(model, curve=result.curve.tolist(), scales=result.scales)

    def _tuned(self, asked: BoostingOptions, loss: Loss, given: Validation | None) -> Model:
        """Let quick trials choose the depth, the members and how far to go, then go there in smaller steps."""
        rows = self.rows
        if given:
            folds = [Fold(rows, given)]
        else:
            assert isinstance(rows, LocalRows)  # rows held elsewhere come with their validation rows
            folds = validation_folds(rows, asked, self.seed)
        pilot = pilot_options(asked, rows, loss)
        blends = self.frame is not None and asked.leaves_all_to_the_data and not given
        if blends:
            pilot = replace(
                pilot, min_samples_leaf=min(round(loss.fewest_rows * BLEND_LEAF_SHARE), rows.count // 40 + 1)
            )
        most = most_rounds(asked, loss, MOST_PILOT_ROUNDS)
        trials = [choose_depth(pilot, folds, most, self.seed)]
        curves = None
        if blends and self.frame and isinstance(rows, LocalRows):
            curves = curves_beside(trials[0], rows, folds, asked, loss, self.seed)
            members = further_members(self.frame, rows, folds, trials[0], loss, self.seed)
            rows, folds = members.rows, members.folds
            seeded = [(each, self.seed + place) for place, each in enumerate(members.options, 1)]
            trials += Trial.of_each(seeded, folds, most)
        held = Outcome.joined([fold.validation.outcome for fold in folds])
        scores = np.array([trial.scores(folds) for trial in trials] + ([curves.scores] if curves else []))
        weights = blend_weights(loss, scores, held.values * held.unit, held.weights) if blends else np.ones(1)

        is_plenty = rows.count >= PLENTY_OF_ROWS and asked.validation != "latest" and held.times is None
        kept = [trial for trial, weight in zip(trials, weights, strict=False) if weight]
        if is_plenty or (given and asked.learning_rate != AUTO):
            rows, finals = folds[0].training, [Member(trial.options, trial.best_runs[0]) for trial in kept]
        else:
            rate = FINAL_RATE if len(kept) == 1 else BLEND_RATE
            fits = [
                (rows, partial(self._final, asked, trial, rate, loss, given, place))
                for place, trial in enumerate(kept)
            ]
            finals = side_by_side(fits, asked, "Boosting") if fits else []
        if curves and weights[-1]:
            finals.append(Member(None, curves.run))
        model = _model(rows.table.schema, loss, [each.run for each in finals], weights[weights > 0])
        curve = finals[0].run.curve if given else trials[0].curve
        model = replace(model, tuned=_choices(finals, weights[weights > 0], trials[0]), curve=curve.tolist())
        if loss.link == "exp" and isinstance(rows, LocalRows):
            model = balanced(model, rows)
        if loss.target.classes or held.volumes is not None:  # a rate's errors depend on the exposure
            return model
        if given:
            unseen = scores_of(model.ensemble, given.block)
        else:  # the trials stand in for the model, with the same balancing
            unseen = np.einsum("m,mor->ro", weights, scores) + (model.ensemble.base - loss.base)
        predicted = model.outputs.point(model.outputs.outcome(unseen))
        blocks = [fold.validation.block for fold in folds]
        if isinstance(blocks[0], np.ndarray):
            model = self._with_intervals(model, np.concatenate(blocks), held, predicted)
        else:
            model = self._with_intervals_from_few_columns(model, blocks, held, predicted)
        if given or is_plenty or not model.calibration:
            return model
        return replace(model, calibration=scaled(model.calibration, REFITTED_ERROR))

    def _final(
        self,
        asked: BoostingOptions,
        trial: Trial,
        least_rate: float,
        loss: Loss,
        given: Validation | None,
        member: int,
        rows: TrainingRows,
    ) -> Member:
        """Smaller steps trace nearly the same path, a little better, in proportionally more rounds."""
        distance = trial.distance * (1 if given else FURTHER_ON_ALL_ROWS)
        most = most_rounds(asked, loss, round(MOST_FINAL_ROUNDS * FINAL_RATE / least_rate))
        rate = round(min(max(least_rate, distance / most), trial.options.learning_rate), 4)
        options = replace(trial.options, learning_rate=asked.settled(learning_rate=rate).learning_rate)
        executor = start_boosting(rows, options, self.seed + member)
        if given:
            final = run_until_flat(executor, options, given, most)
            return Member(options, final.first_rounds(final.best_round))
        rounds = min(max(round(distance / options.learning_rate), 1), most)
        return Member(options, run(executor, rounds, "Boosting"))

    def _with_intervals_from_few_columns(
        self, model: Model, blocks: list[Any], held: Outcome, predicted: np.ndarray
    ) -> Model:
        places = np.argsort(-model.importances, kind="stable")[:SPARSE_SPREAD_COLUMNS]
        schema = Schema(tuple(model.schema.columns[place] for place in places), model.schema.named)
        block = np.concatenate([dense_columns(each, places) for each in blocks])
        few = self._with_intervals(replace(model, schema=schema), block, held, predicted)
        return replace(few, schema=model.schema, spread=few.spread and renumbered(few.spread, places))

    def _with_intervals(self, model: Model, block: np.ndarray, held: Outcome, predicted: np.ndarray) -> Model:
        if self.offset:
            offsets = self.offset(block)
            held = held.with_values(held.values * held.unit + offsets)
            return with_intervals(model, block, held, predicted + offsets, NO_LIMITS)
        sample = self.rows.sample
        least, greatest = (float(end * sample.unit) for end in self.rows.ends)
        return with_intervals(
            model, block, held, predicted, limits_of(sample.values * sample.unit, least, greatest)
        )


def _model(schema: Schema, loss: Loss, runs: list[Run], weights: np.ndarray) -> Model:
    """The runs share their base, so their weighted mean is one sum of trees."""
    gains, ensembles = np.zeros(len(schema.features)), []
    for each, weight in zip(runs, weights, strict=True):
        gains[: each.gains.shape[1]] += weight * each.gains.sum(axis=0)
        ensembles.append(replace(each.ensemble, values=each.ensemble.values * weight))
    ensemble = concatenate(ensembles) if len(runs) > 1 else runs[0].ensemble
    importances = shares(schema.by_column(gains))
    return Model("boosting", schema, loss.target, ensemble, importances, loss.link, variance_power=loss.power)


def _choices(members: list[Member], weights: np.ndarray, plain: Trial) -> dict[str, Any]:
    """The heaviest member's settings, or else the plain trial's, with the rounds of all."""
    heaviest, rounds = members[int(weights.argmax())], sum(len(each.run.gains) for each in members)
    tuned = Member(plain.options, plain.runs[0]).settings | heaviest.settings | {"n_estimators": rounds}
    if len(members) == 1 and heaviest.options and not heaviest.options.random_cuts:
        return tuned
    listed = zip(members, weights.tolist(), strict=True)
    return tuned | {
        "members": [each.settings | each.kind | {"weight": round(weight, 3)} for each, weight in listed]
    }
