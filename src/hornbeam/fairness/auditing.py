"""Error rates by group, for any decisions, scores or numeric predictions."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..metrics.curves import equal_bins
from ..model.decision import Groups
from ..model.schema import Target
from ..problem.outside_predictions import are_amounts, check_same_length, shared_classes
from ..problem.positive import find_class
from ..support.errors import HornbeamError, quote
from ..support.results import with_notices
from ..tables.cells import Cells, cells_of, name_of_column
from ..tables.encoding import encode_target
from ..tables.reading.names import resolve_name
from .audit_result import Audit, Gaps
from .groups import find_groups, group_columns
from .rates import GroupRates, decision_rates, error_rates, gap_between, widest_gap
from .sweep import sweep_thresholds

MOST_CLASSES = 30


@with_notices
def audit(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    scores: Any = None,
    threshold: float | None = None,
    positive: Any = None,
    reference: str | None = None,
) -> Audit:
    """Compare groups' errors, with 95% intervals and the gaps that sampling noise alone would give.

    `y_pred` holds decisions or numeric predictions; with `threshold`, it holds scores, and a decision is
    positive where score >= threshold. `scores` add AUC and calibration to decisions. Several columns in
    `sensitive_features` are crossed. The `reference` is the largest group unless named.
    """
    actual = cells_of(y_true, "y_true")
    predicted = cells_of(y_pred, "y_pred")
    check_same_length(actual, predicted)
    groups = find_groups(group_columns(sensitive_features), len(actual.values))
    return audit_cells(
        (name_of_column(y_true, "y_true"), actual),
        ("y_pred", predicted),
        groups,
        scores,
        threshold,
        positive,
        reference,
    )


def audit_cells(
    truth: tuple[str, Cells],
    prediction: tuple[str, Cells],
    groups: Groups,
    scores: Any,
    threshold: float | None,
    positive: Any,
    reference: str | None,
) -> Audit:
    (name, actual), (source, predicted) = truth, prediction
    if threshold is not None:
        scores = encode_target(source, predicted, False)[1]
        target, classes, _ = shared_classes(actual, actual, positive)
        if len(target.classes) != 2 and positive is None:
            raise HornbeamError(
                f"A threshold decides between two classes, and {quote(name)} has {len(target.classes)}. "
                "Pass --positive to name one."
            )
        yes = target.positive if positive is None else find_class(target.classes, positive)
        return _decisions(
            name,
            target.classes[yes],
            classes == yes,
            scores >= threshold,
            scores,
            threshold,
            groups,
            reference,
        )
    if are_amounts(actual, predicted) and len(np.unique(actual.values[:5000])) > 2:
        values = [encode_target(*column, False)[1] for column in (truth, prediction)]
        return audit_outcomes(Target(name), values[0], values[1], None, groups, reference)
    target, classes, decided = shared_classes(actual, predicted, positive)
    if len(target.classes) > 2 >= len(np.unique(classes)):
        raise HornbeamError(
            f"{quote(source)} holds values that are not classes of {quote(name)}. "
            "If they are scores, pass --threshold."
        )
    shares = None if scores is None else np.asarray(scores, np.float64)
    if shares is not None and (len(shares) != len(classes) or np.isnan(shares).any()):
        raise HornbeamError("There must be one score for each row, and none missing.")
    if shares is not None and shares.ndim == 1:
        shares = np.column_stack([shares] * len(target.classes))
    only = find_class(target.classes, positive) if positive is not None else None
    return audit_outcomes(replace(target, name=name), classes, shares, decided, groups, reference, only)


def audit_outcomes(
    target: Target,
    actual: np.ndarray,
    outcome: np.ndarray | None,
    decided: np.ndarray | None,
    groups: Groups,
    reference: str | None,
    only: int | None = None,
) -> Audit:
    """`outcome` holds values or (rows, classes) scores; `decided` holds class numbers."""
    if decided is None:
        assert outcome is not None
        errors = outcome - actual
        return _by_group(target.name, None, None, groups, reference, lambda rows: error_rates(errors[rows]))
    spoken = [target.positive] if len(target.classes) == 2 else list(range(len(target.classes)))
    if only is not None:
        spoken = [only]
    if len(spoken) > MOST_CLASSES:
        raise HornbeamError(
            f"The target has {len(spoken):,} classes, and an audit shows at most {MOST_CLASSES}. "
            "Pass --positive to name one."
        )
    audits = {
        str(target.classes[each]): _decisions(
            target.name,
            target.classes[each],
            actual == each,
            decided == each,
            None if outcome is None else outcome[:, each],
            None,
            groups,
            reference,
        )
        for each in spoken
    }
    first = next(iter(audits.values()))
    return replace(first, by_class=audits) if len(audits) > 1 else first


def _decisions(
    name: str,
    positive: Any,
    truth: np.ndarray,
    decided: np.ndarray,
    scores: np.ndarray | None,
    threshold: float | None,
    groups: Groups,
    reference: str | None,
) -> Audit:
    bins = None if scores is None else equal_bins(scores, 10)
    are_probabilities = scores is not None and bool(scores.min() >= 0 and scores.max() <= 1)

    def rates(rows: Any) -> GroupRates:
        return decision_rates(
            truth[rows],
            decided[rows],
            None if scores is None else scores[rows],
            None if bins is None else bins[rows],
            are_probabilities,
        )

    result = _by_group(name, positive, threshold, groups, reference, rates)
    if scores is None:
        return result
    return replace(result, _sweep=sweep_thresholds(truth, decided, scores, threshold, groups))


def _by_group(
    name: str, positive: Any, threshold: float | None, groups: Groups, reference: str | None, rates: Any
) -> Audit:
    sizes = np.bincount(groups.of_row, minlength=len(groups.keys))
    names = groups.names
    members = np.split(np.argsort(groups.of_row.astype(np.uint16), kind="stable"), np.cumsum(sizes)[:-1])
    by_group = {
        names[group]: rates(members[group]) for group in np.argsort(-sizes, kind="stable") if sizes[group]
    }
    reference = (
        next(iter(by_group)) if reference is None else resolve_name(str(reference), list(by_group), "group")
    )
    gaps = {}
    for measure, standard in by_group[reference].estimates.items():
        against = {
            group: gap_between(each.estimates[measure], standard)
            for group, each in by_group.items()
            if group != reference
        }
        gaps[measure] = Gaps(widest_gap(by_group.values(), measure), against)
    by_column = {}
    if len(groups.columns) > 1:
        for place, column in enumerate(groups.columns):
            codes, of_key = np.unique([key[place] for key in groups.keys], return_inverse=True)
            alone = Groups((column,), [(code,) for code in codes.tolist()], of_key[groups.of_row])
            by_column[column.name] = _by_group(name, positive, threshold, alone, None, rates)
    columns = [column.name for column in groups.columns]
    return Audit(
        name, positive, threshold, columns, reference, rates(slice(None)), by_group, gaps, by_column=by_column
    )
