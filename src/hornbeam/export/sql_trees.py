"""A model's trees as CASE expressions over its cleaned inputs."""

from typing import NamedTuple

from ..model.fitted import Model
from ..model.paths import branch
from .nodes import NodeFacts
from .sql_inputs import Inputs


class _Case(NamedTuple):
    whens: list[str]  # from last to first
    otherwise: str
    nesting: int

    def text(self) -> str:
        if not self.whens:
            return self.otherwise
        return f"CASE {' '.join(reversed(self.whens))} ELSE {self.otherwise} END"


class Trees:
    def __init__(self, model: Model, inputs: Inputs) -> None:
        self.model, self.inputs = model, inputs
        self.trees = [NodeFacts(model, number) for number in range(len(model.ensemble))]
        self._tests: dict[tuple[int, int, bool], str] = {}

    def cases(self, output: int) -> list[str]:
        return [self._case(facts, output) for facts in self.trees if facts.values[:, output].any()]

    def _case(self, facts: NodeFacts, output: int) -> str:
        """Only the smaller side of a split is nested, so nesting grows with the logarithm of the leaves."""
        children = facts.tree.nodes["child"].tolist()
        cases: dict[int, _Case] = {}
        for node in reversed(range(len(children))):
            if children[node] == node:
                cases[node] = _Case(
                    whens=[], otherwise=self.inputs.real(facts.values[node, output]), nesting=0
                )
                continue
            left = cases.pop(children[node])
            right = cases.pop(children[node] + 1)
            nest_right = right.nesting < left.nesting
            inner, outer = (right, left) if nest_right else (left, right)
            if inner.whens or outer.whens or inner.otherwise != outer.otherwise:
                outer.whens.append(f"WHEN {self._test(facts, node, nest_right)} THEN {inner.text()}")
                outer = _Case(outer.whens, outer.otherwise, max(outer.nesting, inner.nesting + 1))
            cases[node] = outer
        return cases[0].text()

    def _test(self, facts: NodeFacts, node: int, right: bool) -> str:
        key = facts.number, node, right
        if key not in self._tests:
            self._tests[key] = self.inputs.holds(branch(self.model, facts.tree, node, right))
        return self._tests[key]
