"""Who does the rounds. Here the shards are threads."""

from typing import Protocol

import numpy as np

from ...kernels.levelwise.lockstep import run_rounds
from ...kernels.levelwise.records import TreeBuffer
from ...support.threads import in_order, stop_flag
from ..binning.coded_table import CodedTable
from ..outcome import Outcome
from .workspace import BoostingConfig


class Executor(Protocol):
    config: BoostingConfig

    def run(self, first_round: int, rounds: int) -> TreeBuffer: ...


class ThreadExecutor:
    def __init__(self, config: BoostingConfig, table: CodedTable, outcome: Outcome, threads: int) -> None:
        self.config = config
        self.shards = config.shards(table, outcome, threads)
        self.plan = config.plan()
        self.searches = [config.search() for _ in self.shards]
        self.sums, self.spans, self.histograms = config.shared(len(self.shards))

    def run(self, first_round: int, rounds: int) -> TreeBuffer:
        config = self.config
        buffer = config.buffer(rounds)
        arrivals = np.zeros(16, np.int64)
        stop = stop_flag()

        def work(thread: int) -> None:
            settings = (config.bundles, config.objective, config.growth, config.loss.step_unit)
            shared = (self.sums, self.spans, self.histograms, buffer, arrivals, stop)
            run_rounds(
                thread,
                (first_round, first_round + rounds),
                self.shards[thread],
                *settings,
                self.plan,
                self.searches[thread],
                *shared,
            )

        list(in_order(work, range(len(self.shards)), len(self.shards), stop=stop))
        return buffer
