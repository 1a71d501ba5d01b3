"""What each node of a tree says, for every export to share."""

from typing import Any

import numpy as np

from ..errors import printable
from ..kernels.node_values import node_values
from ..model.fitted import Model
from ..model.schema import SECONDS_PER_DAY
from ..results import number, percent


class NodeFacts:
    def __init__(self, model: Model, tree_number: int) -> None:
        self.model, self.tree = model, model.ensemble.tree(tree_number)
        self.number = tree_number
        self.values = node_values(self.tree, len(model.ensemble.base))
        # Boosted trees hold steps to add up; the others hold predictions.
        self.predicts_class = bool(model.target.classes) and model.ensemble.averaged

    def probabilities(self, node: int) -> np.ndarray:
        value = self.values[node]
        return (
            value if len(value) > 1 else np.array([1 - value[0], value[0]][: len(self.model.target.classes)])
        )

    def formula(self, node: int) -> str:
        """A linear leaf in the user's units, with the model's overall trend if this is its first or only tree."""
        ensemble = self.model.ensemble
        intercept, *slopes = self.values[node] + ensemble.base * (ensemble.averaged or not self.number)
        terms = []
        for place, centre, slope in zip(ensemble.slope_columns, ensemble.centres, slopes, strict=True):
            column = self.model.schema.columns[place]
            name = printable(column.name)
            if column.kind == "date":
                slope = slope * SECONDS_PER_DAY
                name = f"days since {column.decode(centre)} ({name})"
            elif column.origin or abs(centre) > 100 * ((column.high or 0) - (column.low or 0)):
                name = f"({name} - {column.decode(centre)})"
            else:
                intercept -= slope * centre
            terms += [f" {'-' if slope < 0 else '+'} {abs(slope):.4g} * {name}"] * bool(slope)
        scale = max(abs(self.values[node, 0] + ensemble.base[0]), abs(intercept))
        return f"{intercept if abs(intercept) > 1e-9 * scale else 0:.5g}" + "".join(terms)

    def describe(self, node: int) -> dict[str, Any]:
        stat = self.tree.stats[node]
        facts: dict[str, Any] = {
            "samples": int(stat["rows"]),
            "weight": float(stat["weight"]),
            "impurity": float(f"{stat['impurity']:.7g}"),
        }
        if self.model.ensemble.slope_columns:
            facts["formula"] = self.formula(node)
        if not self.predicts_class:
            return facts | {
                "value": self.values[node].tolist()
                if self.values.shape[1] > 1
                else float(self.values[node, 0])
            }
        shares = self.probabilities(node)
        counts = [
            int(count) if count.is_integer() else count
            for count in (float(f"{count:.12g}") for count in (shares * stat["weight"]).round(9))
        ]
        return facts | {
            "value": counts,
            "probabilities": shares.tolist(),
            "prediction": self.model.target.classes[shares.argmax()],
        }

    def caption(self, node: int) -> str:
        rows = int(self.tree.stats[node]["rows"])
        size = f"{rows:,} row{'s' * (rows != 1)}"
        if self.model.ensemble.slope_columns:
            return f"{self.formula(node)}, {size}"
        if not self.predicts_class:
            return f"{number(self.values[node, np.abs(self.values[node]).argmax()], 4)}, {size}"
        shares = self.probabilities(node)
        return (
            f"{printable(str(self.model.target.classes[shares.argmax()]))} {percent(shares.max(), 0)}, {size}"
        )
