"""Choosing rules one at a time from the nodes of many shallow trees, grown on what earlier rules leave unexplained."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.node_values import node_values
from ..model.condition import Condition, merge
from ..model.fitted import Model
from ..model.paths import branch
from ..model.schema import Target
from ..progress import report
from ..screening.problem import Problem
from ..train.coding import code_table
from ..train.forest import ForestOptions, grow_forest
from ..train.outcome import outcome_of
from .cover import Cover, signal_of
from .refining import MOST_LEVELS, PRICE_OF_A_CONDITION, Refiner

TREES_PER_RULE = 16
SHORTLIST = 24
REFINED = 4
CLASSES_PER_RULE = 3
LEAST_EFFECT = 0.12
"""A rule's rows must differ from the average by this many standard deviations, or it is not worth acting on."""
WORTH_OF_AN_ABSENCE = 0.6
"""Where the outcome is tells people more than where it is not."""
CLEARLY_REAL, LEAST_SHARE = 40.0, 0.01
"""A rule of less strength than the first figure must add the second as a share of what the first rule did."""
LEAST_Z = 1.8
"""A rule this weak on the rows that chose it would not be confirmed, and would only add a test."""


class Candidate(NamedTuple):
    conditions: list[Condition]
    outcome: int  # the class that it speaks of
    sign: int  # more of the outcome, or less


