"""One small tree, whose leaves are the rules."""

from dataclasses import replace

import numpy as np

from ..export.nodes import NodeFacts
from ..model.condition import Condition
from ..model.fitted import Model
from ..model.paths import Step, walk
from .measuring import Measurer
from .rule_list import TreeNode


def measured_nodes(model: Model, measurer: Measurer) -> list[TreeNode]:
    facts, target = NodeFacts(model, 0), model.target

    def for_every_row(condition: Condition) -> Condition:
        """Every row must land in a leaf, so what only the held-out rows have is said as well."""
        column, cells = condition.column, measurer.table[condition.column]
        if column.kind == "category":
            return condition.shortest(bool((cells == 0).any()), bool((cells == column.unseen_code).any()))
        return condition.shortest(bool(np.isnan(cells).any()), has_unseen=False)

    def measured(step: Step) -> TreeNode:
        outcome = int(facts.probabilities[step.node].argmax()) if len(target.classes) > 2 else target.positive
        rule = measurer.rule(list(map(for_every_row, step.path)), outcome)
        formula = facts.formula(step.node) if model.slopes else None
        is_leaf = bool(facts.tree.is_leaf[step.node])
        return TreeNode(step.node, step.depth, step.rule, is_leaf, replace(rule, formula=formula))

    return [measured(step) for step in walk(model, facts.tree)]
