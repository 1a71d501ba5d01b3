"""Boosting pairs on top of the curves, and keeping those that held-out rows confirm."""

from itertools import combinations

import numpy as np

from ...kernels.levelwise.terms import PAIR, SIDE, Layout
from ...metrics.statistics import standard_error
from ..outcome import Outcome
from . import constants as c
from .bags import Bags
from .groupings import Grouping, cell_weights
from .options import AdditiveOptions
from .pairs import Pair, candidates, purified
from .tables import Curve


class Pairing:
    """What a kept pair's columns can say alone is added to `tables`, which are the curves'."""

    def __init__(
        self,
        columns: list[Grouping],
        tables: np.ndarray,
        bags: Bags,
        outcome: Outcome,
        options: AdditiveOptions,
    ) -> None:
        self.terms = {each.feature: term for term, each in enumerate(columns)}
        self.tables, self.bags, self.outcome, self.options = tables, bags, outcome, options
        self.kept: list[Curve] = []
        self.scores = bags.held_scores

    def search(self, curves: list[Curve]) -> None:
        """First the pairs that stand out in the errors. Then the strongest columns' pairs, which must pass together.

        Those are chosen without a look at the held-out errors, which can therefore judge them fairly.
        """
        most = self.options.settled(interactions=c.MOST_PAIRS).interactions
        if not most:
            return
        strongest = sorted(curves, key=lambda curve: -curve.variance)[: c.PAIRED_COLUMNS]
        variances = {
            curve.groupings[0].evenly(c.PAIR_RANGES, _main_direction(curve)): curve.variance
            for curve in strongest
        }
        columns = [each for each in variances if each.size > 1]
        clear = candidates(columns, self.bags, most)
        self._attempt(clear, clearness=0.0)
        likely = [pair for pair in combinations(columns, 2) if pair not in clear]
        likely.sort(key=lambda pair: -variances[pair[0]] * variances[pair[1]])
        self._attempt(likely[: most - len(self.kept)], c.PAIR_CLEARNESS)

    def _attempt(self, pairs: list[Pair], clearness: float) -> None:
        if not pairs:
            return
        bags, before = self.bags, self.bags.held_scores
        earlier = [bag.shard.scores.copy() for bag in bags.each]
        codes = np.column_stack([first.of_rows() * SIDE + second.of_rows() for first, second in pairs])
        sizes = np.array([(first.size, second.size) for first, second in pairs])
        layout = Layout(np.full(len(pairs), PAIR), sizes, np.zeros(len(pairs), np.int64))
        bags.start_terms(codes)
        drift = bags.boost(layout, self.options)[1]
        grids = np.concatenate([bags.tables, drift[None]])[:, :, : SIDE * SIDE]
        grids = grids.reshape(len(grids), len(pairs), SIDE, SIDE, -1)
        bag_of = np.repeat(np.arange(len(bags.each)), [len(bag.held) for bag in bags.each])
        held_codes, tables = codes[bags.held_rows], self.tables.copy()
        scores = self.scores + bags.held_scores - before
        curves, parts = [], []
        for place, pair in enumerate(pairs):
            weights = cell_weights(pair, self.outcome.weights)
            pure, *margins = purified(grids[:, place, : pair[0].size, : pair[1].size], weights)
            for each, margin in zip(pair, margins, strict=True):
                tables[:, self.terms[each.feature], : len(each.of_code)] += margin[:, each.of_code]
            curves.append(Curve(pair, pure[:-1], pure[-1], weights))
            parts.append(pure[bag_of, *np.divmod(held_codes[:, place], SIDE)].T)
        if not self._is_missed(np.sum(parts, axis=0), scores, clearness):
            for bag, own in zip(bags.each, earlier, strict=True):
                bag.shard.scores[:] = own
            return
        for curve, part in zip(curves[::-1], parts[::-1], strict=True):
            if self._is_missed(part, scores, 0.0):
                self.kept.append(curve)
            else:
                scores = scores - part
        self.tables[:], self.scores = tables, scores

    def _is_missed(self, part: np.ndarray, scores: np.ndarray, clearness: float) -> bool:
        """Whether the held-out loss is higher without a part of the scores, by so many standard errors."""
        excess = self.bags.losses(scores - part) - self.bags.losses(scores)
        return bool(excess.mean() > clearness * standard_error(excess, self.bags.held.group_numbers))


def _main_direction(curve: Curve) -> np.ndarray:
    """Its values for the output that it moves most."""
    values = curve.centred().by_bag.mean(axis=0)
    return values[:, curve.mean_of(values**2).argmax()]
