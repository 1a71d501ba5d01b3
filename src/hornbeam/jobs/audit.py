"""Auditing a table's score column, or a saved model on a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..fairness.audit_result import Audit
from ..fairness.auditing import audit_cells, audit_outcomes
from ..fairness.groups import find_groups
from ..fairness.proxies import find_proxies
from ..model.fitted import Model
from ..predict.predictions import predict_point
from ..problem.positive import find_class
from ..support.errors import HornbeamError, count_of, quote
from ..support.progress import notify
from ..support.results import with_notices
from ..support.threads import thread_count
from ..tables.cells import cells_of
from ..tables.encoding import describe, encode
from ..tables.reading.labels import few_labels, merge_spellings
from ..tables.reading.names import resolve_name, resolve_names
from ..tables.reading.options import ReadOptions
from ..tables.reading.sources import as_table
from .evaluate import labelled_rows, warn_of_training_rows
from .predict import decisions_of, groups_in


@with_notices
def audit_score(
    data: Any,
    target: str,
    groups: Sequence[str],
    score: str,
    threshold: float | None,
    positive: Any,
    reference: str | None,
    options: ReadOptions,
) -> Audit:
    frame = as_table(data, replace(options, needed=(target, score, *groups))).frame
    target = resolve_name(target, frame.columns)
    score = resolve_name(score, frame.columns)
    for name in (target, score):
        if (missing := cells_of(frame[name], name).is_missing()).all():
            raise HornbeamError(f"Column {quote(name)} is missing in every row.")
        if missing.any():
            notify(f"Left out {count_of(int(missing.sum()), 'row')} where {quote(name)} is missing.")
            frame = frame.filter(~missing)
    members = groups_in(frame, resolve_names(groups, frame.columns))
    truth, prediction = ((name, cells_of(frame[name], name)) for name in (target, score))
    others = (
        (name, cells_of(frame[name], name))
        for name, dtype in frame.schema.items()
        if name not in (target, score) and not dtype.is_nested() and not frame[name].equals(frame[score])
    )
    proxies = find_proxies(
        ((column := describe(name, cells), encode(column, cells)) for name, cells in others), members
    )
    return replace(
        audit_cells(truth, prediction, members, None, threshold, positive, reference), proxies=proxies
    )


@with_notices
def audit_model(
    data: Any,
    target: str | None,
    groups: Sequence[str],
    model: Model,
    threshold: float | None,
    positive: Any,
    reference: str | None,
    options: ReadOptions,
) -> Audit:
    rows = labelled_rows(model, data, target, options, groups)
    warn_of_training_rows(model, rows.matrix)
    labels = {name: merge_spellings(rows.extra[name], few_labels(rows.extra[name])) for name in groups}
    members = find_groups({name: cells_of(cells, name) for name, cells in labels.items()}, len(rows.actual))
    outcome = predict_point(model, rows.matrix, thread_count())
    classes = model.target.classes
    only = None if positive is None else find_class(classes, positive)
    decided = decisions_of(model, outcome, rows.deciding_groups)
    if threshold is not None:
        if len(classes) != 2 and only is None:
            raise HornbeamError("--threshold needs a model of two classes, or --positive to name one.")
        only = model.target.positive if only is None else only
        decided = np.where(outcome[:, only] >= threshold, only, -1)
    result = audit_outcomes(model.target, rows.actual, outcome, decided, members, reference, only)
    return replace(
        result,
        threshold=threshold,
        proxies=find_proxies(zip(model.schema.columns, rows.matrix.T, strict=True), members),
    )
