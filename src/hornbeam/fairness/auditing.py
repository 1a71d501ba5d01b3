"""Error rates by group, for any decisions, scores or numeric predictions."""

import math
from typing import Any

import numpy as np

from ..model.decision import Groups, GroupThresholds, decide
from ..model.schema import Target
from ..problem.outside_predictions import are_amounts, check_same_length, shared_classes
from ..problem.positive import find_class
from ..support.checks import check
from ..support.errors import HornbeamError, quote
from ..support.interface import option
from ..support.results import with_notices
from ..tables.cells import Cells, cells_of, name_of_column
from ..tables.encoding import encode_target
from .audit_result import Audit
from .comparing import Decisions, audit_amounts, audit_classes
from .groups import find_groups, group_columns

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
    `sensitive_features` are crossed, and many numbers are put in bands.
    The `reference` is the largest group unless named.
    """
    actual = cells_of(y_true, "y_true")
    predicted = cells_of(y_pred, "y_pred")
    check_same_length(actual, predicted)
    groups = find_groups(group_columns(sensitive_features), len(actual.values), banded=True)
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
        check("threshold", threshold, math.isfinite(threshold), "a number")
        scores = encode_target(source, predicted, False)[1]
        target, classes, _ = shared_classes(actual, actual, positive)
        if len(target.classes) != 2 and positive is None:
            raise HornbeamError(
                f"A threshold decides between two classes, and {quote(name)} has {len(target.classes)}. "
                f"Pass {option('positive')} to name one."
            )
        yes = target.positive if positive is None else find_class(target.classes, positive)
        decisions = Decisions(
            target.classes[yes], classes == yes, scores >= threshold, scores, np.array([threshold])
        )
        return audit_classes(name, [decisions], groups, reference)
    if are_amounts(actual, predicted) and len(np.unique(actual.values[:5000])) > 2:
        values = [encode_target(*column, False)[1] for column in (truth, prediction)]
        return audit_amounts(name, values[1] - values[0], groups, reference)
    target, classes, decided = shared_classes(actual, predicted, positive)
    if len(target.classes) > 2 >= len(np.unique(classes)):
        raise HornbeamError(
            f"{quote(source)} holds values that are not classes of {quote(name)}. "
            f"Pass {option('threshold')} if they are scores."
        )
    shares = None if scores is None else np.asarray(scores, np.float64)
    if shares is not None and (len(shares) != len(classes) or np.isnan(shares).any()):
        raise HornbeamError("There must be one score for each row, and none missing.")
    if shares is not None and shares.ndim == 1:
        shares = np.column_stack([shares] * len(target.classes))
    only = find_class(target.classes, positive) if positive is not None else None
    decisions_by_class = [
        Decisions(
            target.classes[each],
            classes == each,
            decided == each,
            None if shares is None else shares[:, each],
        )
        for each in _spoken_classes(target, only)
    ]
    return audit_classes(name, decisions_by_class, groups, reference)


def audit_outcome(
    target: Target,
    actual: np.ndarray,
    outcome: np.ndarray,
    groups: Groups,
    reference: str | None = None,
    only: int | None = None,
    rule: GroupThresholds | None = None,
    deciding_groups: Groups | None = None,
) -> Audit:
    """A model's values, or its probabilities as `rule` turns them into classes. `only` is the class to audit."""
    if not target.classes:
        return audit_amounts(target.name, outcome - actual, groups, reference)
    decided = decide(outcome, rule, target.positive, deciding_groups)
    decisions = [
        Decisions(
            target.classes[each],
            actual == each,
            decided == each,
            outcome[:, each],
            rule.for_rows(deciding_groups) if rule and each == target.positive else None,
        )
        for each in _spoken_classes(target, only)
    ]
    return audit_classes(target.name, decisions, groups, reference)


def _spoken_classes(target: Target, only: int | None) -> list[int]:
    if only is not None:
        return [only]
    if len(target.classes) > MOST_CLASSES:
        raise HornbeamError(
            f"The target has {len(target.classes):,} classes, and an audit shows at most {MOST_CLASSES}. "
            f"Pass {option('positive')} to name one."
        )
    return [target.positive] if len(target.classes) == 2 else list(range(len(target.classes)))
