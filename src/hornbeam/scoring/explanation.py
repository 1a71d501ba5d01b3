"""Why one row gets its prediction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import count_of, printable, quote
from ..kernels.node_values import node_values
from ..model.fitted import Model
from ..model.paths import branch
from ..model.schema import Column, Level
from ..results import Result, number, paragraphs, percent, text_table
from .predict import along_slopes, find_leaves, predict_outcome, tree_outputs
from .shap import expected_value, shap_values

MOST_SHOWN = 12
_UNITS = {"logistic": "log-odds", "softmax": "log-odds", "exp": "logarithm"}


@dataclass(frozen=True)
class Contribution:
    column: str
    value: Level | None
    contribution: float


@dataclass(frozen=True)
class PathStep:
    text: str
    value: Level | None  # the row's cell
    rows: int  # in training
    level: float  # the probability or mean among them


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    target: str
    prediction: Level
    outcome: Level | None  # the class that the figures speak of
    probability: float | None
    threshold: float | None  # the row's group's, if the model has them
    agreement: dict[str, Any]
    steps: list[PathStep]
    unit: str  # of the baseline and the contributions
    baseline: float | None
    contributions: list[Contribution]  # the largest first

    def amount(self, value: float, signed: bool = False) -> str:
        text = percent(value) if self.unit == "probability" else number(value, 3 if signed else 4)
        return f"+{text}" if signed and value > 0 else text

    @property
    def headline(self) -> str:
        if self.outcome is None:
            return f"Predicted {printable(self.target)}: {number(float(self.prediction), 4)}."
        text = (
            f"Predicted {printable(self.target)}: {quote(self.prediction)}. The probability of "
            f"{quote(self.outcome)} is {percent(self.probability)}."
        )
        return text + (
            f" This group's threshold is {percent(self.threshold)}." if self.threshold is not None else ""
        )

    @property
    def consensus(self) -> str:
        if not self.agreement:
            return ""
        spread = (
            f"The middle 80% of the trees say {self.amount(self.agreement['low'])} to "
            f"{self.amount(self.agreement['high'])}."
        )
        return spread + (
            f" {percent(self.agreement['share'], 0)} of them pick this class."
            if "share" in self.agreement
            else ""
        )

    def __str__(self) -> str:
        steps = [
            (
                self.amount(step.level),
                f"of {step.rows:,} rows:",
                f"{step.text} (here {cell_text(step.value)})",
            )
            for step in self.steps
        ]
        shown = self.contributions[:MOST_SHOWN]
        rest = self.contributions[MOST_SHOWN:]
        shares = [
            (each.column, cell_text(each.value), self.amount(each.contribution, True))
            for each in shown
            if each.contribution
        ]
        shares += [
            (
                count_of(len(rest), "other column"),
                "",
                self.amount(sum(each.contribution for each in rest), True),
            )
        ] * any(each.contribution for each in rest)
        return paragraphs(
            f"{self.headline} {self.consensus}".strip(),
            "The steps through the tree:\n" + text_table(steps, (2,)) if steps else "",
            f"From the average {self.unit} of {self.amount(self.baseline or 0)}, each column adds:\n"
            + text_table(shares, (0, 1))
            if shares
            else "",
            "Linear leaves cannot be split into contributions by column." * (self.baseline is None),
        )


def cell_text(value: Level | None) -> str:
    return (
        "missing"
        if value is None
        else quote(value, 40)
        if isinstance(value, str)
        else f"{value:.10g}"
        if isinstance(value, float)
        else str(value)
    )


def _decoded(column: Column, value: float) -> Level | None:
    if column.kind == "category":
        return (None, *column.levels, "(a new level)")[int(value)]
    return None if np.isnan(value) else column.decode(value) if np.isfinite(value) else value


def explain(model: Model, row: np.ndarray, threshold: float | None = None) -> Explanation:
    """`row` is an encoded matrix of one row."""
    ensemble, target = model.ensemble, model.target
    outcome = predict_outcome(model, row, 1)[0]
    cells = list(map(_decoded, model.schema.columns, row[0].tolist()))
    chosen = spoken = int(outcome.argmax()) if target.classes else target.middle
    if len(target.classes) == 2:
        spoken = target.positive
        chosen = chosen if threshold is None else spoken if outcome[spoken] >= threshold else 1 - spoken

    def spoken_of(outputs: np.ndarray) -> np.ndarray:
        is_complement = bool(target.classes) and outputs.shape[-1] == 1 and spoken == 0
        return 1 - outputs[..., 0] if is_complement else outputs[..., spoken if outputs.shape[-1] > 1 else 0]

    agreement: dict[str, Any] = {}
    if len(ensemble) > 1 and ensemble.averaged:
        votes = tree_outputs(ensemble, row)[:, 0]
        agreement = dict(
            zip(("low", "high"), np.quantile(spoken_of(votes), [0.1, 0.9]).tolist(), strict=True)
        )
        if target.classes:
            agreement["share"] = float(
                np.mean((votes.argmax(axis=1) if votes.shape[1] > 1 else votes[:, 0] > 0.5) == chosen)
            )

    steps = []
    if model.method == "tree":
        tree = ensemble.tree(0)
        node = int(find_leaves(ensemble, row, 1)[0, 0])
        means = node_values(tree, len(ensemble.base)) + ensemble.base
        splits = np.flatnonzero(~tree.is_leaf)
        levels = spoken_of(along_slopes(ensemble, means, np.repeat(row, len(means), axis=0)))
        parents = {
            int(child) + side: int(parent)
            for parent, child in zip(splits, tree.nodes["child"][splits], strict=True)
            for side in (0, 1)
        }
        while node:
            parent = parents[node]
            cell = cells[tree.nodes[parent]["feature"]]
            condition = branch(model, tree, parent, node != tree.nodes[parent]["child"])
            steps.append(
                PathStep(
                    str(condition.shortest(cell is None, cell == "(a new level)")),
                    cell,
                    int(tree.stats[node]["rows"]),
                    float(levels[node]),
                )
            )
            node = parent

    baseline, contributions = _contributions(model, row, spoken, cells)
    prediction = target.classes[chosen] if target.classes else float(np.ravel(outcome)[spoken])
    unit = _UNITS.get(ensemble.link, "probability" if target.classes else "prediction")
    label, probability = (target.classes[spoken], float(outcome[spoken])) if target.classes else (None, None)
    return Explanation(
        target.name,
        prediction,
        label,
        probability,
        threshold,
        agreement,
        steps[::-1],
        unit,
        baseline,
        contributions,
    )


def _contributions(
    model: Model, row: np.ndarray, spoken: int, cells: list[Level | None]
) -> tuple[float | None, list[Contribution]]:
    if model.ensemble.slope_columns:
        return None, []
    values = shap_values(model, row, 1)[0]
    baseline = expected_value(model)
    if values.ndim == 2:
        values, baseline = values[:, spoken], baseline[spoken]
    elif model.target.classes and spoken == 0:
        values, baseline = -values, -baseline
    contributions = map(Contribution, model.schema.names, cells, values.tolist())
    return float(baseline), sorted(contributions, key=lambda each: -abs(each.contribution))
