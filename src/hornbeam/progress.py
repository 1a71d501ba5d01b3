"""Notices and progress. Notices go to the `hornbeam` logger; an interface that shows progress sets `reporter`."""

import logging
from collections.abc import Callable
from contextvars import ContextVar

logger = logging.getLogger("hornbeam")
reporter: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("reporter", default=None)


def notify(message: str) -> None:
    """Say what was assumed, skipped or left out."""
    logger.warning("%s", message)


def report(label: str, done: int, total: int) -> None:
    if label and (listener := reporter.get()):
        listener(label, done, total)
