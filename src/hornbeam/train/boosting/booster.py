"""Boosting coded rows, and letting validation rows choose what was left to "auto"."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...model.fitted import Model
from ...tables.frames import Frame
from ..blending.assembly import Member, choices_of, model_of
from ..blending.curves import curves_beside
from ..blending.members import further_members
from ..blending.weights import blend_weights
from ..intervals.bands import scaled
from ..intervals.boosted import Offset, with_boosted_intervals
from ..options import AUTO
from ..outcome import Outcome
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
from .blocks import scores_of
from .executor import LocalRows, TrainingRows, side_by_side, start_boosting
from .given_rows import GivenRows
from .losses import Loss, loss_for
from .options import DEFAULT_ROUNDS, BoostingOptions
from .rounds import Validation, run


@dataclass(frozen=True)
class Booster:
    rows: TrainingRows
    seed: int
    frame: Frame | None = None  # the rows' own cells, which a blend derives columns from
    offset: Offset | None = None

    def fit(self, options: BoostingOptions, validation: GivenRows | None = None) -> Model:
        rows = self.rows
        given = validation.validation(rows, options) if validation else None
        least = min(rows.ends[0], given.outcome.values.min()) if given else rows.ends[0]
        loss = loss_for(options, rows.sample, least)
        if options.stops_early(rows.count, has_validation=given is not None):
            return self._tuned(options, loss, given)
        rounds = options.settled(n_estimators=DEFAULT_ROUNDS).n_estimators
        result = run(start_boosting(rows, options, self.seed), rounds, "Boosting", given)
        model = model_of(rows.table.schema, loss, [result], np.ones(1))
        model = balanced(model, rows) if options.is_refit else model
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
        weights = blend_weights(loss, scores, held.actual, held.weights) if blends else np.ones(1)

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
        model = model_of(rows.table.schema, loss, [each.run for each in finals], weights[weights > 0])
        curve = finals[0].run.curve if given else trials[0].curve
        model = replace(
            model, tuned=choices_of(finals, weights[weights > 0], trials[0]), curve=curve.tolist()
        )
        model = balanced(model, rows)
        if loss.target.classes or held.volumes is not None:  # a rate's errors depend on the exposure
            return model
        if given:
            unseen = scores_of(model.ensemble, given.block)
        else:  # the trials stand in for the model, with the same balancing
            unseen = np.einsum("m,mor->ro", weights, scores) + (model.ensemble.base - loss.base)
        blocks = [fold.validation.block for fold in folds]
        model = with_boosted_intervals(model, self.rows, blocks, held, unseen, self.offset)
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