class Miner:
    def __init__(
        self, problem: Problem, rows: np.ndarray, min_rows: int, max_conditions: int, seed: int, threads: int
    ) -> None:
        self.target, self.actual = problem.target, problem.actual[rows]
        self.seed, self.threads = seed, threads
        self.table = code_table(
            problem.frame(rows), problem.outcome(rows), threads, most_values=None, scoring="reliable"
        )
        encoded = {name: problem.encoded(name, rows)[1] for name in problem.inputs}
        self.refiner = Refiner(self.table, encoded, min_rows)
        self.options = ForestOptions(
            n_estimators=TREES_PER_RULE,
            max_depth=max_conditions,
            min_samples_leaf=max(min_rows * 2 // 3, 1),
            max_features=0.6,
        )
        self.chosen: list[Candidate] = []
        self.first_gain = 0.0

    def mine(self, count: int) -> list[Candidate]:
        while len(self.chosen) < count and (best := self._next()):
            self.chosen.append(best)
            report("Mining rules", len(self.chosen), count)
        # The first rules were fitted alone. With the others in place, their cut points are sharper.
        for place, rule in enumerate(self.chosen):
            cover = self._cover(rule.outcome, self.chosen[:place] + self.chosen[place + 1 :])
            refined = rule._replace(conditions=self.refiner.refine(rule.conditions, cover, rule.sign))
            self.chosen[place] = refined if self._stands_alone(refined, cover) else rule
        report("Mining rules", count, count)
        return self.chosen

    def _cover(self, outcome: int, rules: list[Candidate]) -> Cover:
        masks = [self.refiner.mask(rule.conditions) for rule in rules]
        return Cover(signal_of(self.target, self.actual, outcome), bool(self.target.classes), masks)

    def _next(self) -> Candidate | None:
        outcomes = [self.target.positive]
        if len(self.target.classes) > 2:
            # Classes take turns, the common ones more often.
            spoken = np.bincount([rule.outcome for rule in self.chosen], minlength=len(self.target.classes))
            sizes = np.bincount(self.actual.astype(np.intp), minlength=len(spoken))
            outcomes = np.argsort(-sizes / (1 + spoken) ** 2, kind="stable")[:CLASSES_PER_RULE].tolist()
        best, best_gain = None, 0.0
        for outcome in outcomes:
            cover = self._cover(
                outcome, [rule for rule in self.chosen if rule.outcome == outcome or len(outcomes) == 1]
            )
            for rule in self._refined(cover, outcome):
                mask = self.refiner.mask(rule.conditions)
                strength = rule.sign * cover.strength(mask)
                if strength < CLEARLY_REAL and strength * cover.noise < LEAST_SHARE * self.first_gain:
                    continue
                gain = (strength - PRICE_OF_A_CONDITION / 2 * (len(rule.conditions) - 1)) * cover.noise
                gain *= 1.0 if rule.sign > 0 else WORTH_OF_AN_ABSENCE
                if (
                    gain > best_gain
                    and rule.sign * cover.z(mask) > LEAST_Z
                    and self._stands_alone(rule, cover)
                ):
                    best, best_gain = rule, gain
        self.first_gain = self.first_gain or best_gain
        return best

    def _refined(self, cover: Cover, outcome: int) -> Iterator[Candidate]:
        if cover.residuals.min() == cover.residuals.max():
            return
        forest = grow_forest(
            self.table,
            outcome_of(Target("residual"), cover.residuals),
            self.options,
            self.seed + len(self.chosen),
            self.threads,
        )
        listed: dict[tuple[object, ...], tuple[float, Candidate]] = {}
        for conditions in _promising_nodes(forest.model):
            strength = cover.strength(self.refiner.mask(conditions))
            rule = self._facing_up(Candidate(conditions, outcome, 1 if strength > 0 else -1))
            key = (rule.sign, *sorted(each.column.name for each in conditions))
            if abs(strength) > listed.get(key, (0.0, rule))[0] and self._is_as_it_seems(rule, cover):
                listed[key] = abs(strength), rule
        for _, rule in sorted(listed.values(), key=lambda entry: -entry[0])[:REFINED]:
            yield self._facing_up(
                rule._replace(conditions=self.refiner.refine(rule.conditions, cover, rule.sign))
            )

    def _facing_up(self, rule: Candidate) -> Candidate:
        """One condition and its opposite say the same; people act on the side with more of the outcome."""
        opposite = rule.conditions[0].opposite() if len(rule.conditions) == 1 and rule.sign < 0 else None
        return Candidate([opposite.as_trained()], rule.outcome, 1) if opposite else rule

    def _is_as_it_seems(self, rule: Candidate, cover: Cover) -> bool:
        """A rule that corrects others can point one way among them and the other way alone, which would mislead."""
        mask = self.refiner.mask(rule.conditions)
        if not mask.any() or (rule.sign < 0 and len(self.target.classes) > 2):
            return False
        return rule.sign * (cover.signal[mask].mean() - cover.signal.mean()) > cover.signal.std() * max(
            LEAST_EFFECT, 2 * np.sqrt((1 - mask.mean()) / mask.sum())
        )

    def _stands_alone(self, rule: Candidate, cover: Cover) -> bool:
        is_short = all(
            len(each.named_levels()[0]) <= MOST_LEVELS
            for each in rule.conditions
            if each.column.kind == "category"
        )
        return (
            is_short
            and self.refiner.mask(rule.conditions).sum() >= self.refiner.min_rows
            and self._is_as_it_seems(rule, cover)
        )


def _promising_nodes(forest: Model) -> Iterator[list[Condition]]:
    """The paths of the nodes whose rows are furthest from a residual of zero."""
    trees = [forest.ensemble.tree(number) for number in range(len(forest.ensemble))]
    scored = []
    for number, tree in enumerate(trees):
        weights, means = tree.stats["weight"], node_values(tree, 1)[:, 0]
        scored += [
            (-(means[node] ** 2) * weights[node] / (1 - weights[node] / weights[0]), number, node)
            for node in range(1, len(means))
        ]
    repeats: dict[tuple[object, ...], int] = {}
    for _, number, node in sorted(scored):
        tree, path = trees[number], []
        children = tree.nodes["child"].tolist()
        above = node
        while above:
            parent = next(
                place
                for place in range(above)
                if children[place] != place and 0 <= above - children[place] <= 1
            )
            path.append((parent, above != children[parent]))
            above = parent
        key = tuple(sorted((int(tree.nodes[parent]["feature"]), right) for parent, right in path))
        repeats[key] = repeats.get(key, 0) + 1
        if repeats[key] <= 2:
            yield [
                each.as_trained()
                for each in merge([branch(forest, tree, parent, right) for parent, right in reversed(path)])
            ]
        if len(repeats) > SHORTLIST:
            return
