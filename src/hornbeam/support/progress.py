"""Notices and progress. Notices go to the `hornbeam` logger, and into the result of the job that gave them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

logger = logging.getLogger("hornbeam")
reporter: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("reporter", default=None)
"""Set by an interface that shows progress."""
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())


def notify(message: str) -> None:
    """Say what was assumed, skipped or left out."""
    logger.warning("%s", message)
    for notices in _collectors.get():
        notices.append(message)


@contextmanager
def collecting_notices() -> Iterator[list[str]]:
    notices: list[str] = []
    token = _collectors.set((*_collectors.get(), notices))
    try:
        yield notices
    finally:
        _collectors.reset(token)


def notice_relay() -> Callable[[], object]:
    """A function for a new thread to call first, so that its notices reach this thread's job."""
    return partial(_collectors.set, _collectors.get())


def report(label: str, done: int, total: int) -> None:
    if label and (listener := reporter.get()):
        listener(label, done, total)
