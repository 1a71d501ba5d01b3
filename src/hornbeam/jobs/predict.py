"""Running a saved model over a table, a batch at a time."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ..explain.explanation import Explanation
from ..explain.one_row import explain
from ..explain.reasons import reasons
from ..fairness.groups import find_groups
from ..fairness.policy import fixed_threshold
from ..metrics.ranking import Budget
from ..metrics.shift import ShiftMeter
from ..model.decision import Groups, decide
from ..model.fitted import UNNAMED, Model
from ..model.schema import Column
from ..model.scorecard import total_points
from ..predict.intervals import predict_interval
from ..predict.predictions import predict_outcome
from ..predict.ranges import out_of_range
from ..support.errors import HornbeamError, count_of, listing, quote
from ..support.interface import option, worded
from ..support.progress import notify
from ..support.results import with_notices
from ..support.threads import thread_count
from ..tables.cells import cells_of
from ..tables.encoding import encode_frame
from ..tables.frames import frame_of
from ..tables.levels import UnseenLevels
from ..tables.reading.conversion import type_by_schema
from ..tables.reading.locations import name_of
from ..tables.reading.names import find_name, resolve_names
from ..tables.reading.options import ReadOptions
from ..tables.reading.sources import as_polars, explained, open_source
from ..train.exposure import multipliers, times_exposure
from .selection import Scored, positives_by_rank, with_top_positive


class Batch(NamedTuple):
    source: pl.DataFrame  # as it was read: text stays text
    typed: pl.DataFrame  # the expected columns
    matrix: np.ndarray
    first_row: int  # from 1
    is_typed: bool  # whether the source has types of its own, so that its text is only text


def read_batches(
    model: Model, data: Any, options: ReadOptions, also: Sequence[Column] = ()
) -> Iterator[Batch]:
    """Type a source by the model's schema, and by `also`. At the end, report what the model had never seen."""
    also = [*also, *(model.thresholds.columns if model.thresholds else ())]
    also += [Column(model.exposure, "number")] if model.exposure else []
    options = replace(
        options,
        expected={column.name: column for column in (*also, *model.schema.columns)},
        habits=model.reading,
    )
    is_source = isinstance(data, str | os.PathLike)
    unseen = UnseenLevels()
    first_row, ranges = 1, None
    with explained(data if is_source else "The data"):
        opened = open_source(data, options) if is_source else None
        for batch in opened.batches() if opened else [as_polars(data)]:
            if not batch.height:
                continue
            if not model.schema.named and "x0" not in batch.columns:
                raise HornbeamError(
                    "The model was fitted on an array, so it knows its columns as "
                    f"{listing(model.schema.names)}. Name them so."
                )
            as_asked = {
                column.name: batch[found]
                for column in also
                if (found := find_name(column.name, batch.columns)) is not None
            }
            typed = type_by_schema(batch.with_columns(**as_asked), options, first_row)
            matrix = encode_frame(
                replace(model.schema, named=True), frame_of(typed), thread_count(), unseen=unseen
            )
            ranges = out_of_range(model, matrix) if ranges is None else ranges + out_of_range(model, matrix)
            yield Batch(batch, typed, matrix, first_row, opened is None or opened.is_typed)
            first_row += batch.height
    if first_row == 1:
        raise HornbeamError(f"{name_of(data)} has no rows.")
    if ranges and ranges.beyond:
        notify(str(ranges))
    unseen.report()


def groups_in(table: Any, names: Sequence[str]) -> Groups:
    if absent := [name for name in names if name not in getattr(table, "columns", ())]:
        raise HornbeamError(f"The model has thresholds by group, so the data needs {listing(absent)}.")
    return find_groups({name: cells_of(table[name], name) for name in names}, len(table))


def deciding_groups(model: Model, table: Any) -> Groups | None:
    """The groups that the model's thresholds go by, if they go by any."""
    columns = model.thresholds.columns if model.thresholds else ()
    return groups_in(table, [column.name for column in columns]) if columns else None


def exposure_in(model: Model, table: Any) -> np.ndarray | None:
    """From the model's own column, if it has one. NaN where it is missing."""
    if not (name := model.exposure):
        return None
    if name not in getattr(table, "columns", ()):
        raise HornbeamError(f"The model multiplies by the exposure in {quote(name)}, which the data lacks.")
    return multipliers(cells_of(table[name], name), f"The exposure {quote(name)}", may_be_missing=True)


def with_threshold(model: Model, threshold: float | None) -> Model:
    """The model as it decides with this threshold in place of its own."""
    if threshold is None:
        return model
    _require_two_classes(model, "threshold")
    if model.thresholds and model.thresholds.columns:
        notify("The threshold takes the place of the model's thresholds by group.")
    return replace(model, thresholds=fixed_threshold(threshold))


def _require_two_classes(model: Model, name: str) -> None:
    if len(model.target.classes) != 2:
        holds = f"has {len(model.target.classes):,}" if model.target.classes else "predicts numbers"
        remedy = worded(
            command=" Fit it with --positive to set one against the rest.",
            python=" Fit it to a target that sets one against the rest.",
        )
        raise HornbeamError(
            f"{option(name)} needs a model of two classes, and this one {holds}.{remedy * bool(model.target.classes)}"
        )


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
        _require_two_classes(model, "top" if wanted.top else "ranked")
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
        added |= reasons(model, batch.matrix, wanted.reasons, threads).to_dict()
    carried = [
        cells.alias(f"{cells.name}_input") if cells.name in added else cells for cells in batch.carried
    ]
    return pl.DataFrame([*carried, *(pl.Series(name, cells) for name, cells in added.items())])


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
