"""Why one row gets its prediction."""

import numpy as np

from ..kernels.inference.node_values import node_values
from ..model.decision import Groups, decide
from ..model.fitted import Model
from ..model.paths import branch, turns_to
from ..model.reason_codes import CodedCard
from ..model.schema import Level, Schema, Target
from ..model.terms import Term
from ..predict.predictions import find_leaves, predict_outcome, tree_outputs
from .cells import NEW_LEVEL, decoded
from .contributions import contributions_to, spoken_outputs, spoken_terms
from .explanation import CardExplanation, Contribution, Explanation, PathStep, cell_text


def explain(
    model: Model, row: np.ndarray, groups: Groups | None = None, number: int | None = None
) -> Explanation:
    """`row` is an encoded matrix of one row. `groups` holds its group, if the model's thresholds go by one."""
    target, rule = model.target, model.thresholds
    outcomes = predict_outcome(model, row, threads=1)
    outcome = outcomes[0]
    cells = list(map(decoded, model.schema.columns, row[0].tolist()))
    chosen = int(decide(outcomes, rule, target.positive, groups)[0]) if target.classes else target.middle
    spoken = int(spoken_outputs(target, outcomes)[0])
    baseline, contributions = _contributions(model, row, spoken, cells)
    explanation = Explanation(
        target=target.name,
        prediction=target.classes[chosen] if target.classes else float(np.ravel(outcome)[chosen]),
        outcome=target.classes[spoken] if target.classes else None,
        probability=float(outcome[spoken]) if target.classes else None,
        threshold=float(rule.for_rows(groups)[0]) if rule else None,
        agreement=_agreement(model, row, spoken, chosen),
        steps=_steps(model, row, spoken) if model.method == "tree" else [],
        unit=model.outputs.score_unit,
        baseline=baseline,
        contributions=contributions,
        group=groups.names[groups.of_row[0]] if groups and groups.columns else None,
        row=number,
    )
    if model.method != "scorecard":
        return explanation
    card = CodedCard(model)
    lines, points, reasons = card.of_row(row)
    return CardExplanation(**vars(explanation), start=card.start, lines=lines, points=points, reasons=reasons)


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
    if not model.target.classes or model.thresholds:  # a tree's own pick knows no threshold
        return {"low": low, "high": high}
    picks = decide(model.outputs.outcome(votes))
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
        cell = decoded(condition.column, features[model.schema.features.index(condition.column)])
        condition = condition.shortest(cell is None, cell == NEW_LEVEL)
        rows = int(tree.stats[child]["rows"])
        steps.append(PathStep(text=str(condition), value=cell, rows=rows, level=float(levels[child])))
    return steps


def _cell_of(term: Term, schema: Schema, features: list[float]) -> Level | None:
    places = [axis.shown(schema) for axis in term.axes]
    cells = [decoded(schema.features[place], features[place]) for place in places]
    return (
        cells[0]
        if len(cells) == 1
        else " & ".join(cell if isinstance(cell, str) else cell_text(cell) for cell in cells)
    )


def _contributions(
    model: Model, row: np.ndarray, spoken: int, cells: list[Level | None]
) -> tuple[float, list[Contribution]]:
    names = model.schema.names
    if model.additive:
        baselines, (values,) = spoken_terms(model, row, np.array([spoken]))
        names = [term.name(model.schema) for term in model.additive.terms]
        features = model.schema.with_derived(row)[0].tolist()
        cells = [_cell_of(term, model.schema, features) for term in model.additive.terms]
    else:
        baselines, (values,) = contributions_to(model, row, np.array([spoken]), threads=1)
    contributions = map(Contribution, names, cells, values.tolist())
    return float(baselines[0]), sorted(contributions, key=lambda each: -abs(each.contribution))
