"""Fitting an additive model: the curves, then the pairs that held-out rows confirm, then the tables."""

from dataclasses import replace

import numpy as np

from ...kernels.levelwise.terms import LEVELS, NUMBER, Layout
from ...model.fitted import Model
from ...model.scorecard import as_scorecard, check_two_classes
from ...model.term_trees import ensemble_of
from ...model.terms import Additive, importances_of
from ...support.algebra import serial_algebra
from ..binning.coded_table import CodedTable
from ..boosting.balance import balanced
from ..boosting.executor import LocalRows
from ..boosting.losses import loss_for
from ..intervals.boosted import limits_of_rows
from ..intervals.spread import with_intervals
from ..options import directions
from ..outcome import Outcome
from .bags import Bags
from .drafts import with_drafts
from .groupings import Grouping
from .options import AdditiveOptions, ScorecardOptions
from .pairing import Pairing
from .straight_start import start_straight
from .tables import Curve, decimals_for, main_curves, rounded, term_of, widened


@serial_algebra
def fit_additive(
    table: CodedTable, outcome: Outcome, options: AdditiveOptions, seed: int, threads: int
) -> Model:
    if isinstance(options, ScorecardOptions):
        check_two_classes(outcome.target)
    rows = LocalRows(table, outcome, threads)
    bags = Bags.of(table, outcome, options, loss_for(options, rows.sample, rows.ends[0]), seed, threads)
    model, mains, scores = boost_bags(rows, bags, options)
    if outcome.class_count == 2:
        signs = directions(options.monotonic_cst, table.schema, outcome)
        model = with_drafts(model, mains, bags, scores[0], outcome, signs, options)
    if isinstance(options, ScorecardOptions):
        return as_scorecard(model, options.max_columns, options.scale)
    if outcome.class_count or outcome.volumes is not None:  # a rate's errors depend on the exposure
        return model
    predicted = model.outputs.point(model.outputs.outcome(scores.T))
    return with_intervals(model, table.decode(bags.held_rows), bags.held, predicted, limits_of_rows(rows))


@serial_algebra
def boost_bags(
    rows: LocalRows, bags: Bags, options: AdditiveOptions
) -> tuple[Model, list[Curve], np.ndarray]:
    """The model, its curves before any pair, and the (outputs, rows) scores of the bags' testing rows."""
    table, outcome = rows.table, rows.outcome
    signs = directions(options.monotonic_cst, table.schema, outcome)
    # A wide category enters by its level score.
    features = [place for place, bins in enumerate(table.book.features) if not bins.is_wide_category]
    columns = [Grouping.finest(table, feature) for feature in features]
    codes, layout = np.column_stack([each.of_rows() for each in columns]), _curve_layout(columns, signs)
    bags.start_terms(codes)
    start_straight(bags, columns, codes, layout)
    rounds, drift = bags.boost(layout, options)
    tables = np.concatenate([bags.tables, drift[None]])
    mains, pairing = main_curves(columns, tables, outcome), Pairing(columns, tables, bags, outcome, options)
    # A pair could turn a monotone curve round.
    pairing.search([curve for curve, sign in zip(mains, layout.directions, strict=True) if not sign])
    model = _model_of([*main_curves(columns, tables, outcome), *pairing.kept], rows, bags)
    tuned = {"n_estimators": rounds, "interactions": len(pairing.kept)}
    return replace(model, tuned=tuned), mains, pairing.scores


def _model_of(curves: list[Curve], rows: LocalRows, bags: Bags) -> Model:
    schema, loss, noise = rows.table.schema, bags.loss, bags.row_noise()
    terms = [widened(term_of(curve, bags.share, rows.outcome), noise, loss.longest_step) for curve in curves]
    decimals = decimals_for(terms)
    terms = [
        replace(term, values=rounded(term.values, decimals), errors=rounded(term.errors, decimals))
        for term in terms
    ]
    base = loss.base + sum(curve.mean_of(curve.by_bag).mean(axis=0) for curve in curves)
    model = Model(
        "additive",
        schema,
        loss.target,
        ensemble_of(terms, base),
        importances_of(terms, schema),
        loss.link,
        variance_power=loss.power,
        additive=Additive(tuple(terms)),
    )
    base = balanced(model, rows).ensemble.base
    return replace(model, ensemble=replace(model.ensemble, base=rounded(base, decimals)))


def _curve_layout(columns: list[Grouping], signs: np.ndarray) -> Layout:
    return Layout(
        kinds=np.array([LEVELS if each.is_set else NUMBER for each in columns]),
        sizes=np.array([(each.size, 1) for each in columns]),
        directions=np.array([signs[each.feature] for each in columns], np.int64),
    )
