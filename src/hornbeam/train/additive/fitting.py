"""Fitting an additive model: the curves, then the pairs that held-out rows confirm, then the tables."""

from dataclasses import replace

import numpy as np

from ...kernels.levelwise.terms import LEVELS, NUMBER, Layout
from ...model.fitted import Model
from ...model.scorecard import as_scorecard, check_two_classes
from ...model.term_trees import ensemble_of
from ...model.terms import Additive
from ..binning.coded_table import CodedTable
from ..boosting.balance import balanced
from ..boosting.executor import LocalRows
from ..boosting.losses import loss_for
from ..intervals.bands import limits_of
from ..intervals.spread import with_intervals
from ..options import directions
from ..outcome import Outcome
from ..trees.grower import shares
from .bags import Bags
from .drafts import with_drafts
from .groupings import Grouping
from .options import AdditiveOptions, ScorecardOptions
from .pairing import Pairing
from .straight_start import start_straight
from .tables import decimals_for, main_curves, rounded, term_of


def fit_additive(
    table: CodedTable, outcome: Outcome, options: AdditiveOptions, seed: int, threads: int
) -> Model:
    if isinstance(options, ScorecardOptions):
        check_two_classes(outcome.target)
    rows, schema = LocalRows(table, outcome, threads), table.schema
    loss, signs = (
        loss_for(options, rows.sample, rows.ends[0]),
        directions(options.monotonic_cst, schema, outcome),
    )
    # A wide category enters by its level score.
    features = [place for place, bins in enumerate(table.book.features) if not bins.is_wide_category]
    columns = [Grouping.finest(table, feature) for feature in features]
    bags = Bags.of(table, outcome, options, loss, seed, threads)
    codes = np.column_stack([each.of_rows() for each in columns])
    layout = _curve_layout(columns, signs)
    bags.start_terms(codes)
    start_straight(bags, columns, codes, layout)
    rounds, drift = bags.boost(layout, options)
    tables = np.concatenate([bags.tables, drift[None]])
    mains, pairing = main_curves(columns, tables, outcome), Pairing(columns, tables, bags, outcome, options)
    pairing.search(
        [curve for curve in mains if not signs[curve.groupings[0].feature]]
    )  # a pair could turn one round
    curves, scores = [*main_curves(columns, tables, outcome), *pairing.kept], pairing.scores

    base = loss.base + sum(curve.mean_of(curve.by_bag).mean(axis=0) for curve in curves)
    terms = [term_of(curve, bags.share, outcome) for curve in curves]
    decimals = decimals_for(terms)
    terms = [
        replace(term, values=rounded(term.values, decimals), errors=rounded(term.errors, decimals))
        for term in terms
    ]
    strengths = np.zeros(len(schema.columns))
    for term in terms:
        np.add.at(strengths, [axis.source(schema) for axis in term.axes], term.strength / len(term.axes))
    model = Model(
        "additive",
        schema,
        loss.target,
        ensemble_of(terms, base),
        shares(strengths),
        loss.link,
        tuned={"n_estimators": rounds, "interactions": len(curves) - len(mains)},
        variance_power=loss.power,
        additive=Additive(tuple(terms)),
    )
    base = (balanced(model, rows) if loss.link == "exp" else model).ensemble.base
    model = replace(model, ensemble=replace(model.ensemble, base=rounded(base, decimals)))
    if outcome.class_count == 2:
        model = with_drafts(model, mains, bags, scores[0], outcome, signs, options)
    if isinstance(options, ScorecardOptions):
        return as_scorecard(model, options.max_columns, options.scale)
    if outcome.class_count or outcome.volumes is not None:  # a rate's errors depend on the exposure
        return model
    limits = limits_of(rows.sample.values * outcome.unit, *(float(end * outcome.unit) for end in rows.ends))
    predicted = model.outputs.point(model.outputs.outcome(scores.T))
    return with_intervals(model, table.decode(bags.held_rows), bags.held, predicted, limits)


def _curve_layout(columns: list[Grouping], signs: np.ndarray) -> Layout:
    return Layout(
        kinds=np.array([LEVELS if each.is_set else NUMBER for each in columns]),
        sizes=np.array([(each.size, 1) for each in columns]),
        directions=np.array([signs[each.feature] for each in columns], np.int64),
    )
