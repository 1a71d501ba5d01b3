"""Who does the rounds. Here the shards are threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from ...kernels.levelwise.lockstep import run_rounds
from ...kernels.levelwise.records import TreeBuffer
from ...kernels.runtime.barrier import new_barrier
from ...support.threads import in_order, stop_flag
from ..binning.coded_table import CodedTable
from ..outcome import Outcome
from .losses import loss_for, starting_stride
from .options import BoostingOptions
from .workspace import BoostingConfig, configure

ROWS_WORTH_SHARING = 50_000
"""With fewer, threads that share one fit mostly wait for each other."""
Result = TypeVar("Result")


class Executor(Protocol):
    config: BoostingConfig
    scales: np.ndarray

    def run(self, first_round: int, rounds: int) -> TreeBuffer: ...


class ThreadExecutor:
    def __init__(self, config: BoostingConfig, rows: "LocalRows") -> None:
        self.config = config
        self.stop = stop_flag() if rows.stop is None else rows.stop
        self.shards = config.shards(rows.table, rows.outcome, rows.threads)
        self.scales = self.shards[0].scales
        self.plan = config.plan()
        self.searches = [config.search() for _ in self.shards]
        self.sums, self.spans, self.histograms = config.shared(len(self.shards))

    def run(self, first_round: int, rounds: int) -> TreeBuffer:
        buffer, custom = self.config.buffer(rounds), self.config.loss.custom
        if custom is None:
            self._grow(first_round, rounds, buffer)
            return buffer
        targets = np.concatenate([shard.targets for shard in self.shards])
        for place in range(rounds):
            scores = np.hstack([shard.scores for shard in self.shards])
            given = custom.for_kernel(targets, scores, self.config.loss.step_unit)
            for shard in self.shards:
                shard.given[:] = given[..., shard.first_row : shard.first_row + len(shard.targets)]
            self._grow(first_round + place, 1, buffer._replace(gains=buffer.gains[place:]))
        return buffer

    def _grow(self, first_round: int, rounds: int, buffer: TreeBuffer) -> None:
        config = self.config
        barrier = new_barrier(len(self.shards), self.stop)

        def work(thread: int) -> None:
            settings = (config.bundles, config.objective, config.growth, config.loss.step_unit)
            shared = (self.sums, self.spans, self.histograms, buffer, barrier)
            run_rounds(
                thread,
                (first_round, first_round + rounds),
                self.shards[thread],
                *settings,
                self.plan,
                self.searches[thread],
                *shared,
            )

        list(in_order(work, range(len(self.shards)), len(self.shards), stop=barrier.stop))
        if self.stop[0]:
            raise InterruptedError


class TrainingRows(Protocol):
    """The rows to boost on, wherever they are held."""

    @property
    def table(self) -> CodedTable:
        """Says how they are coded. It need not hold them."""

    @property
    def count(self) -> int: ...

    @property
    def sample(self) -> Outcome:
        """Every `starting_stride`th row."""

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest target."""

    def executor(self, config: BoostingConfig) -> Executor: ...


@dataclass(frozen=True)
class LocalRows:
    table: CodedTable
    outcome: Outcome
    threads: int
    stop: np.ndarray | None = None  # a flag that fits beside this one share

    @property
    def count(self) -> int:
        return len(self.outcome)

    @property
    def sample(self) -> Outcome:
        return self.outcome.take(slice(None, None, starting_stride(self.count)))

    @property
    def ends(self) -> tuple[float, float]:
        return self.outcome.values.min(), self.outcome.values.max()

    def executor(self, config: BoostingConfig) -> Executor:
        return ThreadExecutor(config, self)


def start_boosting(rows: TrainingRows, options: BoostingOptions, seed: int) -> Executor:
    sample = rows.sample
    return rows.executor(
        configure(options, loss_for(options, sample, rows.ends[0]), rows.table, sample, rows.count, seed)
    )


def side_by_side(
    fits: Sequence[tuple[TrainingRows, Callable[[TrainingRows], Result]]],
    options: BoostingOptions,
    label: str,
) -> list[Result]:
    """Apply each fit to its rows. Small ones run at once, unless they call the user's functions."""
    first = fits[0][0]
    may_overlap = first.count < ROWS_WORTH_SHARING and not options.is_customised
    threads = first.threads if may_overlap and isinstance(first, LocalRows) else 1
    if (at_once := min(threads, len(fits))) == 1:
        return [fit(rows) for rows, fit in fits]
    stop = stop_flag()

    def on_its_share(place: int) -> Result:
        rows, fit = fits[place]
        assert isinstance(rows, LocalRows)
        return fit(replace(rows, threads=threads // at_once, stop=stop))

    return list(in_order(on_its_share, range(len(fits)), at_once, label, stop))
