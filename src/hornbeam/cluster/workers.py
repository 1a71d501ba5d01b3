"""The workers that a fit starts with. If one of them is lost, so is the fit."""

from collections.abc import Callable
from typing import Any

from distributed import Client, Future, wait

from ..support.errors import HornbeamError, printable

SECONDS_BETWEEN_CHECKS = 0.5


class WorkerPool:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.threads: dict[str, int] = dict(sorted(client.nthreads().items()))
        if not self.threads:
            raise HornbeamError("The cluster has no workers. Start some, and wait until they have joined.")

    def check(self) -> None:
        if lost := self.threads.keys() - self.client.nthreads().keys():
            raise _lost(min(lost))

    def submit(self, worker: str, work: Callable[..., Any], *arguments: Any) -> Future:
        return self.client.submit(work, *arguments, workers=[worker], pure=False)

    def finish(self, futures: list[Future]) -> None:
        """Wait, but not for ever: Dask would keep a task for a lost worker until that worker came back."""
        while not all(future.done() for future in futures):
            try:
                wait(futures, timeout=SECONDS_BETWEEN_CHECKS)
            except TimeoutError:
                self.check()
        self.check()
        for future in futures:
            if future.status != "finished":
                future.result()

    def results(self, futures: list[Future]) -> list[Any]:
        self.finish(futures)
        return self.client.gather(futures)

    def tell(self, workers: list[str], work: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Call `work` on each worker at once. It is not a task, so Dask never repeats it elsewhere."""
        try:
            answers = self.client.run(work, *arguments, workers=workers)
        except OSError as error:
            self.check()
            raise _lost(printable(str(error))) from None
        return [answers[worker] for worker in workers]


def _lost(detail: str) -> HornbeamError:
    return HornbeamError(
        f"A worker was lost during the fit ({detail}), so no model was made. "
        "Check its log and its memory, and fit again."
    )
