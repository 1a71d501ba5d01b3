"""Auditing a table's score column, or a saved model on a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..fairness.audit_result import Audit
from ..fairness.auditing import audit_cells, audit_outcome
from ..fairness.comparing import Decisions, audit_classes
from ..fairness.policy import fixed_threshold
from ..fairness.proxies import find_proxies
from ..model.fitted import Model
from ..problem.positive import find_class
from ..support.errors import quote
from ..support.results import with_notices
from ..tables.cells import cells_of
from ..tables.encoding import describe, encode
from ..tables.reading.names import resolve_name, resolve_names
from ..tables.reading.options import ReadOptions
from ..tables.reading.sources import as_table
from .labelled import groups_of_table, labelled_rows, present_rows, warn_of_training_rows
from .overrides import require_named_exposure, speaking_of, with_threshold
from .weighting import warn_of_unweighted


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
    table = as_table(data, replace(options, needed=(target, score, *groups)))
    frame = table.frame
    target = resolve_name(target, frame.columns)
    score = resolve_name(score, frame.columns)
    for name in (target, score):
        frame = frame.filter(present_rows(cells_of(frame[name], name), quote(name)))
    members = groups_of_table(replace(table, frame=frame), resolve_names(groups, frame.columns))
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
    require_named_exposure(model)
    only = None if positive is None else find_class(model.target.classes, positive)
    is_one_of_many = only is not None and len(model.target.classes) > 2
    model = with_threshold(speaking_of(model, positive), None if is_one_of_many else threshold)
    rows = labelled_rows(model, data, target, options, groups).counted(model.target.name)
    assert rows.groups is not None
    warn_of_training_rows(model, rows.matrix)
    warn_of_unweighted(model, "an audit counts")
    outcome = model.outputs.point(rows.outcome(model))
    if is_one_of_many and only is not None and threshold is not None:
        scores, own = outcome[:, only], fixed_threshold(threshold).for_rows(None)
        decisions = Decisions(model.target.classes[only], rows.actual == only, scores >= own, scores, own)
        result = audit_classes(model.target.name, [decisions], rows.groups, reference)
    else:
        result = audit_outcome(
            model.target,
            rows.actual,
            outcome,
            rows.groups,
            reference,
            only,
            model.thresholds,
            rows.deciding_groups,
        )
    return replace(
        result, proxies=find_proxies(zip(model.schema.columns, rows.matrix.T, strict=True), rows.groups)
    )
