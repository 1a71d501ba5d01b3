"""A scorecard: an additive model whose terms are whole points."""

from bisect import bisect_left
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from ..support.checks import check, is_amount, is_whole
from ..support.errors import HornbeamError, quote
from ..support.interface import option, worded
from ..support.progress import notify
from .card_lines import with_cautious_unknowns, with_equal_lines_joined, with_whole_cuts
from .decision import GroupThresholds, decide
from .fitted import Model
from .schema import Target
from .term_trees import ensemble_of
from .terms import Additive, Scale, Term, importances_of

CARD_COLUMNS, CARD_RANGES = 10, 6
LARGEST_SETTING = 10**6
TIE_BREAK = 1e-11
"""In log-odds. Without it, rounding would decide among the rows of a total that lies exactly on a threshold."""


class Points(NamedTuple):
    """A row's total is `start` plus its entry in each term. Each term's least is 0."""

    start: int
    by_term: list[np.ndarray]


def check_two_classes(target: Target) -> None:
    if len(target.classes) != 2:
        raise HornbeamError(
            f"A scorecard is for two classes, and {quote(target.name)} has {len(target.classes) or 'none'}. "
            + worded(command="Name one against the rest with --positive", python="Fit one against the rest")
            + ", or read the additive model's shapes."
        )


def check_scale(scale: Scale) -> None:
    for name, value in asdict(scale).items():
        may_be_zero = name == "base_points"
        is_sound = is_amount(value) and (may_be_zero or value > 0) and value <= LARGEST_SETTING
        check(name, value, is_sound, f"a number {'from' if may_be_zero else 'above'} 0, up to a million")


def _points(terms: tuple[Term, ...], base: float, scale: Scale, target: Target) -> Points:
    sign = 1 if target.positive else -1  # scores are the second class's
    exact = [-sign * scale.points_per_log_odds * term.values[:, 0] for term in terms]
    by_term = [np.rint(own - own.min()).astype(np.int64) for own in exact]
    # The start takes up what rounding did to the average row.
    moved = sum(
        np.average(own - whole, weights=term.weights)
        for own, whole, term in zip(exact, by_term, terms, strict=True)
    )
    return Points(round(scale.points(sign * base) + moved), by_term)


def points_of(card: Model) -> Points:
    assert card.additive and card.additive.scale
    return _points(card.additive.terms, card.ensemble.base[0], card.additive.scale, card.target)


def total_points(card: Model, matrix: np.ndarray) -> np.ndarray:
    """For encoded rows."""
    assert card.additive
    block, (start, by_term) = card.schema.with_derived(matrix), points_of(card)
    tables = zip(card.additive.terms, by_term, strict=True)
    return start + np.sum([points[term.cells(block)] for term, points in tables], axis=0)


def score_by_total(card: Model) -> tuple[float, float]:
    """The card's score is `(even - total) * slope`. This gives `even` and `slope`."""
    assert card.additive and card.additive.scale
    start, by_term = points_of(card)
    slope = (1 if card.target.positive else -1) / card.additive.scale.points_per_log_odds
    worst = (term.values[own.argmin(), 0] for term, own in zip(card.additive.terms, by_term, strict=True))
    return start + float(card.ensemble.base[0] + sum(worst)) / slope, slope


def cut_off(card: Model, threshold: float | None) -> int | None:
    """The highest total on the card that is decided as the positive class, if any is."""
    (start, by_term), (even, slope) = points_of(card), score_by_total(card)
    rule, positive = None if threshold is None else GroupThresholds.for_all(threshold), card.target.positive

    def is_negative(total: int) -> bool:
        shares = card.outputs.outcome(np.array([[(even - total) * slope]]))
        return bool(decide(shares, rule, positive)[0] != positive)

    totals = range(start, start + sum(int(points.max()) for points in by_term) + 1)
    count = bisect_left(totals, True, key=is_negative)
    return totals[count - 1] if count else None


def as_scorecard(model: Model, max_columns: int = CARD_COLUMNS, scale: Scale | None = None) -> Model:
    """The model's draft of at most so many columns, in whole points. A column that earns none is left out."""
    if not model.additive:
        raise HornbeamError(
            f"A scorecard is drawn from an additive model. Fit one with {option('model', 'additive')}."
        )
    check_two_classes(model.target)
    if model.additive.scale:
        return model
    scale = scale or Scale()
    check_scale(scale)
    is_drafted = is_whole(max_columns, 1) and max_columns <= max(CARD_COLUMNS, len(model.additive.drafts))
    is_drafted |= is_whole(max_columns, 1) and len(model.additive.drafts) >= _curves(model.additive)
    check("max_columns", max_columns, is_drafted, f"from 1 to {CARD_COLUMNS} (for more, fit a Scorecard)")
    if model.thresholds:
        notify("The saved threshold was chosen for other scores, so the scorecard does not take it over.")
    draft, sign = model.additive.drafts[:max_columns][-1], 1 if model.target.positive else -1
    start, by_term = _points(draft.terms, draft.base, scale, model.target)
    terms, average, schema = list[Term](), float(start), model.schema
    for drafted, points in map(with_equal_lines_joined, draft.terms, by_term):
        if points.any() or not terms:
            term, schema = with_cautious_unknowns(with_whole_cuts(drafted, schema), points, schema)
            mean = np.average(points, weights=term.weights)
            terms.append(replace(term, values=sign * (mean - points[:, None]) / scale.points_per_log_odds))
            average += mean
    return replace(
        model,
        method="scorecard",
        schema=schema,
        ensemble=ensemble_of(terms, np.array([sign * (scale.log_odds(average) + TIE_BREAK)])),
        importances=importances_of(terms, schema),
        parameters=model.parameters | asdict(scale) | {"max_columns": int(max_columns)},
        tuned={},
        thresholds=None,
        additive=Additive(tuple(terms), full_auc=model.additive.full_auc, scale=scale, auc=draft.auc),
    )


def _curves(additive: Additive) -> int:
    return sum(len(term.axes) == 1 for term in additive.terms)
