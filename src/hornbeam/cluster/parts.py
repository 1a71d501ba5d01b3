"""A table's parts as Dask tasks."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from operator import call, getitem
from typing import Any, Self, TypeVar

from dask import delayed
from distributed import Client, LocalCluster

from ..errors import HornbeamError, hide_passwords, quote
from ..model.fitted import Model
from ..train.forest import ForestOptions
from ..train.partitioned.codebook import Codebook, joined_asides
from .boosting import ClusterBooster
from .crew import Crew
from .forests import spread_forest

Result = TypeVar("Result")
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Partitions:
    crew: Crew
    tasks: list[Any]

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
        return self.crew.results(self.crew.client.compute(tasks))[0]

    def coded(self, book: Codebook) -> "CodedPartitions":
        return CodedPartitions(self.crew, book, self._mapped(book.code))


class CodedPartitions:
    def __init__(self, crew: Crew, book: Codebook, tasks: list[Any]) -> None:
        futures = crew.client.compute([delayed(getitem)(task, half) for task in tasks for half in (0, 1)])
        self.crew, self.book, self.parts = crew, book, futures[::2]
        self.aside = joined_asides(crew.results(futures[1::2]))

    def booster(self, seed: int) -> ClusterBooster:
        return ClusterBooster(self.crew, self.book, self.parts, self.aside.starting, seed)

    def forest(self, options: ForestOptions, seed: int) -> Model:
        return spread_forest(self.crew, self.book, self.parts, options, seed)


@contextmanager
def read_by_workers(address: str, readers: Sequence[Callable[[], Any]]) -> Iterator[Partitions]:
    """Connect to a scheduler, or to one started here for "local"."""
    with ExitStack() as stack:
        if address == "local":
            address = stack.enter_context(LocalCluster(dashboard_address=None, silence_logs=logging.CRITICAL))
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS))
        except (OSError, ValueError):
            raise HornbeamError(
                f"No Dask scheduler answers at {quote(hide_passwords(address))}. Check the address, "
                "or pass --cluster local."
            ) from None
        yield Partitions(Crew(client), [delayed(reader)() for reader in readers])
