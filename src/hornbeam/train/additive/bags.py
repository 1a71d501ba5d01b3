"""Bags of rows that are boosted side by side, and stopped together by the rows that each leaves out."""

from dataclasses import dataclass

import numpy as np

from ...kernels.levelwise.records import GRADIENT, HESSIAN
from ...kernels.levelwise.terms import Layout, Pace, Work, boost_terms
from ...kernels.runtime.intrinsics import WORD_BYTES
from ...support.errors import HornbeamError
from ...support.memory import require_memory
from ...support.progress import report
from ...support.threads import in_order
from ..binning.coded_table import CodedTable
from ..boosting.losses import Loss
from ..boosting.options import BoostingOptions
from ..boosting.rounds import WORK_PER_STRETCH
from ..boosting.workspace import configure
from ..options import AUTO
from ..outcome import Outcome
from ..rows import Split, assign_folds, sample_rows
from ..tuning.constants import MOST_VALIDATION_ROWS
from . import constants as c
from .options import AdditiveOptions

PITCH = 264
"""A byte's codes, in an odd number of cache lines so that the terms' busiest cells do not evict each other."""


def draw_bags(outcome: Outcome, seed: int) -> list[Split]:
    """Each tests on one fold and learns from those that follow it, round the circle."""
    if len(outcome) == 1:
        return [Split(np.arange(1), np.arange(1))]
    folds = assign_folds(outcome, c.BAGS, seed)
    folds = (np.cumsum(np.bincount(folds) > 0) - 1).astype(np.int8)[folds]
    count = int(folds.max()) + 1
    if count == 1:
        raise HornbeamError("No rows can be held out: all share one group or one time.")
    taken, splits = min(max(count * c.ROWS_IN_A_BAG // len(outcome), 1), count - 1), []
    for bag in range(count):
        testing = np.flatnonzero(folds == bag)
        training = np.flatnonzero((folds - bag - 1) % count < taken)
        splits.append(Split(training, testing[sample_rows(len(testing), MOST_VALIDATION_ROWS // 2)]))
    return splits


def _pace(rate: float, greedy_trees: int) -> Pace:
    return Pace(rate, c.TREE_RATE, greedy_trees, c.SHARPNESS, c.GREEDY_SHARPNESS, c.LEVEL_SHARE)


class Bag:
    """Its shard holds its training rows, and then its testing rows."""

    def __init__(
        self,
        table: CodedTable,
        outcome: Outcome,
        split: Split,
        options: AdditiveOptions,
        loss: Loss,
        seed: int,
    ) -> None:
        self.split, self.rows, self.loss = split, np.concatenate(split), loss
        self.held, own = outcome.take(split.testing), outcome.take(self.rows)
        leaf = min(len(outcome) // 40 + 1, max(c.FEWEST_LEAF_ROWS, loss.fewest_rows - Loss.fewest_rows))
        plain = BoostingOptions(
            min_samples_leaf=options.settled(min_samples_leaf=leaf).min_samples_leaf,
            l2_regularization=options.l2_regularization,
            features=(0,),  # a shard's own bundles go unused
        )
        self.config = configure(plain, loss, table, own, len(own), seed)
        (shard,) = self.config.shards(table.take(self.rows), own, threads=1)
        self.shard = shard._replace(
            table=table.codes,
            members=np.arange(len(split.training), dtype=np.uint32),
        )
        self.search = self.config.search()
        self.search.random[0] = seed

    def start_terms(self, codes: np.ndarray) -> None:
        """From (all rows, terms) bytes. Earlier terms stay in the scores, as they are."""
        self.shard, terms = (
            self.shard._replace(bundled=np.pad(codes.take(self.rows, axis=0).reshape(-1), (0, WORD_BYTES))),
            codes.shape[1],
        )
        self.tables = np.zeros((len(self.loss.start), terms, PITCH))
        histograms, steps = np.empty((terms, PITCH), np.int64), np.zeros((terms, PITCH))
        self.work = Work(
            histograms=histograms,
            cells=histograms.reshape(-1),
            proposals=np.zeros((terms, PITCH)),
            gains=np.zeros(terms),
            steps=steps,
            flat_steps=steps.reshape(-1),
            line=np.zeros(PITCH),
            changes=np.empty(len(self.rows)),
            sums=np.zeros((1, len(self.tables), 4), np.int64),
        )

    def boost(self, rounds: tuple[int, int], layout: Layout, pace: Pace) -> None:
        rules = self.config.objective, self.config.growth, layout, pace
        boost_terms(rounds, self.shard, *rules, self.search, self.work, self.tables)

    def held_derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The (outputs, testing rows) gradients and Hessians of the latest round."""
        return self._unpacked(self.shard.packed[:, len(self.split.training) :])

    def training_derivatives(self, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
        """At the present scores. A round of no length works them out."""
        self.boost((0, 1), layout, _pace(0.0, greedy_trees=0))
        return self._unpacked(self.shard.packed[:, : len(self.split.training)])

    def _unpacked(self, packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        objective = self.config.objective
        gradients = packed >> objective.gradient_shift
        hessians = (packed - (gradients << objective.gradient_shift)) >> objective.count_bits
        return gradients / self.shard.scales[GRADIENT], hessians / self.shard.scales[HESSIAN]

    @property
    def held_scores(self) -> np.ndarray:
        """(outputs, testing rows), in the model's units."""
        steps = self.shard.scores[:, len(self.split.training) :] - self.loss.start[:, None]
        return self.loss.base[:, None] + steps * self.loss.step_unit


@dataclass
class Bags:
    each: list[Bag]
    loss: Loss
    held: Outcome  # the testing rows of one bag after another
    share: float  # of the rows, that one learns from
    threads: int

    @classmethod
    def of(
        cls,
        table: CodedTable,
        outcome: Outcome,
        options: AdditiveOptions,
        loss: Loss,
        seed: int,
        threads: int,
        splits: list[Split] | None = None,
    ) -> "Bags":
        splits, outputs, terms = splits or draw_bags(outcome, seed), len(loss.start), table.codes.columns
        rows = sum(len(rows) for split in splits for rows in split)
        require_memory(
            rows * (terms + 24 * outputs + 40) + 32 * len(splits) * outputs * terms * PITCH,
            f"An additive model of {len(outcome):,} rows and {terms:,} columns",
            "Use fewer rows, columns or classes.",
        )
        bags = [Bag(table, outcome, split, options, loss, seed + place) for place, split in enumerate(splits)]
        share = sum(len(split.training) for split in splits) / len(splits) / len(outcome)
        return cls(bags, loss, Outcome.joined([bag.held for bag in bags]), share, threads)

    @property
    def held_rows(self) -> np.ndarray:
        return np.concatenate([bag.split.testing for bag in self.each])

    @property
    def held_scores(self) -> np.ndarray:
        return np.hstack([bag.held_scores for bag in self.each])

    @property
    def tables(self) -> np.ndarray:
        """(bags, terms, codes, outputs), in the model's units."""
        return np.array([bag.tables for bag in self.each]).transpose(0, 2, 3, 1) * self.loss.step_unit

    def row_noise(self) -> np.ndarray:
        """For each output, the standard error of a score that rests on one row, in the model's units."""
        gradients, hessians = self.held_derivatives()
        spread = np.sqrt(np.mean(gradients**2, axis=1))
        return spread / np.maximum(hessians.mean(axis=1), np.finfo(float).eps) * self.loss.step_unit

    def held_derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        parts = [bag.held_derivatives() for bag in self.each]
        return np.hstack([part[0] for part in parts]), np.hstack([part[1] for part in parts])

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Of each testing row, weighted."""
        losses = self.loss.of(scores[None], self.held.actual)[0]
        return losses if self.held.weights is None else losses * self.held.weights / self.held.weights.mean()

    def start_terms(self, codes: np.ndarray) -> None:
        for bag in self.each:
            bag.start_terms(codes)

    def boost(self, layout: Layout, options: AdditiveOptions) -> tuple[int, np.ndarray]:
        """Boost the latest terms until the held-out loss is flat.

        Return the rounds, and how far the mean of the tables would have moved with some more.
        """
        stops = options.n_estimators == AUTO
        most = c.MOST_ROUNDS if stops else int(options.n_estimators)
        state = [array for bag in self.each for array in (bag.tables, bag.shard.scores)]
        kept, least, best = [array.copy() for array in state], self.losses(self.held_scores).mean(), 0
        stretch = min(max(WORK_PER_STRETCH // self.each[0].shard.scores.size, 1), c.ROUNDS_BETWEEN_CHECKS)
        for done in range(0, most, stretch):
            last = min(done + stretch, most)
            self._advance((done, last), layout, options)
            report("Boosting", last, most)
            loss = self.losses(self.held_scores).mean()
            if loss < least - c.FLAT * abs(least) or not stops:
                kept, least, best = [array.copy() for array in state], loss, last
            elif last - best >= max(c.PATIENCE * last, 2 * c.ROUNDS_BETWEEN_CHECKS):
                report("Boosting", most, most)
                break
        beyond = self.tables.mean(axis=0)
        further = c.FURTHER * min(best / max(last - best, 1), 1.0)
        for array, at_best in zip(state, kept, strict=True):
            array[:] = at_best + further * (array - at_best)
        return best, beyond - self.tables.mean(axis=0)

    def _advance(self, rounds: tuple[int, int], layout: Layout, options: AdditiveOptions) -> None:
        rising = min(c.RATE * (1 + rounds[0] / c.RATE_DOUBLES_AFTER), 1.0)
        rate = rising if options.learning_rate == AUTO else float(options.learning_rate)
        pace = _pace(rate, c.GREEDY_TREES * len(layout.kinds))
        list(in_order(lambda bag: bag.boost(rounds, layout, pace), self.each, self.threads))
