"""The workers of a cluster, which may come and go during a fit."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from distributed import Client, Future, KilledWorker

from ..support.errors import HornbeamError
from ..support.progress import notify

SECONDS_BETWEEN_CHECKS = 0.05
SECONDS_WITHOUT_WORKERS = 60


class WorkerPool:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.deserted_since: float | None = None

    def workers(self) -> list[str]:
        """Those that are there now: at least one."""
        while not (workers := self._present()):
            time.sleep(SECONDS_BETWEEN_CHECKS)
        return workers

    def _present(self) -> list[str]:
        """Dask would wait for ever on a cluster without workers. Only an adaptive one has promised some."""
        if workers := sorted(self.client.nthreads()):
            self.deserted_since = None
        elif self.deserted_since is None:
            self.deserted_since = time.monotonic()
            notify("The cluster has no workers. Waiting for one to join.")
        elif time.monotonic() - self.deserted_since > SECONDS_WITHOUT_WORKERS and not self._is_adaptive:
            raise HornbeamError(
                f"The cluster has had no workers for {SECONDS_WITHOUT_WORKERS} seconds. Start some, and fit again."
            )
        return workers

    @property
    def _is_adaptive(self) -> bool:
        return bool(getattr(self.client.cluster, "_adaptive", None))

    def submit(self, worker: str, work: Callable[..., Any], *arguments: Any) -> Future:
        """If that worker is lost, Dask repeats the task on another."""
        return self.client.submit(work, *arguments, workers=[worker], allow_other_workers=True, pure=False)

    def wait_a_moment(self, futures: list[Future]) -> None:
        """Raise if any of them has failed, or nobody is left to compute them."""
        time.sleep(SECONDS_BETWEEN_CHECKS)
        self._present()
        try:
            for future in futures:
                if future.status in ("error", "cancelled"):
                    future.result()
        except KilledWorker:
            raise HornbeamError(
                "One worker after another died on the same rows, so no model was made. "
                "Check their logs and their memory, and fit again."
            ) from None
        except CancelledError:
            raise HornbeamError(
                "The cluster lost data that it cannot compute again, so no model was made. "
                "Read the table from files in place of scattering it, and fit again."
            ) from None

    def results(self, futures: list[Future]) -> list[Any]:
        while not all(future.status == "finished" for future in futures):
            self.wait_a_moment(futures)
        return self.client.gather(futures)

    def ask(self, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Call `work` on every worker at once, outside any task. A worker that is lost gives no answer."""
        answers = self.client.run(work, *arguments, on_error="return").values()
        for answer in answers:
            if isinstance(answer, BaseException) and not isinstance(answer, OSError):
                raise answer
        return [answer for answer in answers if not isinstance(answer, OSError)]
