"""Running kernels on threads. Each call owns its threads, so forks and concurrent callers are safe."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import TypeVar

import numpy as np

from . import progress
from .errors import HornbeamError

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None = None) -> int:
    """All usable cores for None or -1, all but one for -2, and so on."""
    if n_jobs is None:
        return _usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise HornbeamError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(_usable_cores() + 1 + int(n_jobs), 1)


def _usable_cores() -> int:
    """joblib and Dask set OMP_NUM_THREADS in their workers, to share the cores among them."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(limit), _allotted_cores()) if limit.isdecimal() and int(limit) else _allotted_cores()


@cache
def _allotted_cores() -> int:
    """Within the affinity mask and a container's quota. Reading those takes longer than predicting a row."""
    import joblib

    return joblib.cpu_count()


def stop_flag() -> np.ndarray:
    """A flag that long kernels poll."""
    return np.zeros(1, np.int64)


def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "hornbeam", initializer=progress.notice_relay())


def in_order(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    threads: int,
    label: str = "",
    stop: np.ndarray | None = None,
) -> Iterator[Result]:
    """Yield `work(item)` for each item, in order.

    Work that polls `stop` always runs on another thread, so that this one can take Ctrl-C and set it.
    Work that fails sets it too, and its error is the one raised.
    """
    if stop is None and min(threads, len(items)) <= 1:
        yield from _reported(map(work, items), label, len(items))
        return
    failures: list[BaseException] = []

    def attempt(item: Item) -> Result:
        try:
            return work(item)
        except BaseException as error:
            if stop is None:
                raise
            failures.append(error)
            stop[0] = 1
            raise failures[0] from failures[0].__cause__  # the others only say that they were stopped

    pool = _pool(threads)
    try:
        yield from _reported(pool.map(attempt, items), label, len(items))
    except BaseException:
        if stop is not None:
            stop[0] = 1
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()


def ahead(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """As `in_order`, for a stream: only a few items are in memory at once."""
    with _pool(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > min(threads, 4):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _reported(results: Iterator[Result], label: str, total: int) -> Iterator[Result]:
    for done, result in enumerate(results, 1):
        progress.report(label, done, total)
        yield result
