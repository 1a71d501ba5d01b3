"""Long work reports here; an interface that wants to show it sets `reporter`."""

from collections.abc import Callable
from contextvars import ContextVar

reporter: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("reporter", default=None)


def report(label: str, done: int, total: int) -> None:
    if label and (listener := reporter.get()):
        listener(label, done, total)
