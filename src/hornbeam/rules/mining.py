"""Choosing rules one at a time from the nodes of many shallow trees, grown on what earlier rules leave unexplained."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.inference.node_values import node_values
from ..model.condition import Condition, merge
from ..model.fitted import Model
from ..model.paths import branch, turns_to
from ..model.schema import Target
from ..problem.definition import Problem
from ..support.progress import report
from ..train.binning.codebook import Coding
from ..train.binning.frames import code_frame
from ..train.outcome import outcome_of
from ..train.trees.forest import ForestOptions, grow_forest
from .cover import Cover, signal_of
from .refining import MOST_LEVELS, PRICE_OF_A_CONDITION, Refiner

TREES_PER_RULE = 16
COLUMNS_PER_SPLIT = 0.6
SHORTLIST = 24
MOST_OF_ONE_SHAPE = 2
FINALISTS = 4
CLASSES_PER_RULE = 3
LEAST_EFFECT = 0.12
"""A rule's rows must differ from the average by this many standard deviations, or it is not worth acting on."""
NEARLY_ALL = 0.8
MOST_OVERLAP = 0.8
"""Of the rows that either of two rules covers. Beyond it, they read as one rule said twice."""
WORTH_OF_AN_ABSENCE = 0.6
"""Where the outcome is tells people more than where it is not."""
CLEARLY_REAL = 40.0
LEAST_SHARE = 0.01
"""A rule that is not clearly real must add this share of what the first rule did."""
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
        coding = Coding(None, "reliable", underived=frozenset(problem.inputs))
        self.table = code_frame(problem.frame(rows), problem.outcome(rows), coding, threads).table
        encoded = {name: problem.encoded(name, rows)[1] for name in problem.inputs}
        self.refiner = Refiner(self.table, encoded, min_rows)
        self.options = ForestOptions(
            n_estimators=TREES_PER_RULE,
            max_depth=max_conditions,
            min_samples_leaf=max(min_rows * 2 // 3, 1),
            max_features=COLUMNS_PER_SPLIT,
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
            refined = self._refine(rule, cover)
            self.chosen[place] = refined if self._stands_alone(refined, cover) else rule
        report("Mining rules", count, count)
        return self.chosen

    def _cover(self, outcome: int, rules: list[Candidate]) -> Cover:
        masks = [self.refiner.mask(rule.conditions) for rule in rules]
        return Cover(signal_of(self.target, self.actual, outcome), bool(self.target.classes), masks)

    def _outcomes_in_turn(self) -> list[int]:
        """Many classes take turns, the common ones more often."""
        if len(self.target.classes) <= 2:
            return [self.target.positive]
        spoken = np.bincount([rule.outcome for rule in self.chosen], minlength=len(self.target.classes))
        sizes = np.bincount(self.actual.astype(np.intp), minlength=len(spoken))
        return np.argsort(-sizes / (1 + spoken) ** 2, kind="stable")[:CLASSES_PER_RULE].tolist()

    def _next(self) -> Candidate | None:
        best, best_gain = None, 0.0
        for outcome in self._outcomes_in_turn():
            cover = self._cover(outcome, [rule for rule in self.chosen if rule.outcome == outcome])
            for rule in self._finalists(cover, outcome):
                mask = self.refiner.mask(rule.conditions)
                strength = rule.sign * cover.strength(mask)
                if strength < CLEARLY_REAL and strength * cover.noise < LEAST_SHARE * self.first_gain:
                    continue
                gain = (strength - PRICE_OF_A_CONDITION / 2 * (len(rule.conditions) - 1)) * cover.noise
                if rule.sign < 0:
                    gain *= WORTH_OF_AN_ABSENCE
                is_better = gain > best_gain and rule.sign * cover.z(mask) > LEAST_Z
                if is_better and self._stands_alone(rule, cover):
                    best, best_gain = rule, gain
        self.first_gain = self.first_gain or best_gain
        return best

    def _refine(self, rule: Candidate, cover: Cover) -> Candidate:
        return rule._replace(conditions=self.refiner.refine(rule.conditions, cover, rule.sign))

    def _finalists(self, cover: Cover, outcome: int) -> Iterator[Candidate]:
        if cover.residuals.min() == cover.residuals.max():
            return
        residuals = outcome_of(Target("residual"), cover.residuals)
        forest = grow_forest(self.table, residuals, self.options, self.seed + len(self.chosen), self.threads)
        listed: dict[tuple[object, ...], tuple[float, Candidate]] = {}
        for conditions in _promising_nodes(forest.model):
            strength = cover.strength(self.refiner.mask(conditions))
            rule = self._facing_up(Candidate(conditions, outcome, 1 if strength > 0 else -1))
            key = (rule.sign, *sorted(each.column.name for each in conditions))
            to_beat = listed[key][0] if key in listed else 0.0
            if abs(strength) > to_beat and self._is_as_it_seems(rule, cover):
                listed[key] = abs(strength), rule
        for _, rule in sorted(listed.values(), key=lambda entry: -entry[0])[:FINALISTS]:
            yield self._facing_up(self._refine(rule, cover))

    def _facing_up(self, rule: Candidate) -> Candidate:
        """One condition and its opposite say the same. People act on the side with more of the outcome,
        unless that is nearly everyone.
        """
        opposite = rule.conditions[0].opposite() if len(rule.conditions) == 1 else None
        if opposite is None:
            return rule
        flipped = Candidate([opposite.as_trained()], rule.outcome, -rule.sign)
        more, less = (rule, flipped) if rule.sign > 0 else (flipped, rule)
        is_nearly_all = self.refiner.mask(more.conditions).mean() > NEARLY_ALL
        return less if is_nearly_all and len(self.target.classes) <= 2 else more

    def _is_as_it_seems(self, rule: Candidate, cover: Cover) -> bool:
        """A rule that corrects others can point one way among them and the other way alone, which would mislead."""
        mask = self.refiner.mask(rule.conditions)
        if mask.all() or not mask.any() or (rule.sign < 0 and len(self.target.classes) > 2):
            return False
        effect = rule.sign * (cover.signal[mask].mean() - cover.signal.mean())
        standard_error = np.sqrt((1 - mask.mean()) / mask.sum())
        # A rule that covers most rows is most of the average, so it is the other rows that stand out.
        least = LEAST_EFFECT * min((1 - mask.mean()) / mask.mean(), 1)
        return effect > cover.signal.std() * max(least, 2 * standard_error)

    def _stands_alone(self, rule: Candidate, cover: Cover) -> bool:
        is_short = all(
            len(each.named_levels()[0]) <= MOST_LEVELS
            for each in rule.conditions
            if each.column.kind == "category"
        )
        mask = self.refiner.mask(rule.conditions)
        is_new = all((mask & other).sum() <= MOST_OVERLAP * (mask | other).sum() for other in cover.masks)
        return (
            is_short and is_new and mask.sum() >= self.refiner.min_rows and self._is_as_it_seems(rule, cover)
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
    shapes: Counter[tuple[tuple[int, bool], ...]] = Counter()
    for _, number, node in sorted(scored):
        tree = trees[number]
        turns = turns_to(tree, node)
        shape = tuple(sorted((int(tree.nodes[turn.parent]["feature"]), turn.right) for turn in turns))
        shapes[shape] += 1
        if shapes[shape] <= MOST_OF_ONE_SHAPE:
            path = merge([branch(forest, tree, turn.parent, turn.right) for turn in turns])
            yield [each.as_trained() for each in path]
        if len(shapes) > SHORTLIST:
            return
