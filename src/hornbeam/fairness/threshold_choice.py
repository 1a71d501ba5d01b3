"""One threshold for all rows beside its neighbours, as it is reported."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..metrics.ranking import Ranking
from ..metrics.statistics import share_of
from ..model.decision import EVEN
from ..model.schema import Level
from ..support.description import Block, Table, Text
from ..support.errors import count_of, quote
from ..support.results import Result
from ..support.text import number, percent
from .policy import Policy

NEIGHBOURING_ODDS = np.array([1 / 3, 1 / 2, 3 / 4, 4 / 3, 2, 3])


@dataclass(frozen=True)
class Cutoff:
    threshold: float
    selection_rate: float
    precision: float
    recall: float
    false_positives: int
    false_negatives: int
    cost: float  # of the errors, for each row


@dataclass(frozen=True, repr=False)
class ThresholdChoice(Result):
    positive: Level
    threshold: float
    chosen_by: str  # "costs", "budget" or "user"
    false_positive_cost: float
    false_negative_cost: float
    rows: int
    neighbours: list[Cutoff]  # in rising order, with the threshold itself and 0.5

    def _at(self, threshold: float) -> Cutoff:
        return next(each for each in self.neighbours if each.threshold == threshold)

    def describe(self) -> Iterator[Block]:
        own = self._at(self.threshold)
        yield Text(
            f"The model predicts {quote(self.positive)} from a probability of {self.threshold:g}. That selects "
            f"{percent(own.selection_rate)} of rows and catches {percent(own.recall)} of the cases.",
            "headline",
        )
        why = {
            "costs": "It was chosen for the least cost, on a smooth curve: a neighbour can do better by luck.",
            "budget": "It was chosen to meet the budget.",
            "user": "",
        }[self.chosen_by]
        rows = [
            (
                f"{each.threshold:g}",
                *map(percent, (each.selection_rate, each.precision, each.recall)),
                f"{each.false_positives:,}",
                f"{each.false_negatives:,}",
                number(each.cost),
                "<- saved" if each is own else "",
            )
            for each in self.neighbours
        ]
        yield Table(
            rows,
            (
                "threshold",
                "selected",
                "precision",
                "recall",
                "false positives",
                "false negatives",
                "cost per row",
                "",
            ),
            f"On {count_of(self.rows, 'held-out score')}, where a false negative costs {self.false_negative_cost:g} "
            f"and a false positive {self.false_positive_cost:g}:",
            left=(7,),
            marked=[self.neighbours.index(own)],
            footnote=why,
        )


def beside_neighbours(
    threshold: float, positive: Level, truth: np.ndarray, scores: np.ndarray, policy: Policy
) -> ThresholdChoice:
    nearby = NEIGHBOURING_ODDS * threshold / (NEIGHBOURING_ODDS * threshold + 1 - threshold)
    thresholds = np.unique([threshold, EVEN, *(float(f"{each:.2g}") for each in nearby)])
    ranking = Ranking(truth, scores)

    def cutoff(at: float, tp: int, fp: int) -> Cutoff:
        fn = ranking.cases - tp
        cost = (fp * policy.false_positive_cost + fn * policy.false_negative_cost) / ranking.rows
        return Cutoff(
            at, (tp + fp) / ranking.rows, share_of(tp, tp + fp), share_of(tp, ranking.cases), fp, fn, cost
        )

    return ThresholdChoice(
        positive=positive,
        threshold=threshold,
        chosen_by="user" if policy.threshold is not None else "budget" if policy.top else "costs",
        false_positive_cost=policy.false_positive_cost,
        false_negative_cost=policy.false_negative_cost,
        rows=ranking.rows,
        neighbours=list(
            map(cutoff, *(each.tolist() for each in (thresholds, *ranking.counts_at(thresholds))))
        ),
    )
