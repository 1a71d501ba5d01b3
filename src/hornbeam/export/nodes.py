"""What each node of a tree says, for every export to share."""

from functools import cached_property

import numpy as np

from ..kernels.inference.node_values import node_values
from ..model.decision import decide
from ..model.fitted import Model
from ..model.schema import SECONDS_PER_DAY
from ..support.errors import count_of, printable
from ..support.text import number, percent

FAR_CENTRE = 100
"""A centre this many ranges from zero stays in its term, or it would swamp the intercept."""
ROUNDING_NOISE = 1e-9


class NodeFacts:
    def __init__(self, model: Model, tree_number: int) -> None:
        self.model, self.tree = model, model.ensemble.tree(tree_number)
        self.number = tree_number
        self.values = node_values(self.tree, len(model.ensemble.base))
        # Boosted trees hold steps to add up; the others hold predictions.
        self.predicts_class = model.outputs.scores_are_shares

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(nodes, classes)"""
        return self.model.outputs.outcome(self.values + self.model.ensemble.base)

    @property
    def observed_shares(self) -> np.ndarray:
        return self.model.outputs.outcome(self.values / (1 - self.model.tuned.get("doubt", 0.0)))

    @cached_property
    def decided(self) -> np.ndarray:
        """Each node's class. A lone tree follows the model's threshold, unless that differs by group."""
        rule = self.model.thresholds
        follows_rule = len(self.model.ensemble) == 1 and rule and rule.shared is not None
        return decide(self.probabilities, rule if follows_rule else None, self.model.target.positive)

    def formula(self, node: int) -> str:
        """A linear leaf in the user's units, with the model's overall trend if this is its first or only tree."""
        ensemble = self.model.ensemble
        base = ensemble.base if ensemble.averaged or self.number == 0 else 0.0
        intercept, *slopes = self.values[node] + base
        terms = []
        for place, centre, slope in zip(
            self.model.slopes.columns, self.model.slopes.centres, slopes, strict=True
        ):
            column = self.model.schema.columns[place]
            name = printable(column.name)
            if column.kind == "date":
                midnight = centre // SECONDS_PER_DAY * SECONDS_PER_DAY
                intercept -= slope * (centre - midnight)
                slope = slope * SECONDS_PER_DAY
                name = f"days since {column.decode(midnight)} ({name})"
            elif column.origin or abs(centre) > FAR_CENTRE * ((column.high or 0) - (column.low or 0)):
                name = f"({name} - {column.decode(centre)})"
            else:
                intercept -= slope * centre
            if slope:
                terms.append(f" {'-' if slope < 0 else '+'} {abs(slope):.4g} * {name}")
        scale = max(abs(self.values[node, 0] + ensemble.base[0]), abs(intercept))
        if abs(intercept) <= ROUNDING_NOISE * scale:
            intercept = 0
        return f"{intercept:.5g}" + "".join(terms)

    def caption(self, node: int) -> str:
        size = count_of(int(self.tree.stats[node]["rows"]), "row")
        if self.model.slopes:
            return f"{self.formula(node)}, {size}"
        if not self.predicts_class:
            return f"{number(self.values[node, np.abs(self.values[node]).argmax()], 4)}, {size}"
        chosen = self.decided[node]
        label = printable(str(self.model.target.classes[chosen]))
        return f"{label} {percent(self.probabilities[node, chosen], 0)}, {size}"
