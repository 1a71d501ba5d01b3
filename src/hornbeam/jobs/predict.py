"""Running a saved model over a table, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from ..explain.explanation import Explanation
from ..explain.one_row import explain
from ..explain.reasons import reasons
from ..metrics.ranking import Budget
from ..metrics.shift import ShiftMeter
from ..model.decision import decide
from ..model.fitted import UNNAMED, Model
from ..model.scorecard import total_points
from ..predict.intervals import predict_interval
from ..predict.predictions import predict_outcome
from ..support.carrying import beside_inputs
from ..support.errors import HornbeamError, count_of
from ..support.interface import option
from ..support.progress import notify
from ..support.results import with_notices
from ..support.threads import thread_count
from ..tables.reading.names import resolve_names
from ..tables.reading.options import ReadOptions
from ..train.exposure import times_exposure
from .batches import deciding_groups, exposure_in, read_batches
from .overrides import require_two_classes
from .selection import Scored, positives_by_rank, with_top_positive


@dataclass(frozen=True)
class Wanted:
    """What to write besides the prediction, and for which rows."""

    carry: Sequence[str] | None = None  # the input's columns; None for all
    interval: float | None = None
    reasons: int = 0
    top: Budget | None = None
    ranked: bool = False  # only the rows that are decided positive, the likeliest first


def predict_table(model: Model, data: Any, options: ReadOptions, wanted: Wanted) -> Iterator[pl.DataFrame]:
    """Every input row in order, unless they are ranked: its columns as they were read, then the prediction."""
    if wanted.interval is not None:
        model.require_no_exposure("Intervals")
    if model.exposure == UNNAMED:
        notify("The model names no column of exposure, so it predicts the amount for one unit of it.")
    if wanted.top or wanted.ranked:
        require_two_classes(model, "top" if wanted.top else "ranked")
    if wanted.top and model.thresholds:
        notify(
            f"{option('top')} takes the place of the model's threshold"
            + ("s by group." if model.thresholds.columns else ".")
        )
        model = replace(model, thresholds=None)
    positive, batches = model.target.positive, _scored(model, data, options, wanted.carry)
    if wanted.top:
        batches = with_top_positive(batches, wanted.top, positive)
    if not wanted.ranked:
        return (_as_table(model, batch, wanted) for batch in batches)
    return iter([_as_table(model, positives_by_rank(batches, positive), wanted)])


def _scored(model: Model, data: Any, options: ReadOptions, carry: Sequence[str] | None) -> Iterator[Scored]:
    target, meter = model.target, model.summary and ShiftMeter(model, model.summary)
    for batch in read_batches(model, data, options):
        if meter:
            meter.add(batch.matrix)
        outcome, decided = predict_outcome(model, batch.matrix, thread_count()), None
        outcome = times_exposure(outcome, exposure_in(model, batch.typed))
        if target.classes:
            decided = decide(outcome, model.thresholds, target.positive, deciding_groups(model, batch.typed))
        names = batch.source.columns if carry is None else resolve_names(carry, batch.source.columns)
        yield Scored(pl.DataFrame([batch.source[name] for name in names]), batch.matrix, outcome, decided)
    if meter and (shift := meter.result()).shifted:
        notify(f"{shift.headline} Where outcomes are known, evaluate shows whether the model still holds.")


def _as_table(model: Model, batch: Scored, wanted: Wanted) -> pl.DataFrame:
    target, outcome, threads = model.target, batch.outcome, thread_count()
    added: dict[str, Any] = {"rank": np.arange(1, len(outcome) + 1)} if wanted.ranked else {}
    if batch.decided is None:
        added["prediction"] = pl.Series(model.outputs.point(outcome), nan_to_null=True)
    else:
        added["prediction"] = pl.Series(target.classes, strict=False).gather(batch.decided)
    added |= {label: outcome[:, place] for place, label in enumerate(model.outputs.labels)}
    if model.method == "scorecard":
        added["points"] = total_points(model, batch.matrix)
    if wanted.interval is not None:
        added["lower"], added["upper"] = predict_interval(model, batch.matrix, wanted.interval, threads).T
    if wanted.reasons:
        added |= reasons(model, batch.matrix, wanted.reasons, threads, batch.decided).to_dict()
    return beside_inputs(batch.carried, [pl.Series(name, cells) for name, cells in added.items()])


@with_notices
def explain_row(model: Model, data: Any, options: ReadOptions, row: int) -> Explanation:
    """`row` counts from 1, below the header."""
    if model.exposure is not None:
        notify("This explains the amount for one unit of exposure.")
    last = 0
    for batch in read_batches(model, data, options):
        last = batch.first_row + len(batch.matrix) - 1
        if row <= last:
            place = row - batch.first_row
            return explain(
                model, batch.matrix[[place]], deciding_groups(model, batch.typed.slice(place, 1)), row
            )
    raise HornbeamError(f"There is no row {row:,}: the data has {count_of(last, 'row')}.")
