"""A table's parts as Dask tasks."""

import logging
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from multiprocessing import resource_tracker
from operator import call, getitem
from typing import Any, Self, TypeVar

from dask import delayed
from distributed import Client, Future, LocalCluster

from ..model.fitted import Model
from ..support.errors import HornbeamError, hide_passwords, quote
from ..support.interface import option
from ..train.binning.parts import HeldOut, PartCoder
from ..train.boosting.booster import Booster
from ..train.boosting.given_rows import GivenRows
from ..train.boosting.options import BoostingOptions
from ..train.trees.forest import ForestOptions
from .boosting import ClusterRows
from .forests import spread_forest
from .workers import WorkerPool

Result = TypeVar("Result")
CONNECT_SECONDS = 10
ANY_LOCAL_PORT = {"dashboard_address": "127.0.0.1:0"}
"""A scheduler serves HTTP even without a dashboard, and warns if another has taken the usual port."""


@dataclass(frozen=True)
class Partitions:
    pool: WorkerPool
    tasks: list[Any]
    kept: Sequence[Future] = ()

    @classmethod
    def computed_once(cls, pool: WorkerPool, tasks: list[Any]) -> Self:
        """For tasks that might give other rows, or another order, each time that a fit passes over them."""
        futures = pool.client.compute(tasks)
        return cls(pool, futures, futures)

    def release(self) -> None:
        for future in self.kept:
            future.release()

    def converted(self, convert: Callable[[Any], Any]) -> Self:
        convert = delayed(convert, traverse=False)
        return replace(self, tasks=[delayed(call)(convert, task) for task in self.tasks])

    def _mapped(self, work: Callable[[int, Any], Any]) -> list[Any]:
        work = delayed(work, traverse=False)  # sent once, not with every task
        return [delayed(call)(work, number, task) for number, task in enumerate(self.tasks)]

    def reduce(self, work: Callable[[int, Any], Result], merge: Callable[[Result, Result], Result]) -> Result:
        tasks = self._mapped(work)
        while len(tasks) > 1:
            odd = tasks[len(tasks) // 2 * 2 :]
            tasks = [*map(delayed(merge), tasks[::2], tasks[1::2]), *odd]
        return self.pool.results(self.pool.client.compute(tasks))[0]

    def coded(self, coder: PartCoder) -> "CodedPartitions":
        return CodedPartitions(self.pool, coder, self._mapped(coder.code))


class CodedPartitions:
    def __init__(self, pool: WorkerPool, coder: PartCoder, tasks: list[Any]) -> None:
        futures = pool.client.compute([delayed(getitem)(task, half) for task in tasks for half in (0, 1)])
        self.pool, self.coder, self.parts = pool, coder, futures[::2]
        self.held_out = HeldOut.joined(pool.results(futures[1::2]))

    def boost(self, options: BoostingOptions, seed: int, validation: GivenRows | None) -> Model:
        with ClusterRows(self.pool, self.coder, self.held_out).placed(self.parts) as rows:
            return Booster(rows, seed).fit(options, validation)

    def forest(self, options: ForestOptions, seed: int) -> Model:
        return spread_forest(self.pool, self.coder, self.parts, options, seed)


@contextmanager
def _holding_interrupts() -> Iterator[None]:
    """Ctrl-C reaches a terminal's every process. Those started within never hear it, so this one alone ends them."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # now, since starting it clears the mask
    heard = []
    handler = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if heard:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def read_by_workers(address: str, readers: Sequence[Callable[[], Any]]) -> Iterator[Partitions]:
    """Connect to a scheduler, or to one started here for "local"."""
    with ExitStack() as stack:
        if address == "local":
            with _holding_interrupts():
                cluster = LocalCluster(
                    dashboard_address=None, scheduler_kwargs=ANY_LOCAL_PORT, silence_logs=logging.CRITICAL
                )
                address = stack.enter_context(cluster)
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS))
        except (OSError, ValueError):
            raise HornbeamError(
                f"No Dask scheduler answers at {quote(hide_passwords(address))}. Check the address, "
                f"or pass {option('cluster', 'local')}."
            ) from None
        yield Partitions(WorkerPool(client), [delayed(reader)() for reader in readers])
