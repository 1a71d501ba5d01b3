"""Why one row gets its prediction."""

from typing import Any

import numpy as np

from ..kernels.inference.node_values import node_values
from ..model.fitted import Model
from ..model.paths import branch, turns_to
from ..model.schema import Column, Level, Target
from ..predict.predictions import find_leaves, predict_outcome, tree_outputs
from .explanation import Contribution, Explanation, PathStep
from .shap import expected_value, linear_contributions, shap_values

NEW_LEVEL = "(a new level)"


def explain(model: Model, row: np.ndarray, threshold: float | None = None) -> Explanation:
    """`row` is an encoded matrix of one row."""
    target = model.target
    outcome = predict_outcome(model, row, threads=1)[0]
    cells = list(map(_decoded, model.schema.columns, row[0].tolist()))
    chosen = _chosen_output(target, outcome, threshold)
    spoken = target.positive if len(target.classes) == 2 else chosen
    baseline, contributions = _contributions(model, row, spoken, cells)
    return Explanation(
        target=target.name,
        prediction=target.classes[chosen] if target.classes else float(np.ravel(outcome)[chosen]),
        outcome=target.classes[spoken] if target.classes else None,
        probability=float(outcome[spoken]) if target.classes else None,
        threshold=threshold,
        agreement=_agreement(model, row, spoken, chosen),
        steps=_steps(model, row, spoken) if model.method == "tree" else [],
        unit=model.outputs.score_unit,
        baseline=baseline,
        contributions=contributions,
    )


def _decoded(column: Column, value: float) -> Level | None:
    if column.kind == "category":
        return (None, *column.levels, NEW_LEVEL)[int(value)]
    if np.isnan(value):
        return None
    return column.decode(value) if np.isfinite(value) else value


def _chosen_output(target: Target, outcome: np.ndarray, threshold: float | None) -> int:
    if not target.classes:
        return target.middle
    if len(target.classes) == 2 and threshold is not None:
        return target.positive if outcome[target.positive] >= threshold else 1 - target.positive
    return int(outcome.argmax())


def _spoken_output(target: Target, outputs: np.ndarray, spoken: int) -> np.ndarray:
    """Of two classes, the trees hold only the second one's probability."""
    if outputs.shape[1] > 1:
        return outputs[:, spoken]
    return 1 - outputs[:, 0] if target.classes and spoken == 0 else outputs[:, 0]


def _agreement(model: Model, row: np.ndarray, spoken: int, chosen: int) -> dict[str, float]:
    if len(model.ensemble) <= 1 or not model.ensemble.averaged:
        return {}
    votes = tree_outputs(model, row)[:, 0]
    low, high = np.quantile(_spoken_output(model.target, votes, spoken), [0.1, 0.9]).tolist()
    if not model.target.classes or model.thresholds:  # a tree's own pick knows no group's threshold
        return {"low": low, "high": high}
    picks = votes.argmax(axis=1) if votes.shape[1] > 1 else votes[:, 0] > 0.5
    return {"low": low, "high": high, "share": float(np.mean(picks == chosen))}


def _steps(model: Model, row: np.ndarray, spoken: int) -> list[PathStep]:
    ensemble = model.ensemble
    tree = ensemble.tree(0)
    means = node_values(tree, len(ensemble.base)) + ensemble.base
    outputs = model.slopes.apply(means, np.repeat(row, len(means), axis=0))
    levels = _spoken_output(model.target, outputs, spoken)
    leaf = int(find_leaves(model, row, threads=1)[0, 0])
    steps, features = [], model.schema.with_derived(row)[0].tolist()
    for parent, child, right in turns_to(tree, leaf):
        condition = branch(model, tree, parent, right)
        cell = _decoded(condition.column, features[model.schema.features.index(condition.column)])
        condition = condition.shortest(cell is None, cell == NEW_LEVEL)
        rows = int(tree.stats[child]["rows"])
        steps.append(PathStep(text=str(condition), value=cell, rows=rows, level=float(levels[child])))
    return steps


def _contributions(
    model: Model, row: np.ndarray, spoken: int, cells: list[Level | None]
) -> tuple[float, list[Contribution]]:
    baseline: Any
    if model.slopes:
        baseline, values = linear_contributions(model, row)
    else:
        baseline, values = expected_value(model), shap_values(model, row, threads=1)[0]
    if values.ndim == 2:
        values, baseline = values[:, spoken], baseline[spoken]
    elif model.target.classes and spoken == 0:
        values, baseline = -values, -baseline
    contributions = map(Contribution, model.schema.names, cells, values.tolist())
    return float(baseline), sorted(contributions, key=lambda each: -abs(each.contribution))
