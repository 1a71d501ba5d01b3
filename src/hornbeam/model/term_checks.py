"""What a loaded additive model must satisfy, beyond what its trees do."""

import numpy as np

from .ensemble import NODE, Ensemble
from .schema import Schema
from .term_trees import ensemble_of
from .terms import Additive, Axis, Term


def is_sound(additive: Additive, schema: Schema, ensemble: Ensemble) -> bool:
    """The tables that people read must be the trees that predict."""
    drafted = [term for draft in additive.drafts for term in draft.terms]
    if not additive.terms or not all(
        _fits(term, schema, len(ensemble.base)) for term in (*additive.terms, *drafted)
    ):
        return False
    figures = [
        additive.auc,
        additive.full_auc,
        *(each for draft in additive.drafts for each in (draft.base, draft.auc)),
    ]
    built = ensemble_of(additive.terms, ensemble.base)
    return (
        all(each is None or (isinstance(each, float) and np.isfinite(each)) for each in figures)
        and np.array_equal(built.values, ensemble.values)
        and np.array_equal(built.outputs, ensemble.outputs)
        and all(np.array_equal(built.nodes[name], ensemble.nodes[name]) for name in NODE.names or ())
    )


def _fits(term: Term, schema: Schema, outputs: int) -> bool:
    cells = int(np.prod(term.shape))
    return (
        len(term.axes) in (1, 2)
        and all(_suits(axis, schema) for axis in term.axes)
        and term.values.shape == term.errors.shape == (cells, outputs)
        and term.rows.shape == term.weights.shape == (cells,)
        and all(np.isfinite(each).all() for each in (term.values, term.errors, term.weights))
        and term.weights.min() >= 0 < term.weights.sum()
    )


def _suits(axis: Axis, schema: Schema) -> bool:
    if not all(type(each) is int and each >= 0 for each in (axis.feature, axis.missing, *axis.of_level)):
        return False
    column = schema.features[axis.feature]
    if column.kind == "category":
        return column.is_set and len(axis.of_level) == column.unseen_code and not axis.cuts
    return not axis.of_level and axis.missing <= len(axis.cuts) + 1 and bool((np.diff(axis.cuts) > 0).all())
