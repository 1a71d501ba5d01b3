"""Adding rounds to a boosted model, on the rows that it was fitted to or on others like them."""

from dataclasses import replace

import numpy as np

from ...model.derived import Derived
from ...model.ensemble import concatenate
from ...model.fitted import Model
from ...model.schema import Column, Schema
from ...support.errors import HornbeamError, listing
from ...tables.frames import Frame
from ..blending.assembly import TUNED
from ..importances import shares
from ..options import AUTO
from ..tuning.boosting_pilot import run_until_flat
from .blocks import renumbered, scores_of
from .executor import LocalRows
from .given_rows import GivenRows
from .losses import loss_for
from .options import BoostingOptions
from .rounds import run
from .workspace import configure

AFRESH = "Set warm_start=False to fit afresh."


def check_columns(earlier: Model, frame: Frame) -> None:
    if frame.names != earlier.schema.names:
        raise HornbeamError(
            f"A warm start needs the model's columns in their order: {listing(earlier.schema.names)}. {AFRESH}"
        )


def boost_further(
    earlier: Model,
    frame: Frame,
    rows: LocalRows,
    options: BoostingOptions,
    seed: int,
    validation: GivenRows | None,
) -> Model:
    """Up to `n_estimators` rounds in all. Only given rows can stop it sooner: the model has seen the others."""
    loss, schema = loss_for(options, rows.sample, rows.ends[0]), rows.table.schema
    if (loss.target.classes, loss.target.quantiles, loss.link) != (
        earlier.target.classes,
        earlier.target.quantiles,
        earlier.link,
    ) or earlier.slopes:
        raise HornbeamError(
            f"A warm start needs the same classes and kind of loss, and constant leaves. {AFRESH}"
        )
    done = len(earlier.ensemble) // earlier.target.outputs
    if options.n_estimators == AUTO or options.n_estimators < done:
        raise HornbeamError(
            f"The model has {done:,} rounds, and a warm start adds to them. Set n_estimators to a larger total. "
            + "Or set warm_start=False to fit afresh."
        )
    if options.n_estimators == done:
        return earlier
    numbers = _numbers_in(earlier.schema, schema)
    options = replace(
        options.settled(**{name: earlier.tuned[name] for name in TUNED if name in earlier.tuned}),
        features=tuple(np.flatnonzero(numbers >= 0).tolist()),
    )
    given = validation.validation(rows, options) if validation else None
    if validation and given:
        scores = scores_of(earlier.ensemble, validation.block(earlier.schema, given.outcome.rows))
        given.outcome = replace(given.outcome, scores=scores)
    rows = replace(
        rows, outcome=replace(rows.outcome, scores=_training_scores(earlier, frame, rows, numbers))
    )
    config = configure(options, loss, rows.table, rows.sample, rows.count, seed)
    executor = rows.executor(replace(config, earlier_scales=earlier.scales))
    if given and options.stops_early(rows.count, has_validation=True):
        options = replace(options, learning_rate=config.growth.learning_rate)
        added = run_until_flat(executor, options, given, options.n_estimators - done, done)
        added = added.first_rounds(added.best_round)
    else:
        added = run(executor, options.n_estimators - done, "Boosting", given, rounds_before=done)
    total, columns = done + len(added.gains), map(_covering, earlier.schema.columns, schema.columns)
    importances = earlier.importances * done + shares(schema.by_column(added.gains.sum(axis=0))) * (
        total - done
    )
    return replace(
        earlier,
        schema=replace(earlier.schema, columns=tuple(columns)),
        ensemble=concatenate([earlier.ensemble, renumbered(added.ensemble, np.maximum(numbers, 0))]),
        importances=shares(importances),
        tuned=earlier.tuned and earlier.tuned | {"n_estimators": total},
        curve=added.curve.tolist(),
        scales=added.scales,
        variance_power=loss.power,
        thresholds=None,  # these and the intervals were measured on other trees
        calibration=None,
        spread=None,
    )


def _covering(earlier: Column, later: Column) -> Column:
    ends = [end for end in (earlier.low, earlier.high, later.low, later.high) if end is not None]
    return replace(
        earlier,
        has_missing=earlier.has_missing or later.has_missing,
        low=min(ends, default=None),
        high=max(ends, default=None),
        step=min(earlier.step, later.step),
    )


def _training_scores(earlier: Model, frame: Frame, rows: LocalRows, numbers: np.ndarray) -> np.ndarray:
    """Level scores that came from these very rows are read out of fold, as the earlier trees read them."""
    block = GivenRows(frame, rows.outcome.values).block(earlier.schema, rows.outcome.rows)
    for place, feature in enumerate(rows.table.schema.derived, len(frame.names)):
        if feature.operation == "score" and numbers[place] >= 0:
            block[:, numbers[place]] = rows.table.values(place)
    return scores_of(earlier.ensemble, block)


def _numbers_in(earlier: Schema, later: Schema) -> np.ndarray:
    """The earlier number of each later feature, or -1 for one that the earlier schema does not compute."""

    def key(feature: Derived) -> tuple[str, bytes]:
        return feature.name, feature.scores.tobytes()

    numbers = {key(feature): number for number, feature in enumerate(earlier.derived, len(earlier.columns))}
    return np.array([*range(len(later.columns)), *(numbers.get(key(each), -1) for each in later.derived)])
